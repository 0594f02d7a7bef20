// The console's parts. Each is loaded on demand, and routes what is below its own segment.

import {
  Activity,
  BellRing,
  Building2,
  FileCode,
  FileText,
  FolderKanban,
  History,
  Inbox,
  LayoutGrid,
  type LucideIcon,
  MessageSquare,
  Settings,
  Webhook,
  Workflow,
  Wrench,
} from "lucide-react";
import { type ComponentType, lazy } from "react";
import type { Access } from "../sdk/react/access.ts";
import { InboxMarker } from "./inbox/marker.tsx";
import { organizationPagesFor, projectPagesFor } from "./settings/pages.ts";

export interface Section {
  /** Of the path, after the project's own for a project's section. */
  segment: string;
  title: string;
  icon: LucideIcon;
  Pages: ComponentType;
  /** Its place in the sidebar. With none it is not listed. */
  order?: number;
  /** Its own pages that the command palette offers, by their segments. */
  pagesFor?(access: Access, isOwner: boolean): Record<string, string>;
  /** Beside its title, such as a count. */
  Marker?: ComponentType;
}

export interface ProjectSection extends Section {
  /** Whether it is listed for this caller. By default it is for all. */
  isFor?(access: Access): boolean;
}

export const TOP_SECTIONS: Section[] = [
  {
    segment: "inbox",
    title: "Inbox",
    icon: Inbox,
    order: 1,
    pagesFor: () => ({ notifications: "Notifications" }),
    Marker: InboxMarker,
    Pages: lazy(() => import("./inbox/index.tsx")),
  },
  {
    segment: "settings",
    title: "Settings",
    icon: Building2,
    order: 3,
    pagesFor: (_, isOwner) => organizationPagesFor(isOwner),
    Pages: lazy(() => import("./settings/organization.tsx")),
  },
  {
    segment: "projects",
    title: "Projects",
    icon: FolderKanban,
    order: 2,
    Pages: lazy(() => import("./projects/index.tsx")),
  },
];

export const PROJECT_SECTIONS: ProjectSection[] = [
  { segment: "alerts", title: "Alerts", icon: BellRing, Pages: lazy(() => import("./alerts/index.tsx")) },
  { segment: "", title: "Overview", icon: LayoutGrid, order: 1, Pages: lazy(() => import("./overview/index.tsx")) },
  { segment: "chat", title: "Chat", icon: MessageSquare, order: 4, Pages: lazy(() => import("./chat/index.tsx")) },
  { segment: "runs", title: "Runs", icon: Activity, order: 3, Pages: lazy(() => import("./runs/index.tsx")) },
  {
    segment: "settings",
    title: "Project settings",
    icon: Settings,
    order: 9,
    pagesFor: projectPagesFor,
    isFor: (access) => Object.keys(projectPagesFor(access)).length > 0,
    Pages: lazy(() => import("./settings/project.tsx")),
  },
  {
    segment: "files",
    title: "Files",
    icon: FileCode,
    order: 5,
    isFor: ({ can }) => can("program:read"),
    Pages: lazy(() => import("./files/index.tsx")),
  },
  {
    segment: "history",
    title: "History",
    icon: History,
    order: 8,
    pagesFor: () => ({ branches: "Branches", deployments: "Deployments", remote: "Remote" }),
    isFor: ({ can }) => can("program:read"),
    Pages: lazy(() => import("./history/index.tsx")),
  },
  {
    segment: "documents",
    title: "Documents",
    icon: FileText,
    order: 5.5,
    isFor: ({ documents = [] }) => documents.length > 0,
    Pages: lazy(() => import("./documents/index.tsx")),
  },
  {
    segment: "workflows",
    title: "Workflows",
    icon: Workflow,
    order: 2,
    Pages: lazy(() => import("./workflows/index.tsx")),
  },
  {
    segment: "triggers",
    title: "Triggers",
    icon: Webhook,
    order: 6,
    pagesFor: () => ({ deliveries: "Deliveries", schedules: "Schedules", events: "Events" }),
    isFor: ({ can }) => can("webhooks:read") || can("automations:read"),
    Pages: lazy(() => import("./triggers/index.tsx")),
  },
  { segment: "tools", title: "Tools", icon: Wrench, order: 7, Pages: lazy(() => import("./tools/index.tsx")) },
];

export function listed<One extends Section>(sections: One[]): One[] {
  return sections
    .filter(({ order }) => order !== undefined)
    .sort((one, other) => Number(one.order) - Number(other.order));
}
