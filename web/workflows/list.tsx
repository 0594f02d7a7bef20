import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { WorkflowView } from "../../core/operations/deployments.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Empty, Link, Loaded, Table, TextField } from "../../sdk/react/kit/index.ts";
import { setSearch, useSearchFields } from "../shell/location.ts";
import { Page } from "../shell/page.tsx";
import { KindBadge, lookOfKind } from "../triggers/kinds.tsx";
import { mayRun, Standing, titleOf, useWorkflows } from "./live.tsx";
import { NoWorkflows } from "./no-workflows.tsx";
import { RunButton } from "./run-button.tsx";

function matches(workflow: WorkflowView, search: string): boolean {
  const kinds = workflow.triggerKinds.map((kind) => lookOfKind(kind)[0]);
  const text = [titleOf(workflow), workflow.name, workflow.description, ...kinds].join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function WorkflowTable({ workflows }: { workflows: WorkflowView[] }): ReactNode {
  const projectId = useProjectId();
  const access = useAccess();
  if (workflows.length === 0)
    return (
      <Empty icon={SearchX} title="No workflows match">
        Try fewer words, or a kind of trigger such as “webhook”.
      </Empty>
    );
  return (
    <Table
      label="Workflows"
      rows={workflows.toSorted((one, other) => titleOf(one).localeCompare(titleOf(other)))}
      keyOf={({ name }) => name}
      columns={[
        {
          title: "Workflow",
          cell: (workflow) => (
            <div className="workflow-name">
              <div className="fw-row">
                <Link className="fw-row-link" to={paths.workflow(projectId, workflow.name)}>
                  {titleOf(workflow)}
                </Link>
                <Standing workflow={workflow} />
              </div>
              {workflow.description && <p className="fw-muted">{workflow.description}</p>}
            </div>
          ),
        },
        {
          title: "Triggers",
          isSecondary: true,
          cell: ({ triggerKinds }) => (
            <div className="fw-row">
              {triggerKinds.map((kind) => (
                <KindBadge key={kind} kind={kind} />
              ))}
              {triggerKinds.length === 0 && <span className="fw-muted">None</span>}
            </div>
          ),
        },
        {
          title: "Run",
          isRight: true,
          isTitleHidden: true,
          cell: (workflow) =>
            mayRun(access, workflow.name) && (
              <RunButton workflow={workflow} button={{ isSmall: true, label: `Run ${titleOf(workflow)}` }} />
            ),
        },
      ]}
    />
  );
}

export function WorkflowList(): ReactNode {
  const { search = "" } = useSearchFields();
  return (
    <Page title="Workflows">
      <Loaded query={useWorkflows()} empty={<NoWorkflows />}>
        {(workflows) => (
          <div className="fw-stack">
            <TextField
              type="search"
              className="workflow-search"
              label="Search the workflows"
              isLabelHidden
              placeholder="Search the workflows"
              value={search}
              onChange={({ target }) => setSearch({ search: target.value })}
            />
            <WorkflowTable workflows={workflows.filter((workflow) => matches(workflow, search))} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
