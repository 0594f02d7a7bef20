import "./alerts.css";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import type { AlertView } from "../../core/operations/alerts.ts";
import { type Column, Link, Table, Time } from "../../sdk/react/kit/index.ts";

const ALERT: Column<AlertView> = {
  title: "Alert",
  cell: ({ id, projectId, title, causes: [cause] }) => (
    <div className="alert-summary">
      <Link className="fw-row-link fw-truncate" to={paths.alert(projectId, id)}>
        {title}
      </Link>
      <span className="fw-muted fw-truncate">{cause?.message}</span>
    </div>
  ),
};
const PROJECT: Column<AlertView> = { title: "Project", cell: ({ projectName }) => projectName };
const WHEN: Column<AlertView> = { title: "When", isRight: true, cell: ({ createdAt }) => <Time at={createdAt} /> };

export function AlertTable({ alerts, withProject }: { alerts: AlertView[]; withProject?: boolean }): ReactNode {
  const columns = withProject ? [ALERT, PROJECT, WHEN] : [ALERT, WHEN];
  return <Table label="Alerts" rows={alerts} keyOf={({ id }) => id} columns={columns} />;
}
