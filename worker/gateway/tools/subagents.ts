// The tools with which an agent starts subagents and deals with them. What each then holds is in sessions/ancestry.ts.
import { z } from "zod";
import { hasName } from "../../../core/access/access.ts";
import { RoleSlug } from "../../../core/access/role.ts";
import { Effort, ModelName } from "../../../core/agents/definition.ts";
import { CHECKPOINT_TOOLS } from "../../../core/agents/tools.ts";
import { type Answer, refuse, unwrap } from "../../../core/errors.ts";
import { EMPTY_TREE_ID } from "../../../core/git-objects.ts";
import { type Choice, DEPTH_MAX, type Delegation, findSubagent } from "../../../core/sessions/engine/parent.ts";
import { ITEM_TEXT_MAX_CHARACTERS } from "../../../core/sessions/items.ts";
import { checkResultSchema, JsonObject } from "../../../core/sessions/result-schema.ts";
import type { Subagent } from "../../../core/sessions/state.ts";
import type { Watched } from "../../../durable-objects/session/relatives.ts";
import { callBranch } from "../../../durable-objects/shared/session-branch.ts";
import { refuseUnknownAgent, resolveAgent } from "../../agents/resolve.ts";
import { checkModel } from "../../sessions/handlers.ts";
import { idFrom } from "../../sessions/open.ts";
import { textBlock } from "../../tools/answers.ts";
import { countStart } from "../../usage/limits.ts";
import { defineTool } from "./define.ts";
import type { AgentContext, AgentTool, ToolCall } from "./tool.ts";

const WAIT_MAX_SECONDS = 600;
const LISTED_FILES_MAX_COUNT = 200;

const Name = z.string().regex(/^[\w-]{1,64}$/, "must be 1 to 64 letters, digits, dashes or underscores");
const Which = Name.describe("Its name or its id");
const Text = z.string().min(1).max(ITEM_TEXT_MAX_CHARACTERS);
const resultSchema = JsonObject.optional().describe("The JSON Schema of an object that its report must hold");

const StartInput = z.strictObject({
  name: Name.describe("What you call it. To start it again in this turn gives the same one"),
  task: Text.describe("It knows nothing of your conversation, so say all that it needs"),
  agent: RoleSlug.optional(),
  model: ModelName.optional(),
  effort: Effort.optional(),
  readOnly: z.boolean().default(false).describe("It can then read and search, and change nothing. For a review"),
  resultSchema,
});

const saying = (text: string): { content: [ReturnType<typeof textBlock>] } => ({ content: [textBlock(text)] });

const agentsOf = ({ admission: { agent } }: AgentContext): string[] => agent.delegation?.agents ?? [agent.slug];

function refuseChoice(what: string, allowed: string[]): never {
  refuse("forbidden", `Your definition's delegation allows only these ${what}: ${allowed.join(", ") || "none"}.`);
}

async function choiceOf(input: z.output<typeof StartInput>, call: ToolCall): Promise<Choice> {
  const { env, project, principal, admission } = call;
  const { agent: parent, sessionId, turnId, workspace } = admission;
  const agents = agentsOf(call);
  const agent = input.agent ?? (agents.includes(parent.slug) ? parent.slug : String(agents[0]));
  if (!agents.includes(agent)) refuseChoice("agents", agents);
  if (!hasName(principal.access.agents, agent)) refuseUnknownAgent(agent);
  const resolve = (model?: string): ReturnType<typeof resolveAgent> =>
    resolveAgent(env, project, agent, { model, hasProgram: workspace.reach !== "empty" });
  const usual = agent === parent.slug ? parent : await resolve();
  const models = parent.delegation?.models;
  const model = input.model ?? (models?.includes(usual.model) === false ? models[0] : usual.model);
  if (!model || models?.includes(model) === false) refuseChoice("models", models ?? []);
  // With no list, no definition vouches for the choice.
  if (!models && model !== usual.model && model !== parent.model) checkModel(principal, model);
  await resolve(model);
  const { name, readOnly: isReadOnly, effort = usual.effort ?? null } = input;
  const baseSha = await callBranch(project, workspace, "head");
  return { id: idFrom(sessionId, turnId, name), name, agent, model, effort, isReadOnly, baseSha };
}

async function delegate(call: ToolCall, key: string, delegation: Delegation): Promise<Subagent> {
  const { project, principal, session, admission } = call;
  if (delegation.type !== "stop" && delegation.task.resultSchema) checkResultSchema(delegation.task.resultSchema);
  if (delegation.type !== "stop" && !principal.isOwner) await countStart(project, principal.caller);
  return unwrap((await session.delegate(admission.attemptId, key, delegation)) as Answer<Subagent>);
}

const start = defineTool({
  name: CHECKPOINT_TOOLS.subagent,
  description:
    "Starts a subagent, in a sandbox of its own with a copy of your files as they are now. It works while you do. Its report comes to you as a message, or begins a new turn if you have ended yours.",
  isReadOnly: false,
  isIdempotent: true,
  input: StartInput,
  async run(input, call) {
    const choice = await choiceOf(input, call);
    const task = { text: input.task, resultSchema: input.resultSchema };
    const { id, name } = await delegate(call, choice.id, { type: "start", choice, task });
    return saying(`Started ${name}, as the session ${id}.`);
  },
});

const message = defineTool({
  name: "message_subagent",
  description: "Sends a subagent more to do. It keeps its own files and conversation, and reports again.",
  isReadOnly: false,
  isIdempotent: true,
  input: z.strictObject({
    subagent: Which,
    text: Text,
    dispatch: z
      .enum(["queue", "steer", "interrupt"])
      .optional()
      .describe("If it is at work: after its turn (the default), into that turn, or in place of it"),
    resultSchema,
  }),
  async run({ subagent, ...task }, call) {
    await delegate(call, call.idempotencyKey, { type: "send", subagent, task });
    return saying("Sent.");
  },
});

const interrupt = defineTool({
  name: "interrupt_subagent",
  description: "Stops a subagent, and its own subagents. It keeps its work, and can be sent more.",
  isReadOnly: false,
  isIdempotent: true,
  input: z.strictObject({ subagent: Which }),
  async run({ subagent }, call) {
    await delegate(call, call.idempotencyKey, { type: "stop", subagent });
    return saying("It has been told to stop.");
  },
});

const wait = defineTool({
  name: "wait_for_subagents",
  description: "Tells how your subagents stand, once they are all idle, a report has come, or the time is up.",
  isReadOnly: true,
  input: z.strictObject({
    subagents: z.array(Which).max(50).optional().describe("By default all"),
    seconds: z.number().min(0).max(WAIT_MAX_SECONDS).default(50).describe("0 only checks"),
  }),
  async run({ subagents: names, seconds }, { session, admission }) {
    const reply = await session.watchSubagents(admission.attemptId, names, seconds * 1000);
    const { subagents, hasMail } = unwrap(reply as Answer<Watched>);
    const lines = subagents.map(({ id, name, activity, usage }) => {
      const doing = activity === "waiting" ? "waiting for a person" : activity;
      return `${name} (${id}): ${doing}, $${usage.costUsd.toFixed(4)} so far`;
    });
    if (hasMail) lines.push("A message follows. If you do not see it, end your turn: it then begins the next.");
    return saying(lines.join("\n") || "You have no subagents.");
  },
});

const changes = defineTool({
  name: "subagent_changes",
  description: "Lists the files that a subagent has changed, with the shell command that merges them into yours.",
  isReadOnly: true,
  input: z.strictObject({
    subagent: Which,
    since: z
      .string()
      .regex(/^[0-9a-f]{40}$/)
      .optional()
      .describe("The commit up to which you have already merged its changes"),
  }),
  async run({ subagent, since }, { project, session, admission }) {
    const { id, name } = findSubagent(
      { subagents: unwrap((await session.subagents()) as Answer<Subagent[]>) },
      subagent,
    );
    const whole = unwrap(await project.session(id).span());
    const span = { before: since ?? whole.before, after: whole.after };
    const workspace = { ...admission.workspace, sessionId: id };
    const { items, nextCursor } = await callBranch(project, workspace, "diff", { limit: LISTED_FILES_MAX_COUNT }, span);
    const { before, after } = span;
    if (items.length === 0) return saying(`${name} has changed nothing.`);
    // It takes trees, so the agent need not have committed, and a shallow clone will do.
    const merge = `git merge-recursive ${before ?? EMPTY_TREE_ID} -- "$(git write-tree)" ${after}`;
    return saying(
      [
        `${name} is at ${after}, with these changes${nextCursor ? " and more" : ""}:`,
        ...items.map(({ path }) => JSON.stringify(path)),
        "To merge them into your files, run this at the top of your workspace. It marks conflicts in the files, for you to resolve:",
        `git fetch -q --depth=1 origin ${[before, after].filter(Boolean).join(" ")} && git add -A && ${merge}`,
      ].join("\n"),
    );
  },
});

export function subagentTools(context: AgentContext): AgentTool[] {
  const { agent, depth } = context.admission;
  const agents = agentsOf(context);
  if (agent.isReadOnly || agents.length === 0 || depth >= DEPTH_MAX) return [];
  const models = agent.delegation?.models;
  const choices = `Agents that you may start: ${agents.join(", ")}.${models ? ` Models: ${models.join(", ")}.` : ""}`;
  return [{ ...start, description: `${start.description} ${choices}` }, message, interrupt, wait, changes];
}
