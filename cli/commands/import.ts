import { openAsBlob, statSync } from "node:fs";
import { basename } from "node:path";
import { type ErrorCode, refuse } from "../../core/errors.ts";
import { parseGitUrl } from "../../core/git-url.ts";
import { formatBytes } from "../../core/limits.ts";
import type { ImportView } from "../../core/operations/remotes.ts";
import { connect } from "../connection.ts";
import { notice, show } from "../output.ts";
import { chosenProject, listProjects, type OpenProject, openProject, type SharedOptions } from "../projects.ts";

const PROGRESS_MS = 1000;

interface ImportOptions extends SharedOptions {
  name?: string;
  connection?: string;
  link: boolean;
}

/** An earlier attempt may have made it. The server refuses one that is not empty. */
async function projectNamed(name: string): Promise<OpenProject> {
  const { client } = await connect(".");
  const projects = await listProjects(client);
  const known =
    projects.some((project) => project.name === name) && chosenProject(projects, { project: name }, undefined);
  const { id } = known || (await client.projects.create({ name }));
  notice(`${known ? "Importing into" : "Created"} the project ${name} (${id}).`);
  return { client, projectId: id };
}

function progressOf({ status, receivedBytes, checkedBytes, objects }: ImportView): string {
  return status === "checking"
    ? `Checking ${objects} objects: ${Math.floor((100 * checkedBytes) / receivedBytes)}%`
    : `Receiving: ${formatBytes(receivedBytes)}`;
}

/** Shows an import's progress until it ends, and then how it ended. */
export async function followImport(project: OpenProject, first: ImportView, options: SharedOptions): Promise<void> {
  const { client, projectId } = project;
  let view = first;
  for (let shown = ""; !view.result; view = await client.imports.get({ projectId, waitMs: PROGRESS_MS })) {
    if (view.error) refuse(view.error.code as ErrorCode, view.error.message);
    if (progressOf(view) !== shown) notice(progressOf(view));
    shown = progressOf(view);
  }
  const { sha, branches, tags, renamed, leftOut, leftOutCount } = view.result;
  for (const { from, to } of renamed) notice(`The branch ${from} is ${to} here.`);
  for (const { ref, reason } of leftOut) notice(`Left out ${ref}. ${reason}`);
  if (leftOutCount > leftOut.length) notice(`Left out ${leftOutCount - leftOut.length} more refs.`);
  show(
    options,
    { projectId, ...view },
    `Imported. main is at ${sha.slice(0, 7)}. Branches: ${branches}. Tags: ${tags}.`,
  );
}

export async function importRepository(source: string, options: ImportOptions): Promise<void> {
  const file = /^[^/]*:/.test(source) ? undefined : statSync(source, { throwIfNoEntry: false });
  if (file && !file.isFile())
    refuse(
      "invalid_request",
      `${source} is no file. In a repository, run: git bundle create FILE HEAD --branches --tags`,
    );
  if (!file && source.endsWith(".bundle")) refuse("not_found", "There is no such bundle file.");
  const url = file ? undefined : parseGitUrl(source);
  const { connection, link, name = basename((url ?? source).replace(/\.(git|bundle)$/, "")) } = options;
  const project = options.project ? await openProject(options) : await projectNamed(name);
  const { client, projectId } = project;
  if (file) notice(`Uploading ${formatBytes(file.size)}…`);
  const started = url
    ? await client.imports.fromUrl({ projectId, url, connection, link })
    : await client.imports.fromBundle({ projectId, body: await openAsBlob(source) });
  await followImport(project, started, options);
}
