// Which project a command is about.

import { refuse } from "../core/errors.ts";
import { regionOfProject } from "../core/ids.ts";
import type { ProjectView } from "../core/operations/projects.ts";
import { type Client, paginate } from "../sdk/client/index.ts";
import { connect } from "./connection.ts";
import { readLink } from "./folder/link.ts";
import { findProjectFolder } from "./folder/root.ts";
import { formatColumns, indent } from "./output.ts";

/** The options that every command takes. */
export interface SharedOptions {
  project?: string;
  json?: boolean;
}

export interface OpenProject {
  client: Client;
  projectId: string;
}

export function listProjects(client: Client): Promise<ProjectView[]> {
  return Array.fromAsync(paginate(client.projects.list, {}));
}

/** The project that `--project` names, else the folder's linked one, else the only one. */
export async function openProject(options: SharedOptions): Promise<OpenProject> {
  const { client } = await connect(".");
  // An approver from outside the project finds it in no list.
  if (options.project && regionOfProject(options.project)) return { client, projectId: options.project };
  const projects = await listProjects(client);
  const project = chosenProject(projects, options, findProjectFolder(".")) ?? onlyProject(projects);
  return { client, projectId: project.id };
}

export function chosenProject(
  projects: ProjectView[],
  { project: wanted }: SharedOptions,
  root: string | undefined,
): ProjectView | undefined {
  if (wanted === undefined) {
    return (root ? readLink(root) : []).flatMap(({ id }) => projects.filter((project) => project.id === id))[0];
  }
  const [match, ...others] = projects.filter(({ id, name }) => id === wanted || name === wanted);
  if (!match) refuse("not_found", `No project has the name or id "${wanted}". ${choices(projects)}`);
  if (others.length > 0) {
    refuse("invalid_request", `Several projects are named "${wanted}", so use an id. ${choices([match, ...others])}`);
  }
  return match;
}

function onlyProject(projects: ProjectView[]): ProjectView {
  const [only, ...others] = projects;
  if (only && others.length === 0) return only;
  return refuse("invalid_request", `This folder is linked to no project of this server. ${choices(projects)}`);
}

export const NO_PROJECTS =
  "There are no projects yet. Create one with `foldwork init` and `foldwork deploy`, or an empty one with `foldwork projects create NAME`.";

function choices(projects: ProjectView[]): string {
  if (projects.length === 0) return NO_PROJECTS;
  return `Pass --project with one of:\n${indent(formatColumns(projects.map(({ id, name }) => [id, name])))}`;
}
