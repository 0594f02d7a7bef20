import { BellRing } from "lucide-react";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { Refusal } from "../../core/errors.ts";
import type { AlertView } from "../../core/operations/alerts.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  Badge,
  Copyable,
  counted,
  Empty,
  Facts,
  formatTime,
  LinkButton,
  Loaded,
  LoadMore,
  Section,
} from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { useSectionSegments } from "../shell/location.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { AlertTable } from "./table.tsx";

/** Where to look next. Whoever may read an alert's kind may see that page. */
function nextPlaceOf({ kind, projectId, subject }: AlertView): [title: string, to: string] {
  switch (kind) {
    case "run.failed":
      return ["See the failed runs", paths.runs(projectId, { workflow: subject, status: "failed" })];
    case "items.failed":
    case "trigger.refused":
      return ["See the workflow's runs", paths.runs(projectId, { workflow: subject })];
    case "approval.waiting":
      return ["Go to your inbox", paths.inbox()];
    case "schedule.failed":
    case "delivery.refused":
    case "enablement.stale":
      return ["See the triggers", paths.project(projectId, "triggers")];
    case "deploy.failed":
    case "sync.failed":
    case "sync.rescued":
      return ["See the history", paths.project(projectId, "history")];
    case "connection.expired":
    case "test":
      return ["Open the settings", paths.settings(projectId)];
  }
}

function Details({ alert }: { alert: AlertView }): ReactNode {
  const { projectId, causes } = alert;
  const seesRuns = useAccess().can("runs:read");
  const [next, to] = nextPlaceOf(alert);
  const [first, last] = [alert.firstAt, alert.lastAt].map((at) => formatTime(Date.parse(at)));
  return (
    <>
      <Section title={alert.title} actions={<LinkButton to={to}>{next}</LinkButton>}>
        <Facts
          facts={{ Project: alert.projectName, ...(first === last ? { At: first } : { From: first, To: last }) }}
        />
      </Section>
      <Section title="What happened">
        {causes.map(({ message, count, isNew, runId }) => (
          <div key={`${message} ${runId}`} className="fw-card fw-stack">
            <p className="alert-message">{message}</p>
            <div className="fw-row">
              <span className="fw-muted">{counted(count, "time")}</span>
              {isNew && <Badge tone="warning">New</Badge>}
              <span className="fw-grow" />
              {runId && seesRuns && (
                <LinkButton isSmall to={paths.run(projectId, runId)}>
                  {count === 1 ? "Open the run" : "Open the latest run"}
                </LinkButton>
              )}
            </div>
          </div>
        ))}
      </Section>
      <Section title="In a terminal">
        <Copyable label="Copy the command" text={alert.command} />
      </Section>
    </>
  );
}

function One({ alertId }: { alertId: string }): ReactNode {
  const projectId = useProjectId();
  const alert = useOperation("alerts.get", { alertId }, { isImmutable: true });
  if (alert.error instanceof Refusal && alert.error.code === "not_found")
    return <NotFound>This alert is not shared with you, or is too old to be kept.</NotFound>;
  return (
    <Page title="Alert" crumbs={[{ title: "Alerts", to: paths.project(projectId, "alerts") }]} layout="narrow">
      <Loaded query={alert}>{(found) => <Details alert={found} />}</Loaded>
    </Page>
  );
}

function All(): ReactNode {
  const alerts = useList("alerts.list", {});
  const empty = (
    <Empty icon={BellRing} title="No alerts in the last 30 days">
      When a run or a deploy fails, it shows here. The project's settings can send alerts to email or Slack too.
    </Empty>
  );
  return (
    <Page title="Alerts">
      <Loaded query={alerts} empty={empty}>
        {(all) => <AlertTable alerts={all} />}
      </Loaded>
      <LoadMore list={alerts} />
    </Page>
  );
}

export default function AlertPages(): ReactNode {
  const [alertId] = useSectionSegments();
  return alertId ? <One alertId={alertId} /> : <All />;
}
