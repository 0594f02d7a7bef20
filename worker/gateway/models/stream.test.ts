import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { Tokens } from "../../../core/models/price.ts";
import { DIALECTS, type Dialect } from "./dialects.ts";
import { KeyGuard } from "./key-guard.ts";
import type { Meter } from "./meter.ts";
import { HELD_MAX_BYTES, relayEvents } from "./stream.ts";

const KEY = "sk-ant-api03-Zq8vX2mN5bT1cR7yL4wK9dH6fJ3gS0pA";

const frames = (...events: unknown[]) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const piece = (text: string) => ({ type: "content_block_delta", delta: { text } });
const STOP = { type: "message_stop" };

function cutAt<Whole extends string | Uint8Array>(whole: Whole, cuts: number[]) {
  const ends = [...cuts.map((cut) => cut % whole.length).sort((a, b) => a - b), whole.length];
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end) as Whole);
}

function begin(source: ReadableStream<Uint8Array>, { endpoint = "messages", key = KEY } = {}) {
  const counted: { tokens?: Tokens; isComplete?: boolean } = {};
  const meter = {
    count: (after: (before?: Tokens) => Tokens | undefined) => {
      counted.tokens = after(counted.tokens) ?? counted.tokens;
    },
    hear: () => {},
    settle: async (ending: string) => {
      counted.isComplete ??= ending === "complete";
    },
  } as unknown as Meter;
  const relay = { provider: "mock", dialect: DIALECTS.get(endpoint) as Dialect, guard: new KeyGuard(key), meter };
  let work: Promise<unknown> | undefined;
  const body = relayEvents(source, relay, (given) => (work = given));
  return { body, counted, work };
}

async function relay(
  sent: string,
  { cuts = [] as number[], ...options }: { cuts?: number[]; endpoint?: string; key?: string } = {},
) {
  const source = new ReadableStream<Uint8Array>({
    start(controller) {
      for (const chunk of cutAt(new TextEncoder().encode(sent), cuts)) controller.enqueue(chunk);
      controller.close();
    },
  });
  const { body, counted } = begin(source, options);
  const text = await new Response(body).text();
  const said = [...text.matchAll(/^data: (\{.*)/gm)].map(([, data]) => JSON.parse(String(data)).delta?.text ?? "");
  return { text, said: said.join(""), ...counted };
}

test("events pass unchanged and count the same, wherever the network cuts them", async () => {
  const usage = { input_tokens: 7, output_tokens: 1, cache_creation_input_tokens: 30 };
  const sent = frames(
    { type: "message_start", message: { usage: { ...usage, cache_creation: { ephemeral_1h_input_tokens: 20 } } } },
    piece("naïve 🙂 sk-ant-api03-"),
    piece("YOUR-KEY"),
    { type: "message_delta", usage: { ...usage, output_tokens: 4 } },
    { type: "message_delta", usage: { output_tokens: 9, input_tokens: null } },
    STOP,
  );
  const tokens = { input: 7, output: 9, cacheRead: 0, cacheWrite: 10, cacheWrite1h: 20 };
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat()), async (cuts) => {
      expect(await relay(sent, { cuts })).toMatchObject({ text: sent, tokens, isComplete: true });
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("a key that is said in pieces of any size never shows past its head", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(), { maxLength: 60, size: "max" }), async (cuts) => {
      const { said } = await relay(frames(...cutAt(`one ${KEY} two ${KEY}${KEY}.`, cuts).map(piece), STOP));
      expect(said).toMatch(/^one \S{0,19}\[secret credential\] two (\S{0,19}\[secret credential\]){2}\.$/);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a key is masked under JSON's escapes and in an event's name, and a placeholder is left alone", async () => {
  const escaped = frames(piece(KEY)).replace("Zq8", "\\u005aq8");
  const { text, said } = await relay(`event: ${KEY}\n${escaped}: ${KEY}\nid: ${KEY}\ndata: ${KEY}\n\n${frames(STOP)}`);
  expect(said).toBe("[secret credential]");
  expect(text).not.toContain(KEY.slice(-10));
  expect((await relay(frames(piece("run ollama"), STOP), { key: "ollama" })).said).toBe("run ollama");
});

test("a compaction's tokens count, which the top of the usage leaves out", async () => {
  const iterations = [
    { type: "compaction", input_tokens: 1000, output_tokens: 100 },
    { type: "message", input_tokens: 20, output_tokens: 3 },
  ];
  const usage = { input_tokens: 20, output_tokens: 3, cache_read_input_tokens: 5, iterations };
  expect((await relay(frames({ type: "message_delta", usage }, STOP))).tokens).toMatchObject({
    input: 1020,
    output: 103,
    cacheRead: 5,
  });
});

test("a Chat stream needs no [DONE], and a provider's own error is the only one", async () => {
  const whole = frames({ choices: [{ finish_reason: "stop" }] }, { usage: { prompt_tokens: 2, completion_tokens: 1 } });
  expect(await relay(whole, { endpoint: "chat/completions" })).toMatchObject({ text: whole, isComplete: true });
  const failed = frames(piece("a"), { type: "error", error: { type: "overloaded_error" } });
  expect(await relay(failed)).toMatchObject({ text: failed, isComplete: false });
});

test("an event without end is given up at the limit", async () => {
  const { text, isComplete } = await relay(`data: ${"a".repeat(HELD_MAX_BYTES + 1)}`);
  expect(text).toContain("broke off");
  expect(isComplete).toBe(false);
});

test("a harness that leaves just before the usage is still charged", async () => {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const { body, counted, work } = begin(readable, { endpoint: "responses" });
  await body.cancel();
  const last = { type: "response.completed", response: { usage: { input_tokens: 8, output_tokens: 2 } } };
  await new Blob([frames(last)]).stream().pipeTo(writable);
  await work;
  expect(counted).toMatchObject({ tokens: { input: 8, output: 2 }, isComplete: true });
});
