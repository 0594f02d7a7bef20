// The draft as a whole: what it changes, and the ways that it ends.
import { GitCompare, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import { Refusal } from "../../core/errors.ts";
import type { DraftStatus } from "../../core/operations/drafts.ts";
import type { FileDifference } from "../../core/operations/history.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { FileDiff, OPEN_FILES_COUNT } from "../../sdk/react/content/diff.tsx";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  ActionButton,
  Checkbox,
  DialogButton,
  Empty,
  Link,
  LinkButton,
  Loaded,
  LoadMore,
  Note,
  shortSha,
  TextArea,
  textOf,
} from "../../sdk/react/kit/index.ts";
import { useAction, useCall, useList, useOperation } from "../../sdk/react/operations.ts";
import { DeployOutcome, DeployProgress } from "../history/deploy-outcome.tsx";
import { NO_FILES } from "../history/places.ts";
import { LiveVersion } from "../overview/live-version.tsx";
import { Page } from "../shell/page.tsx";
import { restore } from "./changing.ts";
import { Conflicts } from "./conflicts.tsx";
import { UnsavedElsewhere } from "./editing.tsx";
import { useEdits } from "./edits.ts";
import { TestRun } from "./test-run.tsx";

type Draft = DraftStatus & { sha: string };

function Changed({ draft }: { draft: Draft }): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const edits = useEdits();
  const { sha, baseSha, changes } = draft;
  const list = useList(
    "history.diff",
    { ref: sha, from: baseSha ?? NO_FILES },
    { isImmutable: true, keepsPrevious: true },
  );
  async function discard({ path, before }: FileDifference): Promise<void> {
    await edits.drop(path);
    // An empty draft would go on hiding what others publish.
    if (changes.length === 1 && changes[0]?.path === path) await call("drafts.discard", { expectedHead: sha });
    else await restore(call, sha, path, before && baseSha);
  }
  return (
    <div className="fw-stack">
      <Loaded query={list}>
        {(files) =>
          files.map((file, index) => (
            <section key={file.path} className="files-change" aria-label={file.path}>
              <FileDiff file={file} beginsOpen={index < OPEN_FILES_COUNT} />
              <div className="fw-row">
                {file.after && (
                  <LinkButton tone="quiet" isSmall to={paths.file(projectId, file.path)}>
                    Open
                  </LinkButton>
                )}
                <DialogButton
                  button={{ tone: "quiet", isSmall: true, icon: Undo2, label: "Discard this change" }}
                  title="Discard this change?"
                  submitLabel="Discard"
                  isDangerous
                  onSubmit={() => discard(file)}
                >
                  <p>
                    {file.path} {file.before ? "goes back to how it was before your draft" : "is deleted"}. This cannot
                    be undone.
                  </p>
                </DialogButton>
              </div>
            </section>
          ))
        }
      </Loaded>
      <LoadMore list={list} />
    </div>
  );
}

export function Changes(): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const edits = useEdits();
  const canDeploy = useAccess().can("program:publish");
  const status = useOperation("drafts.get", {});
  const [message, setMessage] = useState("");
  const [published, setPublished] = useState<string | null>(null);
  const [conflict, setConflict] = useState<{ paths: string[]; draft: DraftStatus }>();
  const deploy = useAction((ref: string) => call("deployments.create", { ref }));
  const draft = status.data?.sha ? (status.data as Draft) : undefined;
  const hasChanges = Boolean(draft?.changes.length);
  const isConflicted = conflict && conflict.draft.sha === draft?.sha && conflict.draft.mainSha === draft?.mainSha;

  async function orShowConflicts(work: () => Promise<unknown>): Promise<void> {
    await edits.save();
    // Read first: if main moves after this, the choices are refused, and never applied to what was not shown.
    const before = await call("drafts.get", {});
    try {
      await work();
    } catch (error) {
      const conflicting = error instanceof Refusal && error.code === "merge_conflict" && Object(error.details).paths;
      if (!conflicting?.length) throw error;
      setConflict({ paths: conflicting, draft: before });
    }
  }

  async function publish(fields: FormData): Promise<void> {
    const { sha } = await call("drafts.publish", { message: textOf(fields, "message"), expectedHead: draft?.sha });
    setMessage("");
    setPublished(sha);
    if (sha && fields.has("deploys")) deploy.mutate(sha);
    else deploy.reset();
  }

  const actions = draft && hasChanges && (
    <>
      <DialogButton
        button={{ children: "Discard all" }}
        title="Discard your draft?"
        submitLabel="Discard all"
        isDangerous
        onSubmit={() => edits.drop().then(() => call("drafts.discard", { expectedHead: draft.sha }))}
      >
        <p>Every change that you have not published is lost. This cannot be undone.</p>
      </DialogButton>
      <TestRun />
      {!isConflicted && (
        <DialogButton
          button={{ tone: "primary", children: "Publish" }}
          title="Publish your changes"
          submitLabel="Publish"
          onSubmit={(fields) => orShowConflicts(() => publish(fields))}
        >
          <TextArea
            name="message"
            label="What did you change?"
            required
            value={message}
            onChange={({ target }) => setMessage(target.value)}
            hint="Everyone who can see the files will see your changes, and this in their history."
          />
          {canDeploy && (
            <Checkbox
              name="deploys"
              defaultChecked
              label="Deploy too"
              hint="New runs then use the changed workflows."
            />
          )}
        </DialogButton>
      )}
    </>
  );
  const catchUp = (
    <ActionButton isSmall action={() => orShowConflicts(() => call("drafts.update", {}))}>
      Bring them in
    </ActionButton>
  );
  const empty = (
    <Empty
      icon={GitCompare}
      title="No unpublished changes"
      action={<LinkButton to={paths.file(projectId, "")}>Open the files</LinkButton>}
    >
      What you edit is kept in a draft that only you see. Review and publish it here.
    </Empty>
  );
  return (
    <Page title="Your changes" crumbs={[{ title: "Files", to: paths.file(projectId, "") }]} actions={actions}>
      <UnsavedElsewhere />
      {published && (
        <div className="fw-stack">
          <Note tone="success">
            Published as <Link to={paths.commit(projectId, published)}>{shortSha(published)}</Link>.
          </Note>
          {deploy.isIdle ? (
            <LiveVersion head={status.data?.mainSha ?? published} />
          ) : (
            <DeployProgress deploy={deploy} />
          )}
          <DeployOutcome deployment={deploy.data} error={deploy.error} />
        </div>
      )}
      {!published && !hasChanges && status.data?.mainSha && <LiveVersion head={status.data.mainSha} />}
      {isConflicted ? (
        <Conflicts {...conflict} />
      ) : (
        <>
          {draft?.isBehind && (
            <Note tone="accent" action={catchUp}>
              Main has changes that your draft lacks. Publishing keeps them too.
            </Note>
          )}
          <Loaded query={status}>{() => (draft && hasChanges ? <Changed draft={draft} /> : empty)}</Loaded>
        </>
      )}
    </Page>
  );
}
