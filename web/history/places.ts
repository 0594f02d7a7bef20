import { paths, withQuery } from "../../core/console-paths.ts";
import { shortSha } from "../../sdk/react/kit/index.ts";
import type { Place } from "../shell/page.tsx";

/** The id of git's empty tree. */
export const NO_FILES = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

export const refName = (ref: string): string => (/^[\da-f]{40}$/i.test(ref) ? shortSha(ref) : ref);

export const historyPath = (projectId: string, of: { ref?: string; path?: string } = {}): string =>
  withQuery(paths.project(projectId, "history"), of);

export const branchPath = (projectId: string, name?: string): string =>
  `${historyPath(projectId)}/branches${name ? `/${encodeURIComponent(name)}` : ""}`;

export const tabsOf = (projectId: string): Place[] => [
  { title: "Commits", to: historyPath(projectId) },
  { title: "Branches", to: branchPath(projectId) },
  { title: "Deployments", to: `${historyPath(projectId)}/deployments` },
  { title: "Remote", to: `${historyPath(projectId)}/remote` },
];
