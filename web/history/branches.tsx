import { GitBranch, GitMerge, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { Comparison, RefView } from "../../core/operations/history.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Badge,
  Checkbox,
  DialogButton,
  Empty,
  Link,
  LinkButton,
  Loaded,
  LoadMore,
  Note,
  Table,
  TextField,
  Time,
  textOf,
  useNavigate,
  useToast,
} from "../../sdk/react/kit/index.ts";
import { useCall, useList, useOperation } from "../../sdk/react/operations.ts";
import { Page } from "../shell/page.tsx";
import { Differences, subjectOf, useCommit } from "./commits.tsx";
import { branchPath, historyPath, NO_FILES, tabsOf } from "./places.ts";

const SHOWN_CONFLICTS_COUNT = 20;

function LastChange({ sha }: { sha: string }): ReactNode {
  const commit = useCommit(sha);
  return (
    commit && (
      <span className="fw-muted">
        {subjectOf(commit)}, <Time at={commit.committedAt} />
      </span>
    )
  );
}

function DeleteBranch({ name, sha }: RefView): ReactNode {
  const call = useCall();
  return (
    <DialogButton
      button={{ tone: "quiet", isSmall: true, icon: Trash2, label: `Delete ${name}` }}
      title={`Delete ${name}?`}
      submitLabel="Delete"
      isDangerous
      onSubmit={() => call("branches.delete", { name, expectedHead: sha })}
    >
      <p>What it has that was not merged can then no longer be seen here. Main does not change.</p>
    </DialogButton>
  );
}

export function Branches(): ReactNode {
  const projectId = useProjectId();
  const canWrite = useAccess().can("program:write");
  const list = useList("history.refs", { limit: 30 });
  const branches = list.data?.filter(({ kind }) => kind === "branch");
  const empty = (
    <Empty
      icon={GitBranch}
      title="No branches"
      action={<LinkButton to={paths.file(projectId, "")}>Open the files</LinkButton>}
    >
      Main begins with the first files that are published. Agents and git can then add others.
    </Empty>
  );
  const nameCell = ({ name }: RefView): ReactNode => (
    <>
      <Link className="fw-row-link" to={name === "main" ? historyPath(projectId) : branchPath(projectId, name)}>
        {name}
      </Link>{" "}
      {name === "main" && <Badge>Published</Badge>}
    </>
  );
  return (
    <Page title="History" tabs={tabsOf(projectId)}>
      <Loaded query={{ ...list, data: branches }} empty={empty}>
        {(rows) => (
          <Table
            label="Branches"
            rows={rows}
            keyOf={({ name }) => name}
            columns={[
              { title: "Branch", cell: nameCell },
              { title: "Last change", isSecondary: true, cell: ({ sha }) => <LastChange sha={sha} /> },
              {
                title: "Actions",
                isTitleHidden: true,
                isRight: true,
                cell: (branch) => canWrite && branch.name !== "main" && <DeleteBranch {...branch} />,
              },
            ]}
          />
        )}
      </Loaded>
      {/* Tags come after the last branch. */}
      {branches?.length === list.data?.length && <LoadMore list={list} />}
    </Page>
  );
}

function Merge({ name, comparison: { sha } }: { name: string; comparison: Comparison }): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const navigate = useNavigate();
  const toast = useToast();
  async function merge(fields: FormData): Promise<void> {
    // By id, so that what lands is what was shown.
    await call("merges.create", { from: sha, message: textOf(fields, "message"), squash: fields.has("squash") });
    toast(`${name} is merged into main.`);
    navigate(`${historyPath(projectId)}/deployments`);
  }
  return (
    <DialogButton
      button={{ tone: "primary", icon: GitMerge, children: "Merge" }}
      title={`Merge ${name} into main`}
      submitLabel="Merge"
      onSubmit={merge}
    >
      <TextField
        name="message"
        label="Message"
        required
        defaultValue={`Merge ${name}`}
        hint="Merging deploys nothing."
      />
      <Checkbox name="squash" label="As one commit" hint="The branch's own commits then stay out of main's history." />
    </DialogButton>
  );
}

export function Branch({ name }: { name: string }): ReactNode {
  const projectId = useProjectId();
  const canWrite = useAccess().can("program:write");
  const query = useOperation("history.compare", { ref: `refs/heads/${name}` });
  const comparison = query.data;
  const canMerge = canWrite && comparison?.baseSha && comparison.baseSha !== comparison.sha;
  const mayConflict = canMerge && comparison.baseSha !== comparison.intoSha;
  const trial = useOperation(
    "merges.create",
    mayConflict ? { from: comparison.sha, expectedHead: comparison.intoSha, dryRun: true } : null,
    { isImmutable: true },
  );
  const isConflicted = trial.data?.status === "conflict";
  const conflicts = trial.data?.paths ?? [];
  const actions = (
    <>
      <LinkButton to={historyPath(projectId, { ref: name })}>Commits</LinkButton>
      <LinkButton to={paths.file(projectId, "", { ref: name })}>Browse its files</LinkButton>
      {canMerge && !isConflicted && <Merge name={name} comparison={comparison} />}
    </>
  );
  return (
    <Page title={name} crumbs={[{ title: "Branches", to: branchPath(projectId) }]} actions={actions}>
      <Loaded query={query}>
        {({ sha, baseSha }) =>
          baseSha === sha ? (
            <Note tone="success">Main has everything that this branch has, so the branch can be deleted.</Note>
          ) : (
            <>
              {isConflicted ? (
                <Note tone="warning">
                  It conflicts with main
                  {conflicts.length > 0 && ` in ${conflicts.slice(0, SHOWN_CONFLICTS_COUNT).join(", ")}`}
                  {conflicts.length > SHOWN_CONFLICTS_COUNT && " and more"}. Merge main into it with git, and push that.
                </Note>
              ) : (
                <p className="fw-muted">
                  {baseSha
                    ? "What it has changed since it left main."
                    : "It has no commit in common with main, so it cannot be merged."}
                </p>
              )}
              <Differences key={sha} at={sha} from={baseSha ?? NO_FILES} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
