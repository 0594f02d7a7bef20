// What the gateway adds to a model's first token, against a provider on loopback that answers at once.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { holdAttempt } from "../test/support/grants.ts";
import { startModel } from "../test/support/model.ts";
import { measure, percentile, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

const CALL_COUNT = 1000;
const LOAD_CALL_COUNT = 2000;

const agent = new Agent({ keepAlive: true, timeout: 4000 });

const bodyOf = (kib: number): string =>
  JSON.stringify({
    model: "priced",
    stream: true,
    messages: Array.from({ length: kib }, () => ({ role: "user", content: "A line of text.\n".repeat(60) })),
  });

/** Reads the answer to its end. */
async function firstTokenMs(url: string, key: string, body: string): Promise<number> {
  const beganMs = performance.now();
  const sent = request(url, { method: "POST", agent, headers: { "x-api-key": key } }).end(body);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  let [text, tookMs] = ["", 0];
  for await (const chunk of response) {
    text += chunk;
    if (tookMs === 0 && text.includes("First")) tookMs = performance.now() - beganMs;
  }
  assert.ok(tookMs > 0 && text.includes("message_stop"), text);
  return tookMs;
}

export async function models(project: BenchProject, { url, dataDir }: BenchStack): Promise<void> {
  const { client, projectId } = project;
  // As a real model's, its last token comes later than its first.
  const model = await startModel(() => ({ text: ["First", " last"], hold: new Promise((go) => setTimeout(go, 3)) }));
  await model.addTo(client, "gateway");
  await client.modelPrices.set({ provider: "gateway", model: "priced", inputPerMtok: 1, outputPerMtok: 2 });
  const definition = { version: 1, name: "Gateway", kind: "builtin", model: "gateway/priced", budgetUsd: 100 };
  const files = { ".work/agents/gateway.json": JSON.stringify(definition) };
  await client.commits.create({ projectId, message: "Add an agent", files });
  const { grant, sessionId, end } = await holdAttempt(project, { dataDir, model, agent: "gateway" });
  const through = (body: string): Promise<number> =>
    firstTokenMs(`${url}/gateway/models/gateway/v1/messages`, grant, body);

  let made = 0;
  for (const kib of [4, 400]) {
    const body = bodyOf(kib);
    const [direct, gated]: [number[], number[]] = [[], []];
    await measure({ count: CALL_COUNT }, async () => {
      direct.push(await firstTokenMs(`${model.url}/v1/messages`, "key", body));
      gated.push(await through(body));
      model.requests.length = 0;
    });
    made += gated.length;
    report(`First token straight from a model, ${kib} KiB asked, p50`, percentile(direct, 0.5), "ms");
    for (const share of [0.5, 0.99])
      report(
        `The gateway adds, ${kib} KiB asked, p${share * 100}`,
        percentile(gated, share) - percentile(direct, share),
        "ms",
      );
  }
  const body = bodyOf(4);
  const load = await measure({ count: LOAD_CALL_COUNT, inFlight: 32 }, () => through(body).then(() => made++));
  report("Metered model calls, 32 in flight", load.perSecond, "/s");
  assert.equal((await client.sessions.get({ projectId, sessionId })).usage.inputTokens, made * 10);
  await end();
  model.stop();
}
