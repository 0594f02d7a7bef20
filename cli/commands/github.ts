import { paginate } from "../../sdk/client/index.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

interface GitHubOptions extends SharedOptions {
  connection?: string;
}

export async function listRepositories(options: GitHubOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const asked = { projectId, connection: options.connection, limit: 100 };
  const items = await Array.fromAsync(paginate(client.codeHost.repositories, asked));
  const rows = items.map(({ repository, isPrivate, url }) => [repository, isPrivate ? "private" : "public", url]);
  show(options, { items }, formatTable(["REPOSITORY", "VISIBILITY", "URL"], rows, "It reaches no repository."));
}
