// A workflow's triggers, and for whom they are enabled.
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import type { WorkflowView } from "../../core/operations/deployments.ts";
import type { EnablementView } from "../../core/operations/enablements.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Button, DialogButton, LinkButton, Note, Section, Table } from "../../sdk/react/kit/index.ts";
import { useCall } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { KindBadge } from "../triggers/kinds.tsx";
import { TriggerList } from "../triggers/trigger-list.tsx";
import { WebhookCard } from "../triggers/webhook-card.tsx";
import { Agreement } from "./agreement.tsx";
import { mayRun, titleOf, useEnablements } from "./live.tsx";

interface OfWorkflow {
  workflow: WorkflowView;
}

function Enable({
  workflow,
  isOwn = false,
  hasChanged = false,
}: OfWorkflow & { isOwn?: boolean; hasChanged?: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button isSmall tone={isOwn ? undefined : "primary"} onClick={() => setOpen(true)}>
        {hasChanged ? (isOwn ? "Update" : "Review") : isOwn ? "Enable for me" : "Enable"}
      </Button>
      {isOpen && (
        <Agreement
          workflowName={workflow.name}
          title={titleOf(workflow)}
          {...{ isOwn, hasChanged }}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}

function Disable({ workflow, memberId }: OfWorkflow & { memberId?: string }): ReactNode {
  const call = useCall();
  const isOwn = memberId === useAccess().caller?.id;
  const workflowName = workflow.name;
  return (
    <DialogButton
      button={{ isSmall: true, children: isOwn ? "Disable for me" : "Disable" }}
      title={`Disable ${titleOf(workflow)}${isOwn ? " for you" : memberId ? " for this member" : ""}?`}
      submitLabel="Disable"
      isDangerous
      onSubmit={() =>
        isOwn
          ? call("ownEnablements.disable", { workflowName })
          : call("enablements.disable", { workflowName, memberId })
      }
    >
      <p>
        Its triggers stop starting runs. Runs that are under way go on, and it can still be run by hand.{" "}
        {memberId ? "A personal webhook URL that only it uses ends for good." : "Deploying does not enable it again."}
      </p>
    </DialogButton>
  );
}

/** Above the page, where the project's enablement wants something done. */
export function EnablementNote({ workflow }: OfWorkflow): ReactNode {
  const { ofProject } = useEnablements(workflow.name);
  const canEnable = useAccess().can("automations:write") && workflow.triggerKinds.length > 0;
  if (ofProject?.status === "stale")
    return (
      <Note tone="warning" action={canEnable && <Enable workflow={workflow} hasChanged />}>
        Its triggers or what it may use have changed. Until someone agrees to that, its triggers run the earlier
        version.
      </Note>
    );
  return (
    ofProject === null &&
    workflow.triggerKinds.length > 0 && (
      <Note tone="accent" action={canEnable && <Enable workflow={workflow} />}>
        It is not enabled for the project, so its triggers start nothing for it yet.
      </Note>
    )
  );
}

const PAGES = [
  ["webhook", "triggers", "Webhook URLs", "webhooks:read"],
  ["schedule", "triggers/schedules", "Next times", "automations:read"],
] as const;

function ProjectTriggers({ workflow }: OfWorkflow): ReactNode {
  const projectId = useProjectId();
  const { can } = useAccess();
  const { name, triggers, triggerKinds } = workflow;
  const { ofProject } = useEnablements(name);
  const actions = ofProject && (
    <>
      {PAGES.filter(([kind, , , permission]) => triggerKinds.includes(kind) && can(permission)).map(
        ([kind, page, title]) => (
          <LinkButton key={kind} isSmall to={paths.project(projectId, page)}>
            {title}
          </LinkButton>
        ),
      )}
      {can("automations:write") && <Disable workflow={workflow} />}
    </>
  );
  if (triggerKinds.length === 0)
    return (
      <Section
        title="Triggers"
        actions={actions}
        description="It has none. It runs when a person, a program or another workflow starts it."
      >
        {null}
      </Section>
    );
  return (
    <Section title="Triggers" actions={actions}>
      {triggers ? (
        <div className="fw-card">
          <TriggerList triggers={triggers} workflowName={name} />
        </div>
      ) : (
        <div className="fw-row">
          {triggerKinds.map((kind) => (
            <KindBadge key={kind} kind={kind} />
          ))}
        </div>
      )}
    </Section>
  );
}

function OwnTriggers({ workflow, own }: OfWorkflow & { own: EnablementView | null }): ReactNode {
  const projectId = useProjectId();
  const canEnable = mayRun(useAccess(), workflow.name);
  const actions = own ? (
    <>
      {workflow.triggerKinds.includes("schedule") && (
        <LinkButton isSmall to={paths.project(projectId, "triggers/schedules")}>
          Your next times
        </LinkButton>
      )}
      <Disable workflow={workflow} memberId={own.memberId} />
    </>
  ) : (
    <Enable workflow={workflow} isOwn />
  );
  return (
    <Section
      title="For you"
      description={
        own
          ? "Its triggers start runs as you."
          : "Its triggers can also start runs of your own, with your access and connections."
      }
      actions={actions}
    >
      {own?.reason && <Note tone="warning">It is suspended. {own.reason}</Note>}
      {own && own.commitSha !== workflow.commitSha && (
        <Note tone="accent" action={canEnable && <Enable workflow={workflow} isOwn hasChanged />}>
          The project has been deployed since. Your triggers run the version that you agreed to.
        </Note>
      )}
      {own?.webhooks?.map((webhook) => (
        <WebhookCard key={webhook.name} webhook={webhook} isOwn />
      ))}
    </Section>
  );
}

export function Triggers({ workflow }: OfWorkflow): ReactNode {
  const access = useAccess();
  const { own, ofOthers } = useEnablements(workflow.name);
  // A tool runs as its caller already.
  const isOffered =
    own === null && mayRun(access, workflow.name) && workflow.triggerKinds.some((kind) => kind !== "tool");
  return (
    <>
      <ProjectTriggers workflow={workflow} />
      {(own || isOffered) && <OwnTriggers workflow={workflow} own={own ?? null} />}
      {ofOthers.length > 0 && (
        <Section title="For other members" description="They have enabled it for themselves.">
          <Table
            label="Other members"
            rows={ofOthers}
            keyOf={({ memberId = "" }) => memberId}
            columns={[
              { title: "Member", cell: ({ memberId = "" }) => <Who id={memberId} /> },
              { title: "Status", cell: ({ reason }) => (reason ? `Suspended. ${reason}` : "Enabled") },
              {
                title: "Disable",
                isRight: true,
                isTitleHidden: true,
                cell: ({ memberId }) => access.can("automations:write") && <Disable {...{ workflow, memberId }} />,
              },
            ]}
          />
        </Section>
      )}
    </>
  );
}
