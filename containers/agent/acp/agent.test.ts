import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import type { Agent } from "../../../core/agents/definition.ts";
import type { Item } from "../../../core/sessions/items.ts";
import { startModel } from "../../../test/support/model.ts";
import type { TurnHost } from "../harness.ts";
import { openAcp, SILENCE_MAX_MINUTES, START_MAX_MS } from "./agent.ts";
import { custom } from "./profiles/custom.ts";

const folder = mkdtempSync(join(tmpdir(), "acp-"));
afterEach(() => void vi.useRealTimers());
afterAll(() => rmSync(folder, { recursive: true }));

function open(command: string[], more: Partial<Agent> = {}, modelUrl = "") {
  const agent = { model: "mock/model", api: "anthropic", instructions: "", acp: { command }, ...more } as Agent;
  const setting = { agent, workspace: folder, home: folder, stateFolder: folder, gatewayUrl: "", gatewayKey: "key" };
  return openAcp(setting, (given) => custom({ ...given, modelUrl }));
}

test.each([
  [["no-such-program"], /could not start: It ended with exit code 127.*no-such-program: not found/s],
  [["echo", "Usage: echo"], /could not start: It ended with exit code 0.*Usage: echo/s],
  [["bash", "-c", "head -c 40000000 /dev/zero; sleep 100"], /could not start: .*(limit|ended)/],
  [["bash", "-c", `read; echo '{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":9}}'; read`], /version 9 of ACP/],
])("%j is no ACP program, and the error says why", async (command, error) => {
  await expect(open(command)).rejects.toThrow(error);
});

test("a program that hangs at its start is given up, with what it printed", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const opening = open(["bash", "-c", "echo Please log in; touch begun; sleep 100"]);
  while (vi.getTimerCount() === 0) await setImmediate();
  // It holds the event loop, so that the limit comes after the words are written and before they are read.
  execFileSync("bash", ["-c", "until [ -e begun ]; do sleep 0.01; done"], { cwd: folder });
  vi.advanceTimersByTime(START_MAX_MS);
  await expect(opening).rejects.toThrow(/within 60 seconds.*Please log in/s);
});

async function startTurn(order: string, more: Partial<Agent> = {}) {
  const model = await startModel(() => order);
  const harness = await open(["node", join(process.cwd(), "test/support/tiny-acp.mjs")], more, model.url);
  onTestFinished(() => harness.close().finally(model.stop));
  const items: Item[] = [];
  const first = Promise.withResolvers<void>();
  const item = (item: Item) => {
    items.push(item);
    first.resolve();
  };
  const host = { signal: new AbortController().signal, item, save: async () => {} };
  const turn = harness.turn({ text: "Go", attachments: [] }, host as TurnHost);
  await first.promise;
  return { harness, items, turn };
}

test.each([
  ["hang", SILENCE_MAX_MINUTES.outsideTools],
  ["hang build", SILENCE_MAX_MINUTES.inTool],
])("a program that is told to %s is ended after %i silent minutes", async (order, minutes) => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const { harness, turn } = await startTurn(order);
  vi.advanceTimersByTime(minutes * 60_000 - 1);
  expect(harness.isGone).toBe(false);
  vi.advanceTimersByTime(1);
  await expect(turn).rejects.toThrow(`silent for ${minutes} minutes`);
});

test("a read-only agent's edit is refused", async () => {
  const { items, turn } = await startTurn("write refused.txt", { isReadOnly: true });
  await turn;
  expect(items.at(-1)).toMatchObject({ type: "file_change", status: "failed" });
  expect(existsSync(join(folder, "refused.txt"))).toBe(false);
});
