import "./composer.css";
import { ArrowUp, Paperclip, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import { ATTACHMENT_MAX_BYTES, ATTACHMENTS_MAX_COUNT, formatBytes } from "../../../core/limits.ts";
import { newIdempotencyKey } from "../idempotency.ts";
import { Button, ErrorNote } from "../kit/index.ts";
import { useAction } from "../operations.ts";
import type { Draft, Message } from "./outbox.ts";
import { changeStored, useStored } from "./stored.ts";

export interface ComposerProps {
  draftKey: string;
  placeholder: string;
  /** While a turn is under way, a message is queued behind it or steers it. */
  isBusy?: boolean;
  canSteer?: boolean;
  takesFocus?: boolean;
  /** The draft is kept unless this succeeds. */
  onSend(message: Message): Promise<unknown>;
  /** Beside the button that attaches. */
  settings: ReactNode;
  /** Beside the button that sends. */
  actions?: ReactNode;
}

function problemWith(files: File[]): Error | undefined {
  const large = files.find(({ size }) => size > ATTACHMENT_MAX_BYTES);
  if (large) return new Error(`${large.name} is larger than the limit of ${formatBytes(ATTACHMENT_MAX_BYTES)}.`);
  if (files.length > ATTACHMENTS_MAX_COUNT) return new Error(`A message can have ${ATTACHMENTS_MAX_COUNT} files.`);
  return undefined;
}

/** A phone's keyboard has no Shift+Enter, so there Enter begins a line. */
const hasKeyboard = (): boolean => !matchMedia("(pointer: coarse)").matches;

export function Composer(props: ComposerProps): ReactNode {
  const { draftKey, placeholder, isBusy, canSteer, takesFocus, onSend, settings, actions } = props;
  const draft = useStored<Draft>(draftKey);
  const [files, setFiles] = useState<File[]>([]);
  const [problem, setProblem] = useState<Error>();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const sending = useAction(
    async (message: Message) => {
      await onSend(message);
      changeStored<Draft>(draftKey, (now) => (now?.id === message.id ? null : now));
      setFiles((all) => all.filter((file) => !message.files.includes(file)));
    },
    { refreshes: [] },
  );
  const hasText = Boolean(draft?.text.trim());

  function send(dispatch?: "steer"): void {
    box.current?.focus();
    if (!draft || !hasText || sending.isPending || !box.current?.form?.reportValidity()) return;
    setProblem(undefined);
    sending.mutate({ ...draft, files, dispatch });
  }
  function attach(more: FileList | null): void {
    const all = [...new Set([...files, ...(more ?? [])])];
    setProblem(problemWith(all));
    if (!problemWith(all)) setFiles(all);
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || !hasKeyboard()) return;
    event.preventDefault();
    send(canSteer && (event.ctrlKey || event.metaKey) ? "steer" : undefined);
  }

  return (
    <form
      className="fw-composer"
      onSubmit={(event) => {
        event.preventDefault();
        send();
      }}
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length === 0) return;
        event.preventDefault();
        attach(event.dataTransfer.files);
      }}
    >
      <ErrorNote error={problem ?? sending.error} />
      {files.length > 0 && (
        <div className="fw-row">
          {files.map((file, index) => (
            <Button
              // biome-ignore lint/suspicious/noArrayIndexKey: Pasted images all have one name.
              key={index}
              isSmall
              className="fw-chat-file"
              icon={X}
              label={`Remove ${file.name}`}
              onClick={() => setFiles(files.filter((other) => other !== file))}
            >
              <span className="fw-truncate">{file.name}</span>
            </Button>
          ))}
        </div>
      )}
      <textarea
        ref={box}
        aria-label="Message"
        placeholder={placeholder}
        rows={1}
        // biome-ignore lint/a11y/noAutofocus: Only where the page is the chat, and no keyboard comes up.
        autoFocus={takesFocus && hasKeyboard()}
        value={draft?.text ?? ""}
        // Its files are on their way, and the text goes with them as it is.
        readOnly={sending.isPending}
        onChange={({ target: { value: text } }) =>
          changeStored<Draft>(draftKey, (last) => (text ? { id: last?.id ?? newIdempotencyKey(), text } : null))
        }
        onKeyDown={onKeyDown}
        onPaste={(event) => {
          // Cells copied from a spreadsheet come with a picture of themselves.
          if (event.clipboardData.files.length === 0 || event.clipboardData.types.includes("text/plain")) return;
          event.preventDefault();
          attach(event.clipboardData.files);
        }}
      />
      <div className="fw-composer-tools">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach(target.files);
            target.value = "";
          }}
        />
        <Button tone="quiet" icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
        <div className="fw-row fw-grow">{settings}</div>
        {actions}
        {canSteer && hasText && (
          <Button
            title="Give it to the agent now, in the middle of its work (Ctrl+Enter)"
            onClick={() => send("steer")}
          >
            Steer
          </Button>
        )}
        <Button
          type="submit"
          tone="primary"
          icon={isBusy ? undefined : ArrowUp}
          label={isBusy ? undefined : "Send"}
          disabled={!hasText}
          isBusy={sending.isPending}
        >
          {isBusy && "Queue"}
        </Button>
      </div>
    </form>
  );
}
