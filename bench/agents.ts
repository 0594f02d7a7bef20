// How long a message takes to reach the model, and what a tool's call costs, with a provider that answers at once.
import assert from "node:assert/strict";
import { BUILTIN_TOOLS, newAgent, type TestAgent, type TestSession } from "../test/support/conversation.ts";
import { measure, percentile, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

/** Gives the warm session. */
async function timesToModel(agent: TestAgent, kind: string, newCount: number): Promise<TestSession> {
  let askedAtMs = 0;
  agent.model.script = () => {
    askedAtMs = performance.now();
    return "Done.";
  };
  async function timeToModel(label: string, count: number, open: () => Promise<TestSession>): Promise<void> {
    const samples: number[] = [];
    await measure({ count }, async () => {
      const beganMs = performance.now();
      assert.equal((await (await open()).say("Hello")).status, "completed");
      samples.push(askedAtMs - beganMs);
    });
    report(`${label}, ${kind}, p50`, percentile(samples, 0.5), "ms");
  }
  await timeToModel("From creating a session to its model's first call", newCount, agent.open);
  const session = await agent.open();
  await timeToModel("From a warm session's message to its model", 50, async () => session);
  return session;
}

export async function agents(_project: BenchProject, { url, token }: BenchStack): Promise<void> {
  const agent = await newAgent({ url, token }, "anthropic", { kind: "builtin" });
  const session = await timesToModel(agent, "built-in", 7);

  const calls = Array.from({ length: 20 }, (_, index) => BUILTIN_TOOLS.shell(`echo ${index} > count.txt`));
  agent.script(...calls);
  const turn = await measure({ count: 1 }, async () => assert.equal((await session.say("Count")).status, "completed"));
  assert.equal(String(await session.read("count.txt")), "19\n");
  report("A model's call and a command that changes a file, saved", turn.p50Ms / calls.length, "ms");
  await agent.stop();
}

export async function claudeCode(_project: BenchProject, { url, token }: BenchStack): Promise<void> {
  const agent = await newAgent({ url, token }, "anthropic", { kind: "claude-code" });
  await timesToModel(agent, "Claude Code", 3);
  await agent.stop();
}
