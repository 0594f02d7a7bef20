import { type ReactNode, useEffect, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { ActionButton, DialogButton, LinkButton, Note } from "../../sdk/react/kit/index.ts";
import { type Edit, type EditState, isUnsaved, mayPass, type Version } from "./edit.ts";
import { useWatchedEdits } from "./edits.ts";
import { TextView, type TextViewProps } from "./text-view.tsx";

function statusOf(state: EditState, wasTyped: boolean): string {
  if (!isUnsaved(state)) return wasTyped ? "Saved in your draft" : "Saves as you type";
  if (state.error && mayPass(state.error)) return "Not saved yet. Trying again…";
  return state.error || state.rival ? "Not saved" : "Saving…";
}

function Trouble({ edit }: { edit: Edit }): ReactNode {
  const { rival, error } = edit.state;
  return (
    <Note tone={rival ? "warning" : "danger"}>
      {!rival
        ? error?.message
        : rival.text === null
          ? "While you typed, this file was moved, deleted or replaced somewhere else, such as in another tab."
          : "While you typed, this file was changed somewhere else, such as in another tab. Copy what you need into yours, and keep that."}
      <div className="fw-row files-choices">
        <ActionButton isSmall action={() => edit.keepMine()}>
          {rival ? "Keep mine" : "Try again"}
        </ActionButton>
        <DialogButton
          button={{ isSmall: true, children: "Drop what I typed" }}
          title="Drop what you typed?"
          submitLabel="Drop it"
          isDangerous
          onSubmit={() => edit.drop()}
        >
          <p>The file goes back to how your draft has it. This cannot be undone.</p>
        </DialogButton>
      </div>
    </Note>
  );
}

interface EditingProps extends Pick<TextViewProps, "path" | "line" | "tools"> {
  base: Version;
  readAtMs: number;
}

export function Editing({ base, readAtMs, ...view }: EditingProps): ReactNode {
  const edits = useWatchedEdits();
  const [edit] = useState(() => edits.open(view.path, base));
  const { state } = edit;
  const [wasTyped, setTyped] = useState(false);
  if (!wasTyped && isUnsaved(state)) setTyped(true);
  // biome-ignore lint/correctness/useExhaustiveDependencies: Whenever the page loads the file again, it may have changed.
  useEffect(() => void edit.catchUp(), [edit, readAtMs]);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      void edit.save();
    };
    addEventListener("keydown", onKey);
    return () => {
      removeEventListener("keydown", onKey);
      void edit.save();
    };
  }, [edit]);
  const isStuck = state.rival ?? (state.error && !mayPass(state.error));
  return (
    <TextView
      {...view}
      text={state.text}
      onChange={(text) => edit.type(text)}
      status={statusOf(state, wasTyped)}
      note={isStuck && <Trouble edit={edit} />}
      beside={state.rival?.text ?? undefined}
    />
  );
}

/** Of files other than the one that is shown. */
export function UnsavedElsewhere({ shown }: { shown?: string }): ReactNode {
  const projectId = useProjectId();
  const stuck = useWatchedEdits()
    .unsaved()
    .filter(([path, { state }]) => path !== shown && (state.rival ?? state.error));
  return (
    stuck.length > 0 && (
      <div className="files-notes fw-stack">
        {stuck.map(([path]) => (
          <Note
            key={path}
            tone="warning"
            action={
              <LinkButton isSmall to={`${paths.file(projectId, path)}?view=text`}>
                Open it
              </LinkButton>
            }
          >
            What you typed in {path} is not saved yet.
          </Note>
        ))}
      </div>
    )
  );
}
