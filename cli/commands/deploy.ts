import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { refuse } from "../../core/errors.ts";
import { BUILD_TIMEOUT_MS } from "../../core/limits.ts";
import type { DeploymentView } from "../../core/operations/deployments.ts";
import type { ProjectView } from "../../core/operations/projects.ts";
import type { ScheduleView } from "../../core/operations/schedules.ts";
import type { WebhookView } from "../../core/operations/triggers.ts";
import type { Client } from "../../sdk/client/index.ts";
import { connect } from "../connection.ts";
import { refreshTriggerTypes } from "../folder/editor-types.ts";
import { type LinkedProject, readLink, saveLinkedProject } from "../folder/link.ts";
import { findProjectFolder, WORK_FOLDER } from "../folder/root.ts";
import { type LocalFile, scanFolder } from "../folder/scan.ts";
import { type Uploaded, uploadFolder } from "../folder/upload.ts";
import { formatColumns, indent, notice, show } from "../output.ts";
import { chosenProject, listProjects, type OpenProject, type SharedOptions } from "../projects.ts";
import { listWebhooks, newWebhookSecret, webhookBindings } from "../webhooks.ts";
import { describeNextTime, listSchedules } from "./schedules.ts";

/** Leaves time for a sandbox to start, so that the server is the one to say that a build took too long. */
const DEPLOY_WAIT_MS = 2 * BUILD_TIMEOUT_MS;

export interface DeployOptions extends SharedOptions {
  enable: boolean;
  force?: boolean;
}

interface Outcome extends DeploymentView, Uploaded {
  project: ProjectView;
  webhooks: WebhookView[];
  schedules: ScheduleView[];
  generatedSecrets: { name: string; value: string }[];
}

export async function deploy(folder: string, options: DeployOptions): Promise<void> {
  const root = projectFolderOf(folder);
  const files = filesToDeploy(root);
  const { url, client } = await connect(root);
  const projects = await listProjects(client);
  const chosen = chosenProject(projects, options, root);
  const project = chosen ?? (await createProject(client, basename(root), projects));
  const link: LinkedProject = {
    isNew: !chosen,
    files: [],
    ...readLink(root).find(({ id }) => id === project.id),
    id: project.id,
    url,
  };
  const updateLink = (change: Partial<LinkedProject>): void => saveLinkedProject(root, Object.assign(link, change));
  if (!chosen) updateLink({});

  const target = { client, projectId: project.id };
  const uploaded = await uploadFolder(target, {
    root,
    files,
    base: link.files,
    force: options.force ?? false,
    message: "Deploy from the command line",
    saveBase: (base) => updateLink({ files: base }),
  });
  for (const path of uploaded.kept) {
    notice(`${path} was changed on the server and not here, so it stays as it is there. --force replaces it.`);
  }
  const deployment = await build(target, uploaded.commitSha, options);
  const [{ permissions }, kinds] = await Promise.all([
    client.access.get({ projectId: project.id }),
    client.triggerKinds.get({ projectId: project.id }),
  ]);
  refreshTriggerTypes(root, kinds);
  const webhooks = permissions.includes("webhooks:read") ? await listWebhooks(target) : [];
  const isScheduled = deployment.workflows.some(({ triggers }) => triggers.some(({ kind }) => kind === "schedule"));
  const schedules =
    isScheduled && permissions.includes("automations:read")
      ? (await listSchedules(target)).filter(({ memberId }) => !memberId)
      : [];
  const generatedSecrets = link.isNew ? await generateWebhookSecrets(target, deployment.missingSecrets) : [];
  const missingSecrets = deployment.missingSecrets.filter((name) => !generatedSecrets.some((set) => set.name === name));
  const outcome: Outcome = {
    ...deployment,
    ...uploaded,
    project,
    webhooks,
    schedules,
    generatedSecrets,
    missingSecrets,
  };
  show(options, outcome, formatOutcome(outcome));
  if (link.isNew) updateLink({ isNew: false });
  reportWhatIsLeft(outcome, options);
}

export function projectFolderOf(folder: string): string {
  if (!existsSync(folder)) refuse("not_found", `${resolve(folder)} does not exist. Give the project's folder.`);
  return (
    findProjectFolder(folder) ??
    refuse(
      "not_found",
      `There is no ${WORK_FOLDER} folder in or above ${resolve(folder)}. Run \`foldwork init\` first.`,
    )
  );
}

function filesToDeploy(root: string): LocalFile[] {
  const { files, skipped } = scanFolder(root);
  for (const path of skipped) notice(`Skipped ${path}: symbolic links and special files are not deployed.`);
  if (!files.some(({ path }) => path.startsWith(`${WORK_FOLDER}/`))) {
    refuse(
      "invalid_request",
      `${resolve(root, WORK_FOLDER)} is empty or ignored. Run \`foldwork init\`, or take it out of .gitignore.`,
    );
  }
  return files;
}

/** A folder that only shares a project's name must not deploy over it, and two equal names would confuse --project. */
async function createProject(client: Client, folderName: string, projects: ProjectView[]): Promise<ProjectView> {
  const taken = new Set(projects.map(({ name }) => name));
  let name = folderName;
  for (let number = 2; taken.has(name); number++) name = `${folderName}-${number}`;
  const project = await client.projects.create({ name });
  notice(`Created the project ${name} and linked this folder to it.`);
  if (name !== folderName) notice(`To deploy to the existing project ${folderName}, pass it as --project.`);
  return project;
}

async function build(
  { client, projectId }: OpenProject,
  ref: string,
  { enable }: DeployOptions,
): Promise<DeploymentView> {
  // Node's fetch gives up on an answer after five minutes, and a build may take longer.
  const { Agent, setGlobalDispatcher } = (await import("undici")).default;
  setGlobalDispatcher(new Agent({ headersTimeout: DEPLOY_WAIT_MS }));
  return client.deployments.create({ projectId, ref, enable });
}

/** No sender knows a new project's webhooks yet, so any secret will do. */
async function generateWebhookSecrets(project: OpenProject, missing: string[]): Promise<Outcome["generatedSecrets"]> {
  const verifications = (await webhookBindings(project)).map(({ config }) => config.verify);
  const secrets = missing.flatMap((name) => {
    const verify = verifications.find((verification) => verification?.secret === name);
    return verify ? [{ name, value: newWebhookSecret(verify) }] : [];
  });
  for (const secret of secrets) await project.client.secrets.set({ projectId: project.projectId, ...secret });
  return secrets;
}

function formatOutcome(outcome: Outcome): string {
  const { project, uploaded, deleted } = outcome;
  const workflows = outcome.workflows.map(({ name, triggers, enabled }) => [
    name,
    triggers.map((trigger) => `${trigger.kind} ${trigger.name}`).join(", "),
    triggers.length > 0 && !enabled ? "(not enabled)" : "",
  ]);
  const sections: [string, string[][]][] = [
    ["Workflows", workflows],
    ["Next scheduled times", outcome.schedules.map((schedule) => [schedule.workflowName, describeNextTime(schedule)])],
    ["Webhook URLs", outcome.webhooks.map(({ name, url }) => [name, url])],
    ["New webhook secrets, shown only now", outcome.generatedSecrets.map(({ name, value }) => [name, value])],
    ["MCP URL", [[project.mcpUrl]]],
  ];
  return [
    `Deployed ${project.name} at ${outcome.commitSha.slice(0, 7)}: ${uploaded.length} uploaded, ${deleted.length} deleted.`,
    ...sections.flatMap(([title, rows]) => (rows.length > 0 ? `${title}\n${indent(formatColumns(rows))}` : [])),
  ].join("\n");
}

function reportWhatIsLeft({ project, missingSecrets, staleEnablements }: Outcome, options: DeployOptions): void {
  const inProject = `--project ${project.id}`;
  const problems = [
    ...missingSecrets.map((name) => `The secret ${name} is not set. Run: foldwork secrets set ${name} ${inProject}`),
    ...staleEnablements.map(
      ({ workflowName, commitSha }) =>
        `The triggers, secrets or access of ${workflowName} changed, so its triggers still run ${commitSha.slice(0, 7)}. ` +
        `Run: foldwork deploy${options.project === undefined ? "" : ` ${inProject}`}`,
    ),
  ];
  for (const problem of problems) notice(`error: ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}
