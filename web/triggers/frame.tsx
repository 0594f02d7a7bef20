import "./triggers.css";
import type { ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { LinkButton } from "../../sdk/react/kit/index.ts";
import { Page } from "../shell/page.tsx";

export function TriggersPage({ children }: { children: ReactNode }): ReactNode {
  const projectId = useProjectId();
  const tabs = [
    { title: "Webhooks", to: paths.project(projectId, "triggers") },
    { title: "Deliveries", to: paths.deliveries(projectId) },
    { title: "Schedules", to: paths.project(projectId, "triggers/schedules") },
    { title: "Events", to: paths.project(projectId, "triggers/events") },
  ];
  return (
    <Page title="Triggers" tabs={tabs}>
      {children}
    </Page>
  );
}

export function ToWorkflows(): ReactNode {
  return <LinkButton to={paths.project(useProjectId(), "workflows")}>See the workflows</LinkButton>;
}
