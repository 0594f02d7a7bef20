import type { ReactNode } from "react";
import type { LimitsView } from "../../core/operations/usage.ts";
import { formatCount, Loaded, LoadMore, Section, Table } from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { useTitleOf } from "../workflows/live.tsx";

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

function Quota({ title, used, limit }: { title: string; used: number; limit: number | null }): ReactNode {
  return (
    <div className="fw-card" data-tone={limit !== null && used >= limit ? "danger" : "accent"}>
      <div className="fw-muted">{title}</div>
      <div>
        <strong>{formatCount(used)}</strong> {limit === null ? "with no limit" : `of ${formatCount(limit)}`}
      </div>
      {limit !== null && <progress aria-label={title} value={used} max={limit} />}
    </div>
  );
}

function Quotas({ perMinute, perDay, perMonth, usedToday, usedThisMonth }: LimitsView): ReactNode {
  if (usedToday === null || usedThisMonth === null)
    return <p className="fw-muted">You have no limits in this project.</p>;
  return (
    <>
      <div className="tool-quotas">
        <Quota title="Today" used={usedToday} limit={perDay} />
        <Quota title="This month" used={usedThisMonth} limit={perMonth} />
      </div>
      <p className="fw-muted">
        Each tool call, run and message to an agent counts. Days and months begin at midnight UTC.
        {perMinute !== null && ` You can start up to ${formatCount(perMinute)} a minute.`}
      </p>
    </>
  );
}

export function Usage(): ReactNode {
  const titleOf = useTitleOf();
  const calls = useList("usage.ownCalls", { limit: 10 });
  return (
    <Section title="Your usage">
      <Loaded query={useOperation("limits.own", {})}>{(limits) => <Quotas {...limits} />}</Loaded>
      <Loaded query={calls}>
        {(rows) =>
          rows.length > 0 && (
            <Table
              label="Your usage"
              rows={rows}
              keyOf={({ day, workflowName, toolName }) => `${day} ${workflowName} ${toolName}`}
              columns={[
                { title: "Day", cell: ({ day }) => DAY.format(new Date(day)) },
                { title: "Workflow", cell: ({ workflowName }) => titleOf(workflowName) },
                {
                  title: "By",
                  isSecondary: true,
                  cell: ({ toolName }) => (toolName ? `The tool ${toolName}` : "Starting it directly"),
                },
                { title: "Runs", isRight: true, cell: ({ count }) => formatCount(count) },
              ]}
            />
          )
        }
      </Loaded>
      <LoadMore list={calls} />
    </Section>
  );
}
