import type { ReactNode } from "react";
import { paths } from "../../../core/console-paths.ts";
import type { LogEntryView, RunView } from "../../../core/operations/runs.ts";
import { useAccess } from "../access.ts";
import { useProjectId } from "../context.ts";
import { Facts, formatCount, Link, shortSha, Time } from "../kit/index.ts";
import { useOperation } from "../operations.ts";
import { Who } from "../who.tsx";
import { formatTook, SOURCES } from "./words.ts";

/** The timeline links to them all. */
const LINKED_CHILDREN_COUNT = 5;

function useDeliveryId({ id, source, caller }: RunView): string | undefined {
  const { can } = useAccess();
  const name = caller.kind === "webhook" && can("webhooks:read") ? "deliveries.list" : "ownDeliveries.list";
  const deliveries = useOperation(name, source === "webhook" ? { runId: id } : null).data?.items;
  // Later ones may have signalled it.
  return deliveries?.findLast(({ actions }) => actions.some(({ runId }) => runId === id))?.id;
}

function Starter({ run: { source, caller } }: { run: RunView }): ReactNode {
  if (caller.kind === "webhook") return source === "webhook" ? `The webhook ${caller.id}` : SOURCES[source];
  if (caller.kind === "trigger") return source === "operator" ? `The event ${caller.id}` : SOURCES[source];
  const who = caller.externalUserId ?? <Who id={caller.id} />;
  return source === "api" ? (
    who
  ) : (
    <>
      {SOURCES[source]}, for {who}
    </>
  );
}

export function RunFacts({ run, entries }: { run: RunView; entries: LogEntryView[] }): ReactNode {
  const projectId = useProjectId();
  const { can } = useAccess();
  const deliveryId = useDeliveryId(run);
  const linkTo = (runId: string, title: string): ReactNode => (
    <Link key={runId} to={paths.run(projectId, runId)}>
      {title}
    </Link>
  );
  const children = entries
    .filter((entry) => entry.type === "wait")
    .filter(({ status, wait }) => status === "opened" && wait.childRunId);
  const version = <code>{shortSha(run.commitSha)}</code>;
  const facts = {
    "Started by": <Starter run={run} />,
    Started: <Time at={run.createdAt} />,
    Took: formatTook(run),
    Attempt: run.attempt > 1 && run.attempt,
    Key: run.correlationKey,
    Version:
      can("program:read") && !run.isDraft ? (
        <Link to={paths.commit(projectId, run.commitSha)}>{version}</Link>
      ) : (
        version
      ),
    Delivery: deliveryId && <Link to={paths.delivery(projectId, deliveryId)}>The webhook’s request</Link>,
    "Called by": run.parentRunId && linkTo(run.parentRunId, "Its parent run"),
    "Retry of": run.retryOf && linkTo(run.retryOf, "The earlier run"),
    Called: children.length > 0 && (
      <span className="fw-row">
        {children
          .slice(0, LINKED_CHILDREN_COUNT)
          .map(({ wait }, index) => linkTo(String(wait.childRunId), wait.name ?? `Child run ${index + 1}`))}
        {children.length > LINKED_CHILDREN_COUNT && `and ${formatCount(children.length - LINKED_CHILDREN_COUNT)} more`}
      </span>
    ),
  };
  return <Facts facts={facts} />;
}
