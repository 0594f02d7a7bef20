// How soon a model's words reach those who follow its session, and how fast a long session opens.
import assert from "node:assert/strict";
import { once } from "node:events";
import { get as request } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { startModel } from "../test/support/model.ts";
import { eventsOf } from "../test/support/model-dialects.ts";
import { startService } from "../test/support/service.ts";
import { agentFile, newSession, obeying } from "../test/support/sessions.ts";
import { get, measure, percentile, post, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

const FOLLOWERS = 100;
const CHUNKS = 200;
const CHUNK_GAP_MS = 50;
const LONG_EVENTS = 100_000;

type Follow = (url: string, headers: Record<string, string>, take: (text: string) => void) => Promise<() => void>;

const WAYS: Record<string, Follow> = {
  "server-sent events": async (url, headers, take) => {
    const asked = request(url, { headers, agent: false });
    const [response] = await once(asked, "response");
    createInterface(response)
      .on("line", take)
      .on("error", () => {});
    return () => asked.destroy();
  },
  WebSocket: async (url, headers, take) => {
    const socket = new WebSocket(url.replace("http", "ws"), { headers });
    await once(
      socket.on("message", (data) => take(String(data))),
      "open",
    );
    return () => socket.close();
  },
};

async function sessionOn({ client, projectId }: BenchProject, name: string): ReturnType<typeof newSession> {
  const files = { [`.work/agents/${name}.json`]: agentFile(`${name}/model`) };
  await client.commits.create({ projectId, message: "Add an agent", files });
  return newSession(client, projectId, name);
}

export async function sessions(project: BenchProject, { url, token }: BenchStack): Promise<void> {
  const sentAtMs: number[] = [];
  const model = await startService(async ({ body }, response) => {
    sentAtMs.length = 0;
    response.writeHead(200, { "content-type": "text/event-stream" });
    const said = { text: Array.from({ length: CHUNKS }, (_, index) => `<${index}>`) };
    for (const { text, isContent } of eventsOf("messages", JSON.parse(body), said)) {
      if (isContent) await sleep(CHUNK_GAP_MS).then(() => sentAtMs.push(performance.now()));
      response.write(text);
    }
    response.end();
  });
  await project.client.modelProviders.set({ name: "paced", api: "anthropic", baseUrl: model.url, apiKey: "none" });
  const session = await sessionOn(project, "paced");
  await session.say("Warm up");
  for (const [way, follow] of Object.entries(WAYS)) {
    const { id, sequence } = await session.get();
    const events = `${url}/api/projects/${project.projectId}/sessions/${id}/events?after=${sequence}`;
    const delaysMs: number[] = [];
    const take = (text: string): void => {
      for (const [, index] of text.matchAll(/<(\d+)>/g))
        delaysMs.push(performance.now() - Number(sentAtMs[Number(index)]));
    };
    const headers = { authorization: `Bearer ${token}` };
    const leaves = await Promise.all(Array.from({ length: FOLLOWERS }, () => follow(events, headers, take)));
    await session.say("Speak");
    for (let tries = 0; delaysMs.length < FOLLOWERS * CHUNKS && tries < 300; tries++) await sleep(100);
    for (const leave of leaves) leave();
    assert.equal(delaysMs.length, FOLLOWERS * CHUNKS);
    for (const share of [50, 99])
      report(`A chunk to ${FOLLOWERS} followers, ${way}, p${share}`, percentile(delaysMs, share / 100), "ms");
  }
  model.stop();
}

/** Behind a turn that waits, messages are queued and canceled, which makes turns and items with no model. */
export async function longSession(project: BenchProject, stack: BenchStack): Promise<void> {
  const model = await startModel(obeying);
  await model.addTo(project.client, "long");
  const session = await sessionOn(project, "long");
  let { sequence } = await session.say('ask_user {"question":"Go on?"}');
  const url = `${stack.url}/api/projects/${project.projectId}/sessions/${session.at.sessionId}`;
  const headers = { authorization: `Bearer ${stack.token}` };
  const command = async (fields: object): Promise<{ turnId: string; sequence: number }> =>
    JSON.parse(await post(`${url}/commands`, JSON.stringify(fields), headers));
  await measure({ count: Math.ceil(LONG_EVENTS / 3), inFlight: 16, maxMs: Infinity }, async (index) => {
    const { turnId } = await command({ commandId: `send ${index}`, type: "send", text: "word ".repeat(100) });
    sequence = Math.max(sequence, (await command({ commandId: `stop ${index}`, type: "interrupt", turnId })).sequence);
  });
  await session.command({ type: "interrupt" });
  await session.rested();
  model.stop();
  assert(sequence >= LONG_EVENTS);

  const open = async (): Promise<void> => assert(JSON.parse(await get(url, headers)).sequence >= sequence);
  await stack.stop();
  await stack.start();
  // So that the first request of an isolate is not what is timed.
  await project.client.sessions.list({ projectId: project.projectId });
  report("Opening a session of 100,000 events after a restart", (await measure({ count: 1 }, open)).p50Ms, "ms");
  report("The same while it is in memory, p50", (await measure({ count: 50 }, open)).p50Ms, "ms");
}
