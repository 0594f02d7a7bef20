import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import type { Agent } from "../../../core/agents/definition.ts";
import type { Item } from "../../../core/sessions/items.ts";
import { startModel } from "../../../test/support/model.ts";
import type { TurnHost } from "../harness.ts";
import { openAcp, START_MAX_MS } from "./agent.ts";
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

test("a program that hangs at its start is given up", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const opening = open(["bash", "-c", "echo Please log in; touch begun; sleep 100"]);
  await vi.waitUntil(() => existsSync(join(folder, "begun")), 20_000);
  vi.advanceTimersByTime(START_MAX_MS);
  await expect(opening).rejects.toThrow(/within 60 seconds.*Please log in/s);
});

test("a read-only agent's edit is refused", async () => {
  const model = await startModel(() => "write refused.txt");
  const harness = await open(
    ["node", join(process.cwd(), "test/support/tiny-acp.mjs")],
    { isReadOnly: true },
    model.url,
  );
  const items: Item[] = [];
  const host = {
    signal: new AbortController().signal,
    item: (item: Item) => void items.push(item),
    save: async () => {},
  };
  await harness.turn({ text: "Write", attachments: [] }, host as TurnHost);
  await harness.close();
  model.stop();
  expect(items.at(-1)).toMatchObject({ type: "file_change", status: "failed" });
  expect(existsSync(join(folder, "refused.txt"))).toBe(false);
});
