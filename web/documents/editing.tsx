// What is typed stays in the tab's storage until it is saved or given up, so a reload or a refusal loses nothing.
import { type ReactNode, useState } from "react";
import type { DocumentView } from "../../core/operations/documents.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Button, DialogButton, ErrorNote, Note } from "../../sdk/react/kit/index.ts";
import { useAction, useCall } from "../../sdk/react/operations.ts";
import { Editor } from "../editor/editor.tsx";
import { setSearch } from "../shell/location.ts";

interface Typed {
  text: string;
  /** The one that it began from. */
  version: number;
}

export default function Editing({ latest, text }: { latest: DocumentView; text: string }): ReactNode {
  const call = useCall();
  const { path, contentType } = latest;
  const key = `foldwork.document ${useAccess().caller?.id} ${useProjectId()} ${path}`;
  const [typed, setTyped] = useState<Typed>(
    () => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? { text, version: latest.version },
  );
  const isBehind = latest.version > typed.version;

  function change(text: string): void {
    setTyped({ ...typed, text });
    sessionStorage.setItem(key, JSON.stringify({ ...typed, text }));
  }

  async function leave(): Promise<void> {
    sessionStorage.removeItem(key);
    setSearch({ edit: undefined });
  }

  const save = useAction((ifVersion: number) =>
    call("documents.write", { path, contentType, text: typed.text, ifVersion }).then(leave),
  );
  return (
    <>
      <div className="fw-stack document-bar">
        {isBehind ? (
          <Note tone="warning">
            Someone saved version {latest.version} while you were editing. If you save yours over it, theirs stays in
            the history.
          </Note>
        ) : (
          <ErrorNote error={save.error} />
        )}
        <div className="fw-row">
          <Button tone="primary" isBusy={save.isPending} onClick={() => save.mutate(latest.version)}>
            {isBehind ? "Save mine over it" : "Save"}
          </Button>
          {typed.text === text ? (
            <Button onClick={leave}>Cancel</Button>
          ) : (
            <DialogButton
              button={{ children: "Discard" }}
              title="Discard your changes?"
              submitLabel="Discard"
              isDangerous
              onSubmit={leave}
            />
          )}
        </div>
      </div>
      <Editor path={path} text={typed.text} onChange={change} />
    </>
  );
}
