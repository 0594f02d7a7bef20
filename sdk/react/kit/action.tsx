import { type ReactNode, useState } from "react";
import { useAction } from "../operations.ts";
import { Button, type ButtonProps } from "./button.tsx";
import { FormDialog, type FormDialogProps } from "./dialog.tsx";
import { useToast } from "./toast.tsx";

/** Does its work at once, and says how that went. */
export function ActionButton({
  action,
  done,
  ...button
}: ButtonProps & { action(): Promise<unknown>; done?: string }): ReactNode {
  const toast = useToast();
  // Within the work, since the button may be gone by the time that it ends.
  const { mutate, isPending } = useAction(() => action().then(() => done && toast(done), toast));
  return <Button {...button} isBusy={isPending} onClick={() => mutate()} />;
}

/** Opens a form, or with only words in it asks for a confirmation. */
export function DialogButton({
  button,
  ...dialog
}: Omit<FormDialogProps, "onClose"> & { button: ButtonProps }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {isOpen && <FormDialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
