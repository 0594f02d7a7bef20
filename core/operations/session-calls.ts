// Sessions as a program uses them: by a key of its own, a message at a time. Workflows have these as `host.sessions`.
import { z } from "zod";
import { RoleSlug } from "../access/role.ts";
import { KEY_MAX_CHARACTERS, KIB, WAIT_MAX_MS } from "../limits.ts";
import { CheckoutRequest } from "../sessions/checkout.ts";
import { ITEM_TEXT_MAX_CHARACTERS } from "../sessions/items.ts";
import { PendingRequest, TurnOutcome } from "../sessions/outcome.ts";
import { JsonObject } from "../sessions/result-schema.ts";
import { ModelUsage, SessionItem, SessionSource, SessionSummary } from "../sessions/state.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

const PATH = `${PROJECT_PATH}/session`;

const Key = z.string().min(1).max(KEY_MAX_CHARACTERS);
const Id = z.string().max(300);

const addressed = {
  ...inProject,
  key: Key.optional().describe("The caller's own name for the session, in place of sessionId"),
  sessionId: z.string().max(100).optional(),
};

export const Inspection = SessionSummary.extend({
  turn: TurnOutcome.nullable().describe("The one that was asked for, or else the last that was sent"),
  request: PendingRequest.optional().describe("What the session waits for a person to answer"),
});
export type Inspection = z.infer<typeof Inspection>;

const Delivered = z.object({ sessionId: z.string(), turnId: z.string() });

export const sessionCalls = {
  deliver: contract({
    summary: "Send a message to the session with a key or an id. A new key, or neither, starts a session",
    method: "POST",
    path: `${PATH}/deliveries`,
    permission: "agent",
    input: z.strictObject({
      ...addressed,
      content: z.string().min(1).max(ITEM_TEXT_MAX_CHARACTERS),
      agentSlug: RoleSlug.optional().describe("For a new session. By default the caller's only agent, or default"),
      title: z.string().max(200).optional().describe("For a new session"),
      source: SessionSource.shape.kind.exclude(["workflow"]).optional().describe("For a new session"),
      checkout: CheckoutRequest.optional().describe("The turn starts from this commit of a code host's repository"),
      resultSchema: JsonObject.optional().describe("The JSON Schema of a result that the agent must submit"),
      dispatch: z.enum(["queue", "interrupt"]).optional().describe("While a turn is under way"),
      requestId: Id.optional().describe("The message answers this question, and begins no turn"),
      signal: Key.optional().describe("For a run, which gets a signal of this name when the turn ends"),
      signalOnRequest: z.boolean().optional().describe("The signal comes early if the turn waits for a person"),
      idempotencyKey: z
        .string()
        .min(1)
        .max(8 * KIB)
        .optional()
        .describe("A repeat with it gives the first turn"),
    }),
    output: Delivered,
  }),
  inspect: contract({
    summary: "Get what a session is doing, and what one of its turns came to",
    method: "GET",
    path: PATH,
    permission: "agent",
    input: z.strictObject({
      ...addressed,
      turnId: Id.optional(),
      waitMs: z.coerce.number<number>().int().min(0).max(WAIT_MAX_MS).default(0).describe("While the turn is at work"),
    }),
    output: Inspection,
  }),
  history: contract({
    summary: "List the items of the session with a key or an id, newest first",
    method: "GET",
    path: `${PATH}/history`,
    permission: "agent",
    input: z.strictObject({ ...addressed, ...paged }),
    output: pageOf(SessionItem),
  }),
  results: contract({
    summary: "List what a session's turns came to, newest first",
    method: "GET",
    path: `${PATH}/results`,
    permission: "agent",
    input: z.strictObject({ ...addressed, ...paged }),
    output: pageOf(TurnOutcome),
  }),
  usage: contract({
    summary: "Get the tokens and the cost of the session with a key or an id",
    method: "GET",
    path: `${PATH}/usage`,
    permission: "agent",
    input: z.strictObject(addressed),
    output: ModelUsage,
  }),
  interrupt: contract({
    summary: "Stop the turn under way in the session with a key or an id, or cancel a queued one",
    method: "POST",
    path: `${PATH}/interrupt`,
    permission: "agent",
    input: z.strictObject({ ...addressed, turnId: Id.optional() }),
    output: Delivered.partial({ turnId: true }),
  }),
  close: contract({
    summary: "Stop all turns of the session with a key or an id, and archive it",
    method: "POST",
    path: `${PATH}/close`,
    permission: "agent",
    input: z.strictObject(addressed),
    output: Delivered.pick({ sessionId: true }),
  }),
};
