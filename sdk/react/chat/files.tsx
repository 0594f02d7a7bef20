// A session's files: attachments, and the whole of texts that were cut. Each is fetched only on request.
import { Download, FileText, type LucideIcon, Paperclip } from "lucide-react";
import { type ReactNode, useCallback } from "react";
import { MIB } from "../../../core/limits.ts";
import type { Attachment } from "../../../core/sessions/items.ts";
import type { SessionItem } from "../../../core/sessions/state.ts";
import { Code } from "../content/code.tsx";
import { Button, Dialog, useToast } from "../kit/index.ts";
import { useAction, useCall } from "../operations.ts";
import { useChat } from "./context.ts";
import { useShowDialog } from "./dialogs.tsx";

/** A longer text is downloaded in place of being shown. */
const SHOWN_MAX_BYTES = 2 * MIB;
/** An SVG can hold a script, which would run with the page's origin if its address were opened. */
const PICTURE_TYPES = /^image\/(png|jpeg|gif|webp)$/;

function download(name: string, bytes: Blob): void {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function Picture({ name, bytes }: { name: string; bytes: Blob }): ReactNode {
  const fill = useCallback(
    (image: HTMLImageElement) => {
      image.src = URL.createObjectURL(bytes);
      return () => URL.revokeObjectURL(image.src);
    },
    [bytes],
  );
  return <img ref={fill} alt={name} className="fw-chat-picture" />;
}

function FileButton(props: Attachment & { icon: LucideIcon; children: ReactNode }): ReactNode {
  const { file, name, contentType, icon, children } = props;
  const sessionId = useChat().session.id;
  const call = useCall();
  const show = useShowDialog();
  const toast = useToast();
  async function open(): Promise<void> {
    const bytes = await new Response(await call("sessions.file", { sessionId, name: file })).blob();
    const isText = /^text\/|json$/.test(contentType) && bytes.size <= SHOWN_MAX_BYTES;
    if (!isText && !PICTURE_TYPES.test(contentType)) return download(name, bytes);
    const content = isText ? (
      <Code text={await bytes.text()} language={name} />
    ) : (
      <Picture name={name} bytes={bytes.slice(0, bytes.size, contentType)} />
    );
    show((close) => (
      <Dialog title={name} isWide onClose={close}>
        <div className="fw-stack">
          {content}
          <footer>
            <Button icon={Download} onClick={() => download(name, bytes)}>
              Download
            </Button>
          </footer>
        </div>
      </Dialog>
    ));
  }
  const opening = useAction(() => open().catch(toast), { refreshes: [] });
  return (
    <Button isSmall icon={icon} className="fw-chat-file" isBusy={opening.isPending} onClick={() => opening.mutate()}>
      <span className="fw-truncate">{children}</span>
    </Button>
  );
}

export function ItemFiles({ item: { file, attachments = [] } }: { item: SessionItem }): ReactNode {
  if (!file && attachments.length === 0) return null;
  return (
    <div className="fw-row">
      {file && (
        <FileButton file={file} name="output.txt" contentType="text/plain" icon={FileText}>
          This is cut short. Show all of it
        </FileButton>
      )}
      {attachments.map((attachment) => (
        <FileButton key={attachment.file} {...attachment} icon={Paperclip}>
          {attachment.name}
        </FileButton>
      ))}
    </div>
  );
}
