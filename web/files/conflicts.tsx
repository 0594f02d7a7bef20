import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import type { DraftStatus } from "../../core/operations/drafts.ts";
import { Diff } from "../../sdk/react/content/diff.tsx";
import { useProjectId } from "../../sdk/react/context.ts";
import { Button, Checkbox, counted, ErrorNote, Link, Loaded, Note, useToast } from "../../sdk/react/kit/index.ts";
import { useAction, useCall, useOperation } from "../../sdk/react/operations.ts";

/** The others are compared when asked for. */
const SHOWN_FILES_COUNT = 10;

function Sides({ path, draft, beginsShown }: { path: string; draft: DraftStatus; beginsShown: boolean }): ReactNode {
  const [isShown, setShown] = useState(beginsShown);
  const compared = { ref: String(draft.sha), from: String(draft.mainSha), path };
  const diff = useOperation("history.diff", isShown ? compared : null, { isImmutable: true });
  if (!isShown) return <Button onClick={() => setShown(true)}>Compare them</Button>;
  return <Loaded query={diff}>{({ items }) => <Diff files={items} />}</Loaded>;
}

export function Conflicts({ paths: conflicting, draft }: { paths: string[]; draft: DraftStatus }): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const toast = useToast();
  const update = useAction(async (fields: FormData) => {
    const kept = (side: string): string[] => conflicting.filter((_, index) => fields.get(String(index)) === side);
    const heads = { expectedHead: String(draft.sha), expectedMain: String(draft.mainSha) };
    await call("drafts.update", { keepDraft: kept("draft"), keepMain: kept("main"), ...heads });
    toast("Your draft has caught up with main. Nothing is published yet.");
  });
  return (
    <form
      className="fw-stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (!update.isPending) update.mutate(new FormData(event.currentTarget));
      }}
    >
      <Note tone="warning">
        You and someone else both changed {counted(conflicting.length, "file")}, so nothing was published. Choose which
        version of each to keep, whole. To combine two, edit yours first, and then keep it.
      </Note>
      {conflicting.map((path, index) => (
        <fieldset key={path} className="fw-card fw-stack files-conflict" aria-label={path}>
          <Link className="fw-mono fw-truncate" to={paths.file(projectId, path)}>
            {path}
          </Link>
          <div className="files-sides">
            <Checkbox
              type="radio"
              name={String(index)}
              value="main"
              required
              label="Keep main's"
              hint="Its lines are marked −"
            />
            <Checkbox type="radio" name={String(index)} value="draft" label="Keep mine" hint="Its lines are marked +" />
          </div>
          <Sides path={path} draft={draft} beginsShown={index < SHOWN_FILES_COUNT} />
        </fieldset>
      ))}
      <ErrorNote error={update.error} />
      <div className="fw-row">
        <Button type="submit" tone="primary" isBusy={update.isPending}>
          Keep these versions
        </Button>
      </div>
    </form>
  );
}
