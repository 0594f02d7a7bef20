import { createReadStream } from "node:fs";
import { refuse } from "../../core/errors.ts";
import { paginate } from "../../sdk/client/index.ts";
import { readText } from "../input.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { manage, type OwnerOptions } from "./connections.ts";
import { followImport } from "./import.ts";
import { describeSync } from "./remote.ts";
import { askForValue } from "./secrets.ts";

interface GitHubOptions extends SharedOptions {
  connection?: string;
}

interface ConnectOptions extends GitHubOptions, OwnerOptions {
  host?: string;
  appId?: string;
  installationId?: string;
  privateKey?: string;
}

/** GitHub's own hosts have the API on a name of its own, and Enterprise Server has it under a path. */
function urlsOf(given: string): { baseUrl: string; gitUrl: string } {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol))
    refuse("invalid_request", "--host must be a URL, such as https://github.example.com.");
  const isCloud = /^github\.com$|\.ghe\.com$/.test(url.host);
  return { baseUrl: isCloud ? `https://api.${url.host}` : `${url.origin}/api/v3`, gitUrl: url.origin };
}

export async function connect(options: ConnectOptions): Promise<void> {
  const { connection: name = "github", host = "https://github.com", appId, installationId, privateKey: file } = options;
  const isApp = Boolean(appId || installationId || file);
  if (isApp && !(appId && installationId && file))
    refuse("invalid_request", "An App takes all of --app-id, --installation-id and --private-key.");
  const urls = urlsOf(host);
  const { set } = await manage(options);
  const credential = file
    ? { appId, installationId, privateKey: await readText(createReadStream(file), file) }
    : { key: await askForValue("the token") };
  const view = await set({
    name,
    kind: "github",
    ...urls,
    auth: { type: isApp ? "github_app" : "bearer" },
    credential,
  });
  show(options, view, `${name} is set for ${urls.gitUrl}. Try it with \`foldwork github repos\`.`);
}

export async function listRepositories(options: GitHubOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const asked = { projectId, connection: options.connection, limit: 100 };
  const items = await Array.fromAsync(paginate(client.codeHost.repositories, asked));
  const rows = items.map(({ repository, isPrivate, url }) => [repository, isPrivate ? "private" : "public", url]);
  show(options, { items }, formatTable(["REPOSITORY", "VISIBILITY", "URL"], rows, "It reaches no repository."));
}

export async function publish(
  repository: string,
  options: GitHubOptions & { public?: boolean; description?: string },
): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { connection, description } = options;
  const made = await client.codeHost.publish({
    projectId,
    connection,
    repository,
    description,
    isPrivate: !options.public,
  });
  const where = `The project's remote is ${made.url}, which is ${made.isPrivate ? "private" : "public"}.`;
  show(options, made, `${where}\n${describeSync(made.synced)}`);
}

export async function importRepository(repository: string, options: GitHubOptions & { link: boolean }): Promise<void> {
  const project = await openProject(options);
  const { client, projectId } = project;
  const { connection, link } = options;
  await followImport(project, await client.codeHost.import({ projectId, connection, repository, link }), options);
}
