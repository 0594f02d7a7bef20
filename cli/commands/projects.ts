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
