// The console's parts. Each is loaded on demand, and routes what is below its own segment.
import { FolderKanban, LayoutGrid, type LucideIcon } from "lucide-react";
import { type ComponentType, lazy } from "react";
import type { Access } from "../sdk/react/access.ts";

export interface Section {
  /** Of the path, after the project's own for a project's section. */
  segment: string;
  title: string;
  icon: LucideIcon;
  Pages: ComponentType;
  /** Its place in the sidebar. With none it is not listed. */
  order?: number;
  /** Its own pages that the command palette offers, by their segments. */
  pages?: Record<string, string>;
  /** Beside its title, such as a count. */
  Marker?: ComponentType;
}

export interface ProjectSection extends Section {
  /** Whether it is listed for this caller. By default it is for all. */
  isFor?(access: Access): boolean;
}

export const TOP_SECTIONS: Section[] = [
  {
    segment: "projects",
    title: "Projects",
    icon: FolderKanban,
    order: 2,
    Pages: lazy(() => import("./projects/index.tsx")),
  },
];

export const PROJECT_SECTIONS: ProjectSection[] = [
  { segment: "", title: "Overview", icon: LayoutGrid, order: 1, Pages: lazy(() => import("./overview/index.tsx")) },
];

export function listed<One extends Section>(sections: One[]): One[] {
  return sections
    .filter(({ order }) => order !== undefined)
    .sort((one, other) => Number(one.order) - Number(other.order));
}
