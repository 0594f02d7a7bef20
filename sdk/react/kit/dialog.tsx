// The browser's own modal dialog, which holds the focus and closes on Escape. One is open while it is rendered.
import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { useAction } from "../operations.ts";
import { Button } from "./button.tsx";
import { ErrorNote } from "./feedback.tsx";
import { classes } from "./format.ts";

export interface DialogProps {
  title: string;
  isWide?: boolean;
  onClose(): void;
  children?: ReactNode;
}

export function Dialog({ title, isWide, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input, select, textarea, [type=submit]")?.focus();
    return () => (opener as HTMLElement | null)?.focus();
  }, []);
  return (
    <dialog
      ref={dialog}
      className={classes("fw fw-dialog", isWide && "fw-wide")}
      aria-labelledby={titleId}
      // React lets it bubble from a dialog inside this one.
      onClose={({ target }) => target === dialog.current && onClose()}
    >
      <header>
        <h2 id={titleId}>{title}</h2>
        <Button tone="quiet" isSmall icon={X} label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

export interface FormDialogProps extends DialogProps {
  submitLabel: string;
  isDangerous?: boolean;
  /** The dialog closes when this succeeds. Otherwise it shows the error, and keeps what was typed. */
  onSubmit(fields: FormData): Promise<unknown>;
}

export function FormDialog({ submitLabel, isDangerous, onSubmit, children, ...dialog }: FormDialogProps): ReactNode {
  const action = useAction(onSubmit);
  return (
    <Dialog {...dialog}>
      <form
        className="fw-stack"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (!action.isPending) action.mutate(new FormData(event.currentTarget), { onSuccess: dialog.onClose });
        }}
      >
        {children}
        <ErrorNote error={action.error} />
        <footer>
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" tone={isDangerous ? "danger" : "primary"} isBusy={action.isPending}>
            {submitLabel}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
