import { Refusal } from "../../core/errors.ts";
import { hasEnded } from "../../core/operations/runs.ts";
import { connect } from "../connection.ts";
import { formatFailure } from "../failure.ts";
import { FolderChanges } from "../folder/changes.ts";
import { indent, notice, print } from "../output.ts";
import { chosenProject, listProjects, type OpenProject } from "../projects.ts";
import { formatLogEntry } from "../runs.ts";
import { type DeployOptions, deploy, projectFolderOf } from "./deploy.ts";
import { printStatusChange, statusChanges } from "./watch.ts";

export async function dev(folder: string, options: DeployOptions): Promise<void> {
  const root = projectFolderOf(folder);
  const { client } = await connect(root);
  const findProject = async (): Promise<string | undefined> =>
    chosenProject(await listProjects(client), options, root)?.id;
  // A wrong token or project is nothing that a save can fix.
  await findProject();

  const report = (error: unknown): void => notice(formatFailure(error, options));
  const changes = new FolderChanges(root);
  let built: string | undefined;
  let projectId: string | undefined;

  async function deployIfChanged(): Promise<void> {
    const content = changes.look();
    if (content === built) return;
    built = undefined;
    try {
      await deploy(root, options);
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "build_failed")) throw error;
      report(error);
    }
    built = content;
  }

  async function showRunsOnceLinked(): Promise<void> {
    if (projectId !== undefined) return;
    projectId = await findProject();
    if (projectId === undefined) return;
    showRuns({ client, projectId }, options).catch((error: unknown) => {
      report(error);
      projectId = undefined;
    });
  }

  for (;;) {
    await deployIfChanged().catch(report);
    await showRunsOnceLinked().catch(report);
    await changes.next();
  }
}

async function showRuns(project: OpenProject, options: DeployOptions): Promise<void> {
  const { client, projectId } = project;
  for await (const run of statusChanges(project)) {
    printStatusChange(run, options);
    if (options.json || !hasEnded(run.status)) continue;
    try {
      const { items, nextCursor } = await client.runs.logs({ projectId, runId: run.id });
      for (const entry of items) print(indent(formatLogEntry(entry)));
      if (nextCursor !== null) print(indent(`For the rest: foldwork logs ${run.id}`));
    } catch (error) {
      notice(formatFailure(error, options));
    }
  }
}
