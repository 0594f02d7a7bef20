// A session is a log of events, numbered from 1 with no gaps. Its state is their fold, on the server and in a client.

import { z } from "zod";
import { Effort } from "../agents/definition.ts";
import { Caller } from "../caller.ts";
import { ChangedFile } from "../protocol/agent.ts";
import { AskingCall } from "./approvals.ts";
import { CheckedOut, Checkout } from "./checkout.ts";
import { Ask, AskResponse, Item } from "./items.ts";
import { activityOf } from "./reading.ts";
import { JsonObject } from "./result-schema.ts";

export { activityOf, addUsage, familyActivityOf, isOpen, NO_USAGE } from "./reading.ts";

export const ModelUsage = z.object({
  inputTokens: z.number().describe("Without cached tokens"),
  outputTokens: z.number(),
  cacheReadTokens: z.number(),
  cacheWriteTokens: z.number(),
  costUsd: z.number(),
  unpricedCalls: z.number(),
});
export type ModelUsage = z.infer<typeof ModelUsage>;

/** All that it takes to work out a run's access, which a turn may need long after the run has ended. */
export const SendingRun = z.object({
  id: z.string(),
  workflowName: z.string(),
  deploymentId: z.string(),
  enabledAs: z.string().optional().describe("The workflow whose trigger started it"),
  toolName: z.string().optional().describe("The tool whose call started it"),
});
export type SendingRun = z.infer<typeof SendingRun>;

export const Sender = Caller.pick({ kind: true, id: true }).extend({
  run: SendingRun.optional().describe("Set where a workflow acted for that caller"),
});
export type Sender = z.infer<typeof Sender>;

export const isSameSender = (one: Sender, other: Sender): boolean =>
  one.id === other.id && one.run?.id === other.run?.id;

export const SessionSource = z.object({
  kind: z.enum(["console", "api", "mcp", "slack", "workflow"]).describe("A label, which its starter may choose"),
  runId: z.string().optional().describe("Of the run that started it. The server sets this and workflowName"),
  workflowName: z.string().optional(),
});
export type SessionSource = z.infer<typeof SessionSource>;

export const SessionInfo = z.object({
  id: z.string(),
  title: z.string().describe("By default the start of its first message"),
  agent: z.string(),
  model: z.string().nullable().describe("In place of the agent's own"),
  effort: Effort.nullable(),
  branch: z.string(),
  baseSha: z.string().nullable().describe("The commit that it began from"),
  workspace: z.object({
    reach: z
      .enum(["shared", "private", "empty"])
      .describe(
        "shared: its branch is one of the project's. private: it is not. empty: it has none of the project's files",
      ),
    originId: z.string().describe("The first session of its line of forks"),
    checkout: Checkout.optional().describe("The repository on a code host that it began from. Its reach is empty"),
  }),
  isArchived: z.boolean(),
  forkedFrom: z.string().nullable(),
  source: SessionSource,
  parentId: z.string().nullable().describe("Of a subagent"),
  rootId: z.string().describe("The top of its family of subagents, or itself. The family has one spending cap"),
  ancestors: z
    .array(z.object({ sessionId: z.string(), agent: z.string() }))
    .describe("From the top. It has no more access than any of them, and neither has its fork"),
  isReadOnly: z.boolean(),
  createdBy: Sender,
  createdAt: z.iso.datetime(),
});
export type SessionInfo = z.infer<typeof SessionInfo>;

export const TurnStatus = z.enum([
  "queued",
  "preparing",
  "running",
  "waiting",
  "completed",
  "failed",
  "interrupted",
  "canceled",
  "rolled_back",
]);
export type TurnStatus = z.infer<typeof TurnStatus>;

export const AttemptStatus = z.enum(["running", "completed", "failed", "interrupted", "suspended", "lost"]);
export type AttemptStatus = z.infer<typeof AttemptStatus>;

/** A harness's saved state, which only the same agent can go on from. */
export const Conversation = z.object({ file: z.string(), agent: z.string(), kind: z.string() });
export type Conversation = z.infer<typeof Conversation>;

export const Turn = z.object({
  id: z.string(),
  number: z.int().describe("From 1, in the order of sending"),
  ordinal: z.int().nullable().describe("From 1, in the order of beginning"),
  status: TurnStatus,
  waitingFor: z.enum(["response", "cap"]).nullable(),
  messageId: z.string(),
  sentBy: Sender,
  attempts: z.array(z.object({ id: z.string(), status: AttemptStatus })).describe("The last 20"),
  checkpoint: z.object({ before: z.string().nullable(), after: z.string().nullable() }),
  conversation: z.object({ before: Conversation.nullable(), after: Conversation.nullable() }),
  changedFiles: z.array(ChangedFile).describe("Of a large change, only the first. The diff has all"),
  usage: ModelUsage,
  checkout: CheckedOut.optional().describe("What its message asked it to start from"),
  answerId: z.string().optional().describe("The agent's last message, once the turn has ended"),
  resultSchema: JsonObject.optional(),
  result: JsonObject.optional().describe("The last that the agent submitted. It fits resultSchema"),
  error: z.object({ message: z.string() }).nullable(),
  createdAt: z.iso.datetime(),
  endedAt: z.iso.datetime().nullable(),
});
export type Turn = z.infer<typeof Turn>;

export const SessionItem = Item.extend({
  id: z.string(),
  number: z.int().describe("From 1"),
  turnId: z.string().nullable().describe("Null for what a fork took from its source"),
});
export type SessionItem = z.infer<typeof SessionItem>;

export const SessionRequest = Ask.extend({
  id: z.string(),
  turnId: z.string(),
  status: z.enum(["pending", "resolved", "expired"]),
  response: AskResponse.nullable(),
  respondedBy: Sender.nullable(),
  call: AskingCall.optional().describe("Set where the server raised it for a tool's call, as it does each approval"),
});
export type SessionRequest = z.infer<typeof SessionRequest>;

export const Activity = z.enum(["idle", "working", "waiting"]);
export type Activity = z.infer<typeof Activity>;

export const Subagent = SessionInfo.pick({ id: true, agent: true, isReadOnly: true, isArchived: true }).extend({
  name: z.string(),
  turnId: z.string().describe("The turn that started it"),
  activity: Activity.describe("With that of its own subagents"),
  usage: ModelUsage.describe("With that of its own subagents"),
  requests: z
    .array(Ask.pick({ kind: true, text: true }).extend({ id: z.string(), sessionId: z.string() }))
    .describe("The first that are pending in it or below it, cut short. Read and answer each in its own session"),
});
export type Subagent = z.infer<typeof Subagent>;

export const SessionState = SessionInfo.extend({
  sequence: z.int().describe("Of the last event in this state. Follow from there"),
  usage: ModelUsage,
  subagentUsage: ModelUsage.describe("Of all the subagents below it. `usage` is only its own"),
  subagents: z.array(Subagent),
  turnCount: z.int(),
  itemCount: z.int(),
  turns: z.array(Turn).describe("The latest, and all that have not ended"),
  items: z.array(SessionItem).describe("The latest"),
  requests: z.array(SessionRequest).describe("The latest, and all that are pending"),
});
export type SessionState = z.infer<typeof SessionState>;

const numbered = { id: z.string().describe("`sequence` as text"), sequence: z.int() };

export const SessionEvent = z.discriminatedUnion("type", [
  z.object({ ...numbered, type: z.literal("created"), session: SessionInfo }),
  z.object({ ...numbered, type: z.literal("changed"), changes: SessionInfo.extend({ usage: ModelUsage }).partial() }),
  z.object({ ...numbered, type: z.literal("turn_added"), turn: Turn }),
  z.object({ ...numbered, type: z.literal("turn_changed"), turnId: z.string(), changes: Turn.partial() }),
  z.object({ ...numbered, type: z.literal("item_added"), item: SessionItem }),
  z.object({ ...numbered, type: z.literal("item_changed"), itemId: z.string(), changes: SessionItem.partial() }),
  z.object({ ...numbered, type: z.literal("text"), itemId: z.string(), text: z.string() }),
  z.object({ ...numbered, type: z.literal("subagent"), subagent: Subagent }),
  z.object({ ...numbered, type: z.literal("request_added"), request: SessionRequest }),
  z.object({
    ...numbered,
    type: z.literal("request_changed"),
    requestId: z.string(),
    changes: SessionRequest.partial(),
  }),
]);
export type SessionEvent = z.infer<typeof SessionEvent>;

export const SessionSummary = SessionInfo.pick({
  id: true,
  title: true,
  agent: true,
  branch: true,
  isArchived: true,
  forkedFrom: true,
  source: true,
  parentId: true,
  createdBy: true,
  createdAt: true,
}).extend({ activity: Activity.describe("It may be a moment behind") });
export type SessionSummary = z.infer<typeof SessionSummary>;

export function summaryOf(state: SessionState): SessionSummary {
  const { id, title, agent, branch, isArchived, forkedFrom, source, parentId, createdBy, createdAt } = state;
  return {
    id,
    title,
    agent,
    branch,
    isArchived,
    forkedFrom,
    source,
    parentId,
    createdBy,
    createdAt,
    activity: activityOf(state),
  };
}
