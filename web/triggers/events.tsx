// The triggers that have no page of their own: pushes, failed runs and the operator's events.
import { Zap } from "lucide-react";
import type { ReactNode } from "react";
import type { WorkflowView } from "../../core/operations/deployments.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { Empty, Loaded, Section, Table } from "../../sdk/react/kit/index.ts";
import { useOperation } from "../../sdk/react/operations.ts";
import { Standing, useWorkflows, WorkflowLinks } from "../workflows/live.tsx";
import { ToWorkflows, TriggersPage } from "./frame.tsx";
import { KindBadge } from "./kinds.tsx";
import { Line, TriggerList } from "./trigger-list.tsx";

const isEvent = (kind: string): boolean => kind !== "webhook" && kind !== "schedule" && kind !== "tool";

function Listeners({ workflows }: { workflows: WorkflowView[] }): ReactNode {
  if (workflows.length === 0)
    return (
      <Empty icon={Zap} title="No workflow listens for an event" action={<ToWorkflows />}>
        A workflow can start when a branch changes, when another run fails, or on an event of your product. Give it such
        a trigger, and it appears here.
      </Empty>
    );
  return (
    <Table
      label="Events"
      rows={workflows}
      keyOf={({ name }) => name}
      columns={[
        {
          title: "Workflow",
          cell: (workflow) => (
            <div className="fw-row">
              <WorkflowLinks names={[workflow.name]} />
              <Standing workflow={workflow} />
            </div>
          ),
        },
        {
          title: "Listens for",
          cell: ({ name, triggers, triggerKinds }) =>
            triggers ? (
              <TriggerList workflowName={name} triggers={triggers.filter(({ kind }) => isEvent(kind))} />
            ) : (
              <div className="fw-row">
                {triggerKinds.filter(isEvent).map((kind) => (
                  <KindBadge key={kind} kind={kind} />
                ))}
              </div>
            ),
        },
      ]}
    />
  );
}

export function Events(): ReactNode {
  const defined = useOperation("triggerKinds.get", useAccess().can("program:read") ? {} : null).data;
  const kinds = defined ? [...defined.operator, ...defined.project] : [];
  return (
    <TriggersPage>
      <Loaded query={useWorkflows()}>
        {(workflows) => <Listeners workflows={workflows.filter(({ triggerKinds }) => triggerKinds.some(isEvent))} />}
      </Loaded>
      {kinds.length > 0 && (
        <Section title="More kinds of trigger" description="This project's workflows can use these too.">
          <ul className="fw-card trigger-lines">
            {kinds.map(({ name, description }) => (
              <Line key={name} icon={Zap} title={name} details={description ? [description] : []} />
            ))}
          </ul>
        </Section>
      )}
    </TriggersPage>
  );
}
