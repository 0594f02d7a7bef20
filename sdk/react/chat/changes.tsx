// What a chat or one of its turns has changed, and the ways from there into main.
import { FileDiff, GitMerge, GitPullRequest } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../../core/console-paths.ts";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import type { PullRequest } from "../../../core/operations/code-hosts.ts";
import { useAccess } from "../access.ts";
import { Diff } from "../content/diff.tsx";
import { useProjectId } from "../context.ts";
import {
  Button,
  Checkbox,
  Dialog,
  DialogButton,
  Empty,
  FormDialog,
  Link,
  Loaded,
  Note,
  shortSha,
  TextArea,
  TextField,
  textOf,
} from "../kit/index.ts";
import { type Output, useCall, useOperation } from "../operations.ts";
import { useChat } from "./context.ts";

const RESOLVE = "Fetch origin, merge origin/main into your work, and resolve the conflicts.";

interface Scope {
  sessionId: string;
  turnId?: string;
  limit: number;
}

function Files({ scope, page }: { scope: Scope; page: Output<"sessionChanges.diff"> }): ReactNode {
  const [wantsMore, setWantsMore] = useState(false);
  const cursor = page.nextCursor;
  const next = useOperation("sessionChanges.diff", wantsMore && cursor ? { ...scope, cursor } : null);
  return (
    <>
      <Diff files={page.items} />
      {cursor && wantsMore && <Loaded query={next}>{(more) => <Files scope={scope} page={more} />}</Loaded>}
      {cursor && !wantsMore && (
        <Button className="fw-more" onClick={() => setWantsMore(true)}>
          Show more files
        </Button>
      )}
    </>
  );
}

function Conflict({ files, onAsked }: { files: string[]; onAsked(): void }): ReactNode {
  const { command, canCommand } = useChat();
  const ask = canCommand && (
    <DialogButton
      button={{ isSmall: true, children: "Ask the agent" }}
      title="Ask the agent to resolve the conflict?"
      submitLabel="Send"
      onSubmit={(fields) => command({ type: "send", text: textOf(fields, "text") }).then(onAsked)}
    >
      <TextArea label="What to tell it" name="text" defaultValue={RESOLVE} required />
    </DialogButton>
  );
  return (
    <Note tone="warning" action={ask}>
      This cannot be merged yet, since main has changed the same parts of these files. The agent can combine the two.
      <ul>
        {files.map((path) => (
          <li key={path}>
            <code>{path}</code>
          </li>
        ))}
      </ul>
    </Note>
  );
}

function OpenPullRequest({ sha }: { sha: string }): ReactNode {
  const { id: sessionId, title } = useChat().session;
  const call = useCall();
  const [opened, setOpened] = useState<PullRequest>();
  if (opened && /^https?:\/\//.test(opened.url))
    return (
      <a className="fw-button" href={opened.url} target="_blank" rel="noopener noreferrer">
        <GitPullRequest /> See pull request #{opened.number}
      </a>
    );
  return (
    <DialogButton
      button={{ icon: GitPullRequest, children: "Open a pull request" }}
      title="Open a pull request"
      submitLabel="Push and open it"
      onSubmit={async (fields) => {
        const words = { title: textOf(fields, "title"), body: textOf(fields, "body"), isDraft: fields.has("draft") };
        setOpened(await call("sessionChanges.openPullRequest", { sessionId, expectedSha: sha, ...words }));
      }}
    >
      <TextField label="Title" name="title" defaultValue={title} required />
      <TextArea label="Description" name="body" />
      <Checkbox label="As a draft" name="draft" />
    </DialogButton>
  );
}

interface MergingProps {
  /** The checkpoint that is shown. No later one is merged. */
  sha: string;
  onMerged(sha: string): void;
  onClose(): void;
}

function Merging({ sha, onMerged, onClose }: MergingProps): ReactNode {
  const { id: sessionId, title, workspace } = useChat().session;
  const call = useCall();
  const [confirmedSha, setConfirmedSha] = useState<string>();
  const trial = useOperation("sessionChanges.merge", { sessionId, dryRun: true });
  const hasHost = useOperation("remote.status", {}).data?.remote?.connection !== undefined;
  return (
    <>
      <Loaded query={trial}>
        {({ status, paths: files = [] }) => (
          <>
            {status === "conflict" && <Conflict files={files} onAsked={onClose} />}
            <div className="fw-row">
              <p className="fw-muted fw-grow fw-chat-lead">
                {status === "up_to_date" ? "Main has all of this." : "None of this is in main until you merge it."}
              </p>
              {hasHost && workspace.reach === "shared" && <OpenPullRequest sha={sha} />}
              {status !== "conflict" && status !== "up_to_date" && (
                <Button tone="primary" icon={GitMerge} onClick={() => setConfirmedSha(sha)}>
                  Merge into main
                </Button>
              )}
            </div>
          </>
        )}
      </Loaded>
      {confirmedSha && (
        <FormDialog
          title="Merge into main?"
          submitLabel="Merge"
          onSubmit={async (fields) => {
            const message = textOf(fields, "message");
            onMerged((await call("sessionChanges.merge", { sessionId, message, expectedSha: confirmedSha })).sha);
          }}
          onClose={() => setConfirmedSha(undefined)}
        >
          <p>These changes become part of the project's files. Workflows run as before until main is deployed.</p>
          <TextField label="Describe the change" name="message" defaultValue={title} required />
        </FormDialog>
      )}
    </>
  );
}

export default function Changes({ turnId, onClose }: { turnId?: string; onClose(): void }): ReactNode {
  const { session } = useChat();
  const projectId = useProjectId();
  const scope = { sessionId: session.id, turnId, limit: PAGE_MAX_ITEMS };
  const diff = useOperation("sessionChanges.diff", scope);
  const [mergedSha, setMergedSha] = useState<string>();
  const canMerge = useAccess().can("program:write") && !turnId && session.workspace.reach !== "empty";
  return (
    <Dialog title={turnId ? "What this turn changed" : "What this chat has changed"} isWide onClose={onClose}>
      {mergedSha ? (
        <Note tone="success">
          Merged into main as <Link to={paths.commit(projectId, mergedSha)}>{shortSha(mergedSha)}</Link>. To make it
          live, <Link to={paths.project(projectId)}>deploy it from the overview</Link>.
        </Note>
      ) : (
        <Loaded query={diff}>
          {(page) =>
            page.sha && (page.items.length > 0 || page.nextCursor) ? (
              <div className="fw-stack">
                {canMerge && <Merging sha={page.sha} onMerged={setMergedSha} onClose={onClose} />}
                <Files key={page.sha} scope={scope} page={page} />
              </div>
            ) : (
              <Empty icon={FileDiff} title="Nothing to merge">
                When the agent changes files, you can review them here.
              </Empty>
            )
          }
        </Loaded>
      )}
    </Dialog>
  );
}
