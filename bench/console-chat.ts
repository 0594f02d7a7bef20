// A chat of 10,000 items, from a model that thinks and speaks by turns, so that no two items fold into one row.
import assert from "node:assert/strict";
import { startService } from "../test/support/service.ts";
import { agentFile, newSession } from "../test/support/sessions.ts";
import type { BenchProject } from "./project.ts";

const ITEMS_COUNT = 10_000;
const BLOCKS_COUNT = 199;

const ANSWERS = [
  "The order is **paid**, and its parcel has [a label](https://post.example/labels).",
  "Three things are left:\n\n- Check `stock.csv`\n- Ask the carrier\n- Write to the customer",
  'Here is the change:\n\n```ts\nconst total = lines.reduce((sum, line) => sum + line.price, 0);\nreturn { total, currency: "EUR" };\n```',
  "| Order | Total |\n| --- | --- |\n| 1041 | $18.50 |\n| 1042 | $240.00 |",
];

function* eventsOfReply(): Generator<{ type: string; [field: string]: unknown }> {
  const usage = { input_tokens: 10, output_tokens: 5 };
  yield { type: "message_start", message: { id: "msg_1", type: "message", role: "assistant", model: "model", usage } };
  for (let index = 0; index < BLOCKS_COUNT; index++) {
    const [type, words] =
      index % 2 === 1 ? ["thinking", "What next?"] : ["text", ANSWERS[(index / 2) % ANSWERS.length]];
    yield { type: "content_block_start", index, content_block: { type, [type]: "" } };
    yield { type: "content_block_delta", index, delta: { type: `${type}_delta`, [type]: words } };
    yield { type: "content_block_stop", index };
  }
  yield { type: "message_delta", delta: { stop_reason: "end_turn" }, usage };
  yield { type: "message_stop" };
}

/** Gives its id. */
export async function newLongChat({ client, projectId }: BenchProject): Promise<string> {
  const model = await startService((_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end([...eventsOfReply()].map((one) => `event: ${one.type}\ndata: ${JSON.stringify(one)}\n\n`).join(""));
  });
  await client.modelProviders.set({ name: "wordy", api: "anthropic", baseUrl: model.url, apiKey: "none" });
  const files = { ".work/agents/wordy.json": agentFile("wordy/model") };
  await client.commits.create({ projectId, message: "Add an agent", files });
  const session = await newSession(client, projectId, "wordy");
  for (let state = await session.get(); state.itemCount < ITEMS_COUNT; ) {
    state = await session.say(state.itemCount === 0 ? "The first message" : "Go on");
    assert.equal(state.turns.at(-1)?.status, "completed", state.turns.at(-1)?.error?.message);
  }
  model.stop();
  return session.at.sessionId;
}
