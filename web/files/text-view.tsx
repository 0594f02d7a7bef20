import { Search } from "lucide-react";
import { lazy, type ReactNode, Suspense, useMemo, useRef } from "react";
import { paths } from "../../core/console-paths.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Button, Loading, Segmented } from "../../sdk/react/kit/index.ts";
import { useCall } from "../../sdk/react/operations.ts";
import type { EditorHandle } from "../editor/editor.tsx";
import type { Neighbours } from "../preview/file.ts";
import { hasPreview, Preview } from "../preview/preview.tsx";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { DRAFT, readBytes } from "./reading.ts";

const Editor = lazy(() => import("../editor/editor.tsx"));

export function FilePreview(props: { path: string; at?: string; bytes: Uint8Array<ArrayBuffer> }): ReactNode {
  const { path, at, bytes } = props;
  const projectId = useProjectId();
  const call = useCall();
  const neighbours = useMemo<Neighbours>(
    () => ({
      pageOf: (other) => paths.file(projectId, other, { ref: at }),
      read: (other) => readBytes(call, other, at ?? DRAFT),
    }),
    [projectId, call, at],
  );
  return (
    <div className="files-scroll" tabIndex={0}>
      <Preview {...{ path, bytes, neighbours }} />
    </div>
  );
}

function TextPreview({ text, ...place }: { path: string; at?: string; text: string }): ReactNode {
  return <FilePreview {...place} bytes={useMemo(() => new TextEncoder().encode(text), [text])} />;
}

export interface TextViewProps {
  path: string;
  at?: string;
  text: string;
  line?: number;
  onChange?(text: string): void;
  status: ReactNode;
  tools: ReactNode;
  note?: ReactNode;
  /** Another version, to read beside it. */
  beside?: string;
}

export function TextView({ path, at, text, line, onChange, status, tools, note, beside }: TextViewProps): ReactNode {
  const editor = useRef<EditorHandle>(null);
  const beginsAs = useRef(text === "" || note ? "text" : "preview").current;
  const { view = line ? "text" : beginsAs } = useSearchFields();
  const isPreview = hasPreview(path) && view === "preview" && beside === undefined;
  return (
    <>
      <div className="files-bar">
        {hasPreview(path) && (
          <Segmented
            label="Show as"
            options={[
              ["preview", "Preview"],
              ["text", onChange ? "Edit" : "Text"],
            ]}
            value={isPreview ? "preview" : "text"}
            onChange={(chosen) => setSearch({ view: chosen })}
          />
        )}
        <span className="fw-grow fw-muted files-status" role="status">
          {status}
        </span>
        {!isPreview && (
          <Button
            tone="quiet"
            isSmall
            icon={Search}
            label={onChange ? "Find and replace" : "Find"}
            onClick={() => editor.current?.find()}
          />
        )}
        {tools}
      </div>
      {note && <div className="files-notes">{note}</div>}
      {isPreview ? (
        <TextPreview {...{ path, at, text }} />
      ) : (
        <div className="files-editors">
          <Suspense fallback={<Loading />}>
            <section>
              {beside !== undefined && <h2>Yours</h2>}
              <Editor ref={editor} {...{ path, text, line, onChange }} />
            </section>
            {beside !== undefined && (
              <section>
                <h2>The other</h2>
                <Editor path={path} text={beside} />
              </section>
            )}
          </Suspense>
        </div>
      )}
    </>
  );
}
