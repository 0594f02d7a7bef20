import { RotateCcw } from "lucide-react";
import { type ReactNode, useState } from "react";
import { paths } from "../../core/console-paths.ts";
import type { DeliveryAction, DeliveryDetails, DeliveryRequestView } from "../../core/operations/deliveries.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { Code, Json } from "../../sdk/react/content/code.tsx";
import { useProjectId } from "../../sdk/react/context.ts";
import { newIdempotencyKey } from "../../sdk/react/idempotency.ts";
import {
  DialogButton,
  Facts,
  formatTime,
  Link,
  LinkButton,
  Loaded,
  Note,
  Section,
  Select,
  Table,
  textOf,
  useNavigate,
} from "../../sdk/react/kit/index.ts";
import { useCall, useList, useOperation } from "../../sdk/react/operations.ts";
import { Page } from "../shell/page.tsx";
import { useTitleOf, WorkflowLinks } from "../workflows/live.tsx";
import { ACTIONS, Outcome, Reason, useLog } from "./log.tsx";

function Replay({ id, webhook }: DeliveryDetails): ReactNode {
  const call = useCall();
  const navigate = useNavigate();
  const projectId = useProjectId();
  const titleOf = useTitleOf();
  const { group, whose } = useLog();
  const [idempotencyKey] = useState(newIdempotencyKey);
  const webhooks = useList("webhooks.list", whose ? null : {}, { loadsAll: true }).data;
  const workflows = new Set(webhooks?.find(({ name }) => name === webhook)?.workflows);
  async function replay(fields: FormData): Promise<void> {
    const workflowName = textOf(fields, "workflowName") || undefined;
    const again = await call(`${group}.replay`, { deliveryId: id, workflowName, idempotencyKey });
    navigate(paths.delivery(projectId, again.id, { whose }));
  }
  return (
    <DialogButton
      button={{ icon: RotateCcw, children: "Replay" }}
      title="Replay this delivery?"
      submitLabel="Replay"
      onSubmit={replay}
    >
      <p>
        The same request goes to the workflows of “{webhook}” as they are now. What they did the first time is done
        again.
      </p>
      {workflows.size > 1 && (
        <Select name="workflowName" label="Give it to">
          <option value="">All of them</option>
          {Array.from(workflows, (name) => (
            <option key={name} value={name}>
              {titleOf(name)}
            </option>
          ))}
        </Select>
      )}
    </DialogButton>
  );
}

function Actions({ actions }: { actions: DeliveryAction[] }): ReactNode {
  const projectId = useProjectId();
  const { whose } = useLog();
  const seesRuns = useAccess().can("runs:read") || whose === "mine";
  return (
    <Table
      label="What it did"
      rows={actions}
      keyOf={({ action, workflowName, runId }) => `${action} ${workflowName} ${runId}`}
      columns={[
        { title: "Workflow", cell: ({ workflowName }) => <WorkflowLinks names={[workflowName]} /> },
        {
          title: "What it did",
          cell: ({ action, reason }) => (
            <>
              {ACTIONS[action]}
              {reason && <div className="fw-muted">{reason}</div>}
            </>
          ),
        },
        {
          title: "Run",
          isRight: true,
          isTitleHidden: true,
          cell: ({ runId }) =>
            runId &&
            seesRuns && (
              <LinkButton isSmall to={paths.run(projectId, runId)}>
                See the run
              </LinkButton>
            ),
        },
      ]}
    />
  );
}

function Pairs({ title, pairs }: { title: string; pairs: DeliveryRequestView["query"] }): ReactNode {
  const entries = Object.entries(pairs);
  return (
    entries.length > 0 && (
      <Section title={title}>
        <dl className="fw-card fw-mono trigger-pairs">
          {entries.map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{[value].flat().join(", ")}</dd>
            </div>
          ))}
        </dl>
      </Section>
    )
  );
}

function Body({ body = "", bodyBase64 }: DeliveryRequestView): ReactNode {
  if (bodyBase64) return <Code text={bodyBase64} />;
  if (body === "") return <p className="fw-muted">There is none.</p>;
  return typeof body === "string" ? <Code text={body} /> : <Json value={body} />;
}

/** The log keeps a whole request only once it has been let in. */
const wasLetIn = ({ outcome, actions, count }: DeliveryDetails): boolean =>
  count === 1 && outcome !== "handshake" && (outcome !== "refused" || actions.length > 0);

function Details(delivery: DeliveryDetails): ReactNode {
  const projectId = useProjectId();
  const { whose } = useLog();
  const seesRequests = useAccess().can("runs:read") || whose === "mine";
  const { at, method, outcome, status, senderId, isVerified, actions, duplicateOf, replay, request } = delivery;
  const linkTo = (id: string | undefined): ReactNode =>
    id && <Link to={paths.delivery(projectId, id, { whose })}>An earlier delivery</Link>;
  const cut = wasLetIn(delivery) ? undefined : "Only its start was kept.";
  return (
    <>
      {outcome !== "accepted" && (
        <Note tone={outcome === "refused" ? "danger" : "neutral"}>
          <Reason {...delivery} />
        </Note>
      )}
      <Facts
        facts={{
          Arrived: formatTime(Date.parse(at)),
          Method: method,
          Sender: isVerified ? "Verified" : "Not verified",
          "Answered with": status,
          "The sender's id": senderId,
          "A duplicate of": linkTo(duplicateOf),
          "A replay of": linkTo(replay?.of),
        }}
      />
      {actions.length > 0 && <Actions actions={actions} />}
      {request ? (
        <>
          <Section title="Body" description={request.bodyBase64 ? "It is not text, so it is shown as base64." : cut}>
            <Body {...request} />
          </Section>
          <Pairs title="Query" pairs={request.query} />
          <Pairs title="Headers" pairs={request.headers} />
        </>
      ) : (
        <Note>
          {seesRequests
            ? "Its headers and body were not kept."
            : "Its headers and body are for those who may read all runs."}
        </Note>
      )}
    </>
  );
}

export function Delivery({ deliveryId }: { deliveryId: string }): ReactNode {
  const projectId = useProjectId();
  const { group, whose } = useLog();
  const mayReplay = useAccess().can("webhooks:write") || whose === "mine";
  const query = useOperation(`${group}.get`, { deliveryId });
  const { data } = query;
  return (
    <Page
      title={data?.webhook || "Delivery"}
      layout="narrow"
      crumbs={[{ title: "Deliveries", to: paths.deliveries(projectId, { whose }) }]}
      marker={data && <Outcome outcome={data.outcome} count={data.count} />}
      actions={data && mayReplay && wasLetIn(data) && <Replay {...data} />}
    >
      <Loaded query={query}>{(delivery) => <Details {...delivery} />}</Loaded>
    </Page>
  );
}
