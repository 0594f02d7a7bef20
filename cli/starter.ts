// The starter project that a server's first start creates. Each step can be repeated, and its outcome is saved in
// the data folder, so a start that was killed midway is finished by the next one.
import { createHmac } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import { hasEnded, type RunView } from "../core/operations/runs.ts";
import { type Client, paginate } from "../sdk/client/index.ts";
import { scanFolder } from "./folder/scan.ts";
import { uploadFolder } from "./folder/upload.ts";
import { starterFolder } from "./paths.ts";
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
  /** The sample's signature, and when the secret that made it was set. The secret itself is not kept. */
  signed: z.object({ signature: z.string(), secretUpdatedAt: z.string() }).optional(),
  /** The webhook's settings, as JSON, when the sample's run completed. Absent until then. */
  provenSettings: z.string().optional(),
});
type Progress = z.infer<typeof Progress>;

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
  report("Deploying the starter project and sending it a signed webhook");
  const firstRun = await setUp(project, progress, () => writeState(path, progress));
  return { firstRun, ...(await describeStarter(project, progress)) };
}

async function findOrCreateProject(client: Client): Promise<string> {
  const existing = (await listProjects(client)).findLast(({ name }) => name === PROJECT_NAME);
  return (existing ?? (await client.projects.create({ name: PROJECT_NAME }))).id;
}

async function setUp(project: OpenProject, progress: Progress, save: () => void): Promise<RunView> {
  const { client, projectId } = project;
  if (!progress.signed) {
    const value = newWebhookSecret();
    const { updatedAt } = await client.secrets.set({ projectId, name: SECRET_NAME, value });
    const signature = createHmac("sha256", value).update(SAMPLE_BODY).digest("hex");
    progress.signed = { signature, secretUpdatedAt: updatedAt };
    save();
  }
  // With no base and no force, this stops short of replacing what the user has committed since an earlier try.
  const root = starterFolder();
  const { commitSha } = await uploadFolder(project, {
    root,
    files: scanFolder(root).files,
    base: [],
    force: false,
    message: "Add the starter",
    saveBase: () => {},
  });
  await client.deployments.create({ projectId, ref: commitSha, enable: true });
  const run = await sendSample(project, progress.signed.signature);
  progress.provenSettings = await webhookSettings(project);
  save();
  return run;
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

async function describeStarter(project: OpenProject, { signed, provenSettings }: Progress): Promise<Starter> {
  const { client, projectId } = project;
  const [{ mcpUrl }, url, settings, secrets] = await Promise.all([
    client.projects.get({ projectId }),
    webhookUrl(project),
    webhookSettings(project),
    Array.fromAsync(paginate(client.secrets.list, { projectId })),
  ]);
  const secretUpdatedAt = secrets.find(({ name }) => name === SECRET_NAME)?.updatedAt;
  if (!url || !signed || settings !== provenSettings || secretUpdatedAt !== signed.secretUpdatedAt) {
    return { mcpUrl, webhookUrl: url };
  }
  const headers = sampleHeaders(signed.signature).map(([name, value]) => `-H '${name}: ${value}'`);
  return { mcpUrl, webhookUrl: url, curl: `curl ${url} ${headers.join(" ")} -d '${SAMPLE_BODY}'` };
}

async function webhookUrl(project: OpenProject): Promise<string | undefined> {
  return (await listWebhooks(project)).find(({ name }) => name === WEBHOOK_NAME)?.url;
}

async function webhookSettings(project: OpenProject): Promise<string> {
  return JSON.stringify((await webhookBindings(project)).filter(({ config }) => config.name === WEBHOOK_NAME));
}
