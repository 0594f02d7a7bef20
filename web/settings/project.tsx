import { type ComponentType, lazy, type ReactNode } from "react";
import { paths } from "../../core/console-paths.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { Audit } from "./audit.tsx";
import { ProjectConnections } from "./connections/lists.tsx";
import { SettingsFrame } from "./frame.tsx";
import { Memberships } from "./memberships.tsx";
import { type PROJECT_PAGES, projectPagesFor } from "./pages.ts";
import { Secrets } from "./secrets.tsx";
import { ProjectSpending } from "./spending.tsx";
import { Tokens } from "./tokens.tsx";

const PAGES: Record<keyof typeof PROJECT_PAGES, ComponentType> = {
  members: Memberships,
  // These two bring zod.
  roles: lazy(() => import("./roles.tsx")),
  alerts: lazy(() => import("./alert-channels.tsx")),
  tokens: Tokens,
  secrets: Secrets,
  connections: ProjectConnections,
  spending: ProjectSpending,
  audit: Audit,
};

export default function ProjectSettings(): ReactNode {
  const projectId = useProjectId();
  return (
    <SettingsFrame
      title="Project settings"
      titles={projectPagesFor(useAccess())}
      pages={PAGES}
      pathOf={(page) => paths.settings(projectId, page)}
    />
  );
}
