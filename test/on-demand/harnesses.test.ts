// The rest of the contract's rows, which `npm run test:harnesses` runs.
import { beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { installProgram, machineProgramsFolder } from "../../cli/harnesses/install.ts";
import { agentContract } from "../support/agent-contract.ts";
import { newAgent } from "../support/conversation.ts";
import { COPILOT, COPILOT_ON_OPENAI, OPENCODE_ON_OPENAI } from "../support/harness-rows.ts";

const INSTALL_WAIT_MS = 15 * 60_000;

beforeAll(() => installProgram("copilot", machineProgramsFolder()), INSTALL_WAIT_MS);

describe.each([COPILOT, COPILOT_ON_OPENAI, OPENCODE_ON_OPENAI])("$kind on $api", agentContract);

test("a read-only Copilot is denied a command and an edit, and goes on", async () => {
  const agent = await newAgent(inject("stack"), "anthropic", { kind: "copilot" }, { "notes.md": "one\n" });
  onTestFinished(agent.stop);
  const parent = [{ name: "foldwork-start_subagent", input: { name: "reader", task: "Review", readOnly: true } }];
  const { shell, edit } = COPILOT.tools;
  const child = [shell("touch a"), edit("notes.md", "one", "two"), { name: "foldwork-list_runs", input: {} }].flat();
  agent.model.script = ({ body }) => {
    const call = (body.includes("Hand it over") ? parent : child).shift();
    return call ? { toolCalls: [call] } : "Done.";
  };
  const session = await agent.open();
  await session.say("Hand it over");
  const { sessions } = agent.project.client;
  const sessionId = String((await sessions.get(session.ids)).subagents[0]?.id);
  expect((await sessions.get({ ...session.ids, sessionId, waitMs: 60_000 })).items).toMatchObject([
    {},
    { type: "command", status: "failed" },
    { type: "file_change", status: "failed" },
    { type: "tool_call", status: "completed" },
    { type: "assistant_message", text: "Done." },
  ]);
});
