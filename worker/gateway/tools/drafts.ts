import { z } from "zod";
import { accessOf, excessOf } from "../../../core/access/access.ts";
import { Declaration } from "../../../core/access/role.ts";
import { CHECKPOINT_TOOLS } from "../../../core/agents/tools.ts";
import { refuse } from "../../../core/errors.ts";
import type { OutputOf } from "../../../core/operations/index.ts";
import { sessionDrafts } from "../../../core/operations/session-drafts.ts";
import { invoke } from "../../operations/invoke.ts";
import { bounded } from "../../tools/answers.ts";
import { permit } from "./ask.ts";
import { defineTool } from "./define.ts";
import { describeInput, reportOf, Start } from "./runs.ts";
import { describeAccess } from "./terms.ts";
import type { ToolCall } from "./tool.ts";

type Draft = OutputOf<typeof sessionDrafts.build>;

export function buildDraft({ operations, admission: { sessionId } }: ToolCall, expectedSha?: string): Promise<Draft> {
  return invoke(sessionDrafts.build, operations, () => ({ sessionId, expectedSha }));
}

export function workflowOf({ workflows }: Draft, name: string): Draft["workflows"][number] {
  return (
    workflows.find((one) => one.name === name) ??
    refuse("not_found", `Your workspace has no workflow ${JSON.stringify(name)}.`)
  );
}

export const checkDraft = defineTool({
  name: CHECKPOINT_TOOLS.check,
  description:
    "Type-checks and builds the workflows in your workspace as a deploy would, and makes nothing live. Gives each problem's file and line, or else the workflows.",
  isReadOnly: false,
  isIdempotent: true,
  input: z.strictObject({}),
  async run(_, call) {
    const { commitSha, workflows } = await buildDraft(call);
    return bounded({
      commitSha,
      workflows: workflows.map(({ name, triggers, inputSchema }) => ({ name, triggers, inputSchema })),
    });
  },
});

/** Its code is not held to the agent's list or policies, so a person must see it reach past them. */
function exceedsDefinition({ admission: { agent }, principal }: ToolCall, declared: Declaration[]): boolean {
  const { connections, toolPolicies } = agent;
  const { grants } = principal.caller;
  const wanted = accessOf(
    declared.map((one) => ({ connections: one.connections })),
    grants,
  );
  return excessOf(wanted, accessOf([{ connections, toolPolicies }], grants)) !== undefined;
}

/** Gives the checkpoint that may run. */
async function permitEffects(call: ToolCall, workflowName: string, input: unknown): Promise<string> {
  const draft = await buildDraft(call);
  workflowOf(draft, workflowName);
  const declared = draft.workflows.map(({ enabling }) => Declaration.parse(enabling));
  const text = [
    `Test the unpublished workflow ${JSON.stringify(workflowName)} of checkpoint ${draft.commitSha}. It has no secrets, and its effects are real.`,
    "It and its children can reach the internet, and can use what they declare:",
    ...draft.workflows.map(({ name, enabling }) => `- ${JSON.stringify(name)}: ${describeAccess(enabling)}`),
    `It starts ${describeInput(input)}`,
  ];
  await permit(call, text.join("\n"), [{ need: "program:write", declared }], exceedsDefinition(call, declared));
  return draft.commitSha;
}

export const testWorkflow = defineTool({
  name: CHECKPOINT_TOOLS.test,
  description:
    "Builds your workspace and test-runs one of its workflows, giving its result or error and its log. It gets no secrets. By default it can read documents, and has no internet, connections or writes. withEffects gives it those, and a person may have to approve that.",
  isReadOnly: false,
  isIdempotent: true,
  input: Start.extend({ withEffects: z.boolean().default(false) }),
  async run({ waitSeconds, ...test }, call) {
    const { admission, idempotencyKey } = call;
    const expectedSha = test.withEffects ? await permitEffects(call, test.workflowName, test.input) : undefined;
    const start = { ...test, sessionId: admission.sessionId, expectedSha, idempotencyKey, waitMs: waitSeconds * 1000 };
    return reportOf(await invoke(sessionDrafts.start, call.operations, () => start), call);
  },
});
