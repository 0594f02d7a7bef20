// What the command palette can lead to.

import {
  Activity,
  File,
  FolderKanban,
  type LucideIcon,
  MessageSquare,
  Plus,
  Search,
  SunMoon,
  Workflow,
} from "lucide-react";
import { use } from "react";
import { paths } from "../../core/console-paths.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { Access } from "../../sdk/react/access.ts";
import { ProjectContext } from "../../sdk/react/context.ts";
import { humanize } from "../../sdk/react/kit/index.ts";
import { useList, useOperation } from "../../sdk/react/operations.ts";
import { listed, PROJECT_SECTIONS, type Section, TOP_SECTIONS } from "../sections.ts";
import { chooseTheme } from "../shell/theme.ts";

export interface Entry {
  title: string;
  /** What it is, or where. It is searched too. */
  detail: string;
  icon: LucideIcon;
  /** A path to go to, or work to do. */
  effect: string | (() => void);
}

function entriesOfSection(
  { title, icon, pagesFor }: Section,
  path: string,
  detail: string,
  access: Access,
  isOwner = false,
): Entry[] {
  const own = Object.entries(pagesFor?.(access, isOwner) ?? {}).map(([segment, page]) => ({
    title: page,
    detail: title,
    icon,
    effect: `${path}/${segment}`,
  }));
  return [{ title, detail, icon, effect: path }, ...own];
}

function useProjectEntries(query: string): { searched: Entry[]; fromQuery: Entry[] } {
  const projectId = use(ProjectContext);
  const view = useOperation("access.get", projectId ? {} : null).data;
  const can = (permission: string): boolean => view?.permissions.includes(permission) ?? false;
  const page = { limit: PAGE_MAX_ITEMS };
  const workflows = useList("workflows.list", view ? {} : null, { loadsAll: true }).data ?? [];
  const sessions = useOperation("sessions.list", view ? page : null).data?.items ?? [];
  const files = useOperation("files.list", can("program:read") ? page : null).data?.items ?? [];
  if (!projectId || !view) return { searched: [], fromQuery: [] };
  const searched = [
    ...listed(PROJECT_SECTIONS)
      .filter(({ isFor }) => isFor?.({ ...view, can }) ?? true)
      .flatMap((section) =>
        entriesOfSection(section, paths.project(projectId, section.segment), "This project", { ...view, can }),
      ),
    ...workflows.map(({ name, displayName = humanize(name) }) => ({
      title: displayName,
      detail: `Workflow ${name}`,
      icon: Workflow,
      effect: paths.workflow(projectId, name),
    })),
    ...sessions.map(({ id, title }) => ({
      title: title || "New chat",
      detail: "Chat",
      icon: MessageSquare,
      effect: paths.session(projectId, id),
    })),
    ...files.map(({ path }) => ({ title: path, detail: "File", icon: File, effect: paths.file(projectId, path) })),
  ];
  const fromQuery = [
    /^run_[0-9a-f]+$/.test(query) && {
      title: query,
      detail: "Run",
      icon: Activity,
      effect: paths.run(projectId, query),
    },
    query !== "" &&
      can("program:read") && {
        title: `Search the files for “${query}”`,
        detail: "",
        icon: Search,
        effect: paths.fileSearch(projectId, query),
      },
  ];
  return { searched, fromQuery: fromQuery.filter((entry) => entry !== false) };
}

/** Those that hold every word of the query, and first those whose title begins with it. */
export function useEntries(query: string): Entry[] {
  const { searched, fromQuery } = useProjectEntries(query);
  const projects = useList("projects.list", {}).data ?? [];
  const isOwner = useOperation("members.me", {}).data?.role === "owner";
  const all: Entry[] = [
    ...searched,
    ...listed(TOP_SECTIONS).flatMap((section) =>
      entriesOfSection(section, `/${section.segment}`, "", { can: () => false }, isOwner),
    ),
    ...projects.map(({ id, name }) => ({
      title: name,
      detail: "Project",
      icon: FolderKanban,
      effect: paths.project(id),
    })),
    ...(isOwner ? [{ title: "New project", detail: "", icon: Plus, effect: paths.newProject() }] : []),
    ...(["light", "dark", "system"] as const).map((theme) => ({
      title: `${humanize(theme)} theme`,
      detail: "",
      icon: SunMoon,
      effect: () => chooseTheme(theme),
    })),
  ];
  const wanted = query.toLowerCase();
  const words = wanted.split(/\s+/);
  const found = all.filter(({ title, detail }) =>
    words.every((word) => `${title} ${detail}`.toLowerCase().includes(word)),
  );
  const begins = ({ title }: Entry): number => Number(title.toLowerCase().startsWith(wanted));
  return [...found.sort((one, other) => begins(other) - begins(one)), ...fromQuery];
}
