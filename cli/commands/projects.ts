import { refuse } from "../../core/errors.ts";
import { connect } from "../connection.ts";
import { formatTable, show } from "../output.ts";
import { chosenProject, listProjects, NO_PROJECTS, type SharedOptions } from "../projects.ts";

export async function projects(options: SharedOptions): Promise<void> {
  const { client } = await connect(".");
  const all = await listProjects(client);
  const named = chosenProject(all, options, undefined);
  const items = named ? [named] : all;
  const rows = items.map(({ id, name, region, mcpUrl }) => [id, name, region, mcpUrl]);
  show(options, { items }, formatTable(["PROJECT", "NAME", "REGION", "MCP URL"], rows, NO_PROJECTS));
}

export async function createProject(name: string, options: SharedOptions & { region?: string }): Promise<void> {
  const { client } = await connect(".");
  // Commands find a project by its name, which a second one would spoil.
  const twin = (await listProjects(client)).find((project) => project.name === name);
  if (twin) refuse("wrong_state", `There is a project ${name} already (${twin.id}). Use it, or choose another name.`);
  const project = await client.projects.create({ name, region: options.region });
  show(options, project, `Created the empty project ${project.name} (${project.id}).`);
}
