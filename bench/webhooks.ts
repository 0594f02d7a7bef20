// A signed webhook's durable acknowledgment, beside a bare Worker that writes one row to an object. Each delivery to
// Foldwork also starts a run, which is executed and goes to history on the same cores while the next ones come.
import assert from "node:assert/strict";
import { createHmac, randomUUID } from "node:crypto";
import { join } from "node:path";
import { compare } from "./access.ts";
import { startBareWorker } from "./bare-worker.ts";
import { measure, post, report, type Timing } from "./measure.ts";
import { type BenchProject, rowsOf, WEBHOOK_SECRET } from "./project.ts";
import type { BenchStack } from "./stack.ts";

const BINDINGS = 200;

function senderTo(url: string, event: object): () => Promise<void> {
  const body = JSON.stringify(event);
  const signature = `sha256=${createHmac("sha256", WEBHOOK_SECRET).update(body).digest("hex")}`;
  return async () => {
    const headers = {
      "content-type": "application/json",
      "x-hub-signature-256": signature,
      "x-github-event": "push",
      "x-github-delivery": randomUUID(),
    };
    assert.equal(JSON.parse(await post(url, body, headers)).runIds.length, 1);
  };
}

async function timingOf(send: () => Promise<void>, settle: () => Promise<void>): Promise<Timing> {
  await measure({ count: 1000, inFlight: 8 }, send);
  await settle();
  const alone = await measure({ count: 1000 }, send);
  const { perSecond } = await measure({ count: 3000, inFlight: 32 }, send);
  await settle();
  return { ...alone, perSecond };
}

async function besideBare({ client, projectId }: BenchProject, { dataDir }: BenchStack): Promise<void> {
  const [webhook] = (await client.webhooks.list({ projectId })).items;
  assert(webhook);
  await using bare = await startBareWorker("bench/bare-webhook.worker.ts", {
    durableObjects: { INBOX: { className: "Inbox", useSQLite: true } },
    resourcePersistencePath: join(dataDir, "bare"),
  });
  // Runs that are left over would slow whatever is timed next.
  const settle = async (): Promise<void> => {
    const [newest] = (await client.runs.list({ projectId, limit: 1 })).items;
    if (newest) await client.runs.get({ projectId, runId: newest.id, waitMs: 120_000 });
    await client.runs.list({ projectId, limit: 1 });
  };
  for (const kib of [1, 20]) {
    const theirs = await timingOf(senderTo(bare.url, rowsOf(kib)), settle);
    const ours = await timingOf(senderTo(webhook.url, rowsOf(kib)), settle);
    report(`Bare Worker that writes a row of ${kib} KiB, p50`, theirs.p50Ms, "ms");
    report(`Signed webhook of ${kib} KiB acknowledged, p50`, ours.p50Ms, "ms");
    report("  as a multiple of the bare Worker's", ours.p50Ms / theirs.p50Ms, "×");
    report(`Bare Worker with ${kib} KiB, 32 in flight`, theirs.perSecond, "/s");
    report(`Signed webhooks of ${kib} KiB, 32 in flight`, ours.perSecond, "/s");
    report("  as a multiple of the bare Worker's", ours.perSecond / theirs.perSecond, "×");
  }
}

function boundTo(webhook: string, workflow: string, where?: object): string {
  const config = { name: webhook, verify: { scheme: "github", secret: "HOOK" }, where };
  return `export const ${workflow} = defineWorkflow(({ defineBoundary }) => ({
    triggers: [trigger("webhook", ${JSON.stringify(config)})],
    steps: [defineBoundary({ run: ({ input }: BoundaryContext<WebhookInput>) => input.payload.body.rows.length })],
  }));`;
}

/** Each filter is read to its last condition, which one of them meets. */
async function filters({ client }: BenchProject): Promise<void> {
  const { id: projectId } = await client.projects.create({ name: "filters" });
  const whereOf = (index: number): object => ({
    payload: {
      headers: { "X-GitHub-Event": ["push", "release"] },
      body: { ref: { $prefix: "refs/heads/" }, deleted: { $not: true }, repository: { name: `repository ${index}` } },
    },
  });
  const source = [
    'import { type BoundaryContext, defineWorkflow, trigger, type WebhookInput } from "foldwork/workflow";',
    boundTo("alone", "alone"),
    ...Array.from({ length: BINDINGS }, (_, index) => boundTo("shared", `bound${index}`, whereOf(index))),
  ].join("\n");
  await client.secrets.set({ projectId, name: "HOOK", value: WEBHOOK_SECRET });
  await client.commits.create({ projectId, message: "Bind", files: { ".work/workflows/all.ts": source } });
  await client.deployments.create({ projectId, enable: true });
  const [alone, shared] = (await client.webhooks.list({ projectId })).items;
  assert(alone && shared?.workflows.length === BINDINGS);
  const event = { ref: "refs/heads/main", repository: { name: "repository 7" }, ...rowsOf(1) };
  const [oneMs = 0, manyMs = 0] = await compare(100, {
    "Webhook with one binding and no filter": senderTo(alone.url, event),
    [`Webhook with ${BINDINGS} filtered bindings`]: senderTo(shared.url, event),
  });
  report("Added by the filters", manyMs - oneMs, "ms");
}

export async function webhooks(project: BenchProject, stack: BenchStack): Promise<void> {
  await besideBare(project, stack);
  await filters(project);
}
