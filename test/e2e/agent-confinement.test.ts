import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BUILTIN_TOOLS, newAgent } from "../support/conversation.ts";
import { startStack } from "../support/stack.ts";

test.each([
  [[], { status: "failed", error: { message: expect.stringContaining("--unconfined") }, changedFiles: [] }],
  [["--unconfined"], { status: "completed", changedFiles: [{ path: "made.txt" }] }],
])("where bubblewrap fails, an agent runs only with --unconfined: %j", async (flags, turn) => {
  using bin = mkdtempDisposableSync(join(tmpdir(), "foldwork-bin-"));
  writeFileSync(join(bin.path, "bwrap"), "#!/bin/sh\nexit 1", { mode: 0o755 });
  const stack = await startStack({ PATH: `${bin.path}:${process.env.PATH}` }, flags);
  onTestFinished(stack.stop);
  const agent = await newAgent(stack, "anthropic", { kind: "builtin" });
  onTestFinished(agent.stop);
  agent.script(BUILTIN_TOOLS.shell("touch made.txt"));
  expect(await (await agent.open()).say("Make it")).toMatchObject(turn);
});
