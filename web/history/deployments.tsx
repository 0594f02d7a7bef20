import { Rocket } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import type { DeploymentView, ListedDeployment } from "../../core/operations/deployments.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Badge,
  Checkbox,
  DialogButton,
  Empty,
  ErrorNote,
  Link,
  Loaded,
  LoadMore,
  shortSha,
  Table,
  Time,
} from "../../sdk/react/kit/index.ts";
import { useAction, useCall, useList, useOperation, useRefresh } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { LiveVersion } from "../overview/live-version.tsx";
import { Page } from "../shell/page.tsx";
import { subjectOf, useCommit } from "./commits.tsx";
import { DeployOutcome } from "./deploy-outcome.tsx";
import { tabsOf } from "./places.ts";

function Subject({ sha }: { sha: string }): ReactNode {
  const commit = useCommit(sha);
  return commit ? subjectOf(commit) : shortSha(sha);
}

function OnPush({ canDeploy }: { canDeploy: boolean }): ReactNode {
  const call = useCall();
  const refresh = useRefresh();
  const settings = useOperation("settings.get", {}).data;
  const [chosen, setChosen] = useState<boolean>();
  const change = useAction(
    async (deployOnPush: boolean) => {
      await call("settings.set", { deployOnPush });
      await refresh("settings.get");
    },
    { refreshes: [] },
  );
  return (
    settings && (
      <div className="fw-stack">
        <Checkbox
          label="Deploy each push to main"
          hint="When someone who may deploy pushes with git, or a sync brings commits from the remote."
          checked={chosen ?? settings.deployOnPush}
          disabled={!canDeploy}
          onChange={({ target }) => {
            setChosen(target.checked);
            change.mutate(target.checked, { onSettled: () => setChosen(undefined) });
          }}
        />
        <ErrorNote error={change.error} />
      </div>
    )
  );
}

export function Deployments(): ReactNode {
  const projectId = useProjectId();
  const call = useCall();
  const canDeploy = useAccess().can("program:publish");
  const head = useOperation("history.find", {}).data?.commitSha;
  const list = useList("deployments.list", { limit: 20 });
  const live = list.data?.[0];
  const [rolledBack, setRolledBack] = useState<DeploymentView>();
  const versionCell = ({ commitSha }: ListedDeployment): ReactNode => (
    <Link className="fw-row-link" to={paths.commit(projectId, commitSha)}>
      <Subject sha={commitSha} />
    </Link>
  );
  const stateCell = ({ id, commitSha }: ListedDeployment): ReactNode => {
    if (id === live?.id) return <Badge tone="success">Live</Badge>;
    return (
      canDeploy &&
      commitSha !== live?.commitSha && (
        <DialogButton
          button={{ isSmall: true, children: "Roll back" }}
          title="Roll back to this version?"
          submitLabel="Roll back"
          isDangerous
          onSubmit={async () => setRolledBack(await call("deployments.create", { ref: commitSha }))}
        >
          <p>
            New runs will at once use “<Subject sha={commitSha} />” ({shortSha(commitSha)}). Runs that have begun go on
            as they are.
          </p>
          <p>The files on main do not change, so its next deploy replaces this.</p>
        </DialogButton>
      )
    );
  };
  const empty = (
    <Empty icon={Rocket} title="No deployments">
      Publish some files and deploy them. Each version that goes live is listed here, so that you can go back to it.
    </Empty>
  );
  return (
    <Page title="History" tabs={tabsOf(projectId)}>
      {head && <LiveVersion head={head} />}
      {rolledBack?.id === live?.id && <DeployOutcome deployment={rolledBack} error={null} />}
      <Loaded query={list} empty={empty}>
        {(rows) => (
          <Table
            label="Deployments"
            rows={rows}
            keyOf={({ id }) => id}
            columns={[
              { title: "Version", cell: versionCell },
              {
                title: "Commit",
                isSecondary: true,
                cell: ({ commitSha }) => <code className="fw-muted">{shortSha(commitSha)}</code>,
              },
              { title: "Deployed by", isSecondary: true, cell: ({ createdBy }) => <Who id={createdBy} /> },
              { title: "When", isRight: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
              { title: "State", isTitleHidden: true, isRight: true, cell: stateCell },
            ]}
          />
        )}
      </Loaded>
      <LoadMore list={list} />
      <OnPush canDeploy={canDeploy} />
    </Page>
  );
}
