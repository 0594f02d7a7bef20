import { CalendarClock } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { ScheduleView } from "../../core/operations/schedules.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Badge, Empty, Facts, Link, Loaded, LoadMore, Note, Time } from "../../sdk/react/kit/index.ts";
import { useList, useRefresh } from "../../sdk/react/operations.ts";
import { describeSchedule, formatDue } from "../../sdk/react/schedule-words.ts";
import { useStream } from "../../sdk/react/stream.ts";
import { useThrottled } from "../../sdk/react/throttle.ts";
import { Who } from "../../sdk/react/who.tsx";
import { WorkflowLinks } from "../workflows/live.tsx";
import { ToWorkflows, TriggersPage } from "./frame.tsx";

const OVERLAPS = {
  skip: "A time is skipped while its last run goes on.",
  queue: "A run waits for those before it.",
  allow: "Its runs may overlap.",
};

function ScheduleCard({ schedule }: { schedule: ScheduleView }): ReactNode {
  const projectId = useProjectId();
  const { can, caller } = useAccess();
  const { workflowName, memberId, cron, timezone, overlap = "skip", nextTimes, last, suspension } = schedule;
  const [next, ...later] = nextTimes;
  const isOwn = memberId === caller?.id;
  const lastTime = last && formatDue(last.scheduledFor, timezone);
  return (
    <section className="fw-card fw-stack trigger-card">
      <header className="fw-row">
        <strong>{describeSchedule(schedule)}</strong>
        {memberId && <Badge tone="accent">{isOwn ? "Yours" : <Who id={memberId} />}</Badge>}
      </header>
      <p className="fw-muted">
        It starts <WorkflowLinks names={[workflowName]} />. {cron && OVERLAPS[overlap]}
      </p>
      {suspension && <Note tone="warning">Its times are skipped for now. {suspension}</Note>}
      {last?.reason && (
        <Note tone={last.status === "waiting" ? "warning" : "neutral"}>
          Its last time {last.status === "waiting" ? "is still to start" : "was skipped"}. {last.reason}
        </Note>
      )}
      <Facts
        facts={{
          Next: next ? (
            <>
              {formatDue(next, timezone)}{" "}
              <span className="fw-muted">
                (<Time at={next} />)
              </span>
            </>
          ) : (
            "Never, since its time has passed"
          ),
          Then: later.map((at) => formatDue(at, timezone)).join(" · "),
          Last:
            last?.runId && (isOwn || can("runs:read")) ? (
              <Link to={paths.run(projectId, last.runId)}>{lastTime}</Link>
            ) : (
              (lastTime ?? "None yet")
            ),
        }}
      />
    </section>
  );
}

export function Schedules(): ReactNode {
  const { can } = useAccess();
  const name = can("automations:read") ? "schedules.list" : "ownSchedules.list";
  const list = useList(name, {});
  const refresh = useRefresh();
  const reload = useThrottled(() => refresh(name), 3000);
  useStream("events.ofProject", can("runs:read") ? {} : null, {
    onEvent: reload,
  });
  const empty = (
    <Empty icon={CalendarClock} title="No schedules are enabled" action={<ToWorkflows />}>
      A schedule starts a workflow at set times. Enable a workflow that has one, and its next times appear here.
    </Empty>
  );
  return (
    <TriggersPage>
      <div className="fw-stack">
        <Loaded query={list} empty={empty}>
          {(schedules) => schedules.map((schedule) => <ScheduleCard key={schedule.id} schedule={schedule} />)}
        </Loaded>
        <LoadMore list={list} />
      </div>
    </TriggersPage>
  );
}
