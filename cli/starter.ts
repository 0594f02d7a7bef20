// The starter project that a server's first start creates. Each step can be repeated, and its outcome is saved in
// the data folder, so a start that was killed midway is finished by the next one.
import { createHmac } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import { hasEnded, type RunView } from "../core/operations/runs.ts";
import { type Client, paginate } from "../sdk/client/index.ts";
import { scanFolder } from "./folder/scan.ts";
import { uploadFolder } from "./folder/upload.ts";
import { STARTER_FOLDER } from "./paths.ts";
import { listProjects, type OpenProject } from "./projects.ts";
import { formatRunError, SINGLE_WAIT_MS } from "./runs.ts";
import { readState, writeState } from "./state-file.ts";
import { listWebhooks, newWebhookSecret, webhookBindings } from "./webhooks.ts";

const PROJECT_NAME = "starter";
const WEBHOOK_NAME = "orders";
const SECRET_NAME = "ORDERS_WEBHOOK_SECRET";
const SIGNATURE_HEADER = "x-signature";
const SAMPLE_BODY = JSON.stringify({ id: "1001", items: [{ name: "Notebook", quantity: 2, priceCents: 450 }] });

const Progress = z.object({
  version: z.literal(1),
  projectId: z.string(),
  /** What the set-up put into the project. Of the secret, only the sample's signature is kept. */
  installed: z.object({ commitSha: z.string(), secretUpdatedAt: z.string(), signature: z.string() }).optional(),
  /** The webhook's settings, as JSON, when the sample's run completed. Absent until then. */
  provenSettings: z.string().optional(),
});
type Progress = z.infer<typeof Progress>;
type Installed = NonNullable<Progress["installed"]>;

export interface Starter {
  /** Only from the start that made it. */
  firstRun?: RunView;
  mcpUrl: string;
  webhookUrl?: string;
  /** Absent once the webhook's secret or settings have changed. */
  curl?: string;
}

export async function openStarter(client: Client, dataDir: string, report: (text: string) => void): Promise<Starter> {
  const path = join(dataDir, "starter.json");
  const progress: Progress = readState(path, Progress) ?? { version: 1, projectId: await findOrCreateProject(client) };
  const project = { client, projectId: progress.projectId };
  if (progress.provenSettings !== undefined) return describeStarter(project, progress);
  progress.installed ??= await install(project);
  writeState(path, progress);
  // The user has worked on it since a set-up that failed, and deploying the starter now would undo that.
  if (!(await isUntouched(project, progress.installed))) return describeStarter(project, progress);

  report("Deploying the starter project and sending it a signed webhook…");
  await client.deployments.create({ projectId: project.projectId, ref: progress.installed.commitSha, enable: true });
  const firstRun = await sendSample(project, progress.installed.signature);
  progress.provenSettings = await webhookSettings(project);
  writeState(path, progress);
  return { firstRun, ...(await describeStarter(project, progress)) };
}

async function findOrCreateProject(client: Client): Promise<string> {
  const existing = (await listProjects(client)).findLast(({ name }) => name === PROJECT_NAME);
  return (existing ?? (await client.projects.create({ name: PROJECT_NAME }))).id;
}

async function install(project: OpenProject): Promise<Installed> {
  const { files } = scanFolder(STARTER_FOLDER);
  const upload = { root: STARTER_FOLDER, files, base: [], force: false, message: "Add the starter" };
  const { commitSha } = await uploadFolder(project, upload);
  const value = newWebhookSecret();
  const { updatedAt } = await project.client.secrets.set({ projectId: project.projectId, name: SECRET_NAME, value });
  const signature = createHmac("sha256", value).update(SAMPLE_BODY).digest("hex");
  return { commitSha, secretUpdatedAt: updatedAt, signature };
}

async function isUntouched(project: OpenProject, installed: Installed): Promise<boolean> {
  const { commitSha } = await project.client.files.list({ projectId: project.projectId, limit: 1 });
  return commitSha === installed.commitSha && (await secretUpdatedAt(project)) === installed.secretUpdatedAt;
}

async function sendSample(project: OpenProject, signature: string): Promise<RunView> {
  const url = await webhookUrl(project);
  if (url === undefined) throw new Error(`It has no webhook named ${WEBHOOK_NAME}.`);
  const response = await fetch(url, { method: "POST", headers: sampleHeaders(signature), body: SAMPLE_BODY });
  if (!response.ok) throw new Error(`Its webhook answered ${response.status}: ${await response.text()}`);
  const [runId] = z.object({ runIds: z.tuple([z.string()], z.string()) }).parse(await response.json()).runIds;
  const run = await project.client.runs.get({ projectId: project.projectId, runId, waitMs: SINGLE_WAIT_MS });
  if (!hasEnded(run.status)) throw new Error(`Its run ${runId} is still ${run.status}.`);
  if (run.error) throw new Error(`Its run ${runId} ended as ${run.status}. ${formatRunError(run.error)}`);
  return run;
}

function sampleHeaders(signature: string): [string, string][] {
  return [
    ["content-type", "application/json"],
    [SIGNATURE_HEADER, signature],
  ];
}

async function describeStarter(project: OpenProject, { installed, provenSettings }: Progress): Promise<Starter> {
  const [{ mcpUrl }, url, settings, updatedAt] = await Promise.all([
    project.client.projects.get({ projectId: project.projectId }),
    webhookUrl(project),
    webhookSettings(project),
    secretUpdatedAt(project),
  ]);
  if (!url || !installed || settings !== provenSettings || updatedAt !== installed.secretUpdatedAt) {
    return { mcpUrl, webhookUrl: url };
  }
  const headers = sampleHeaders(installed.signature).map(([name, value]) => `-H '${name}: ${value}'`);
  return { mcpUrl, webhookUrl: url, curl: `curl ${url} ${headers.join(" ")} -d '${SAMPLE_BODY}'` };
}

async function secretUpdatedAt({ client, projectId }: OpenProject): Promise<string | undefined> {
  const secrets = await Array.fromAsync(paginate(client.secrets.list, { projectId }));
  return secrets.find(({ name }) => name === SECRET_NAME)?.updatedAt;
}

async function webhookUrl(project: OpenProject): Promise<string | undefined> {
  return (await listWebhooks(project)).find(({ name }) => name === WEBHOOK_NAME)?.url;
}

async function webhookSettings(project: OpenProject): Promise<string> {
  return JSON.stringify((await webhookBindings(project)).filter(({ config }) => config.name === WEBHOOK_NAME));
}
