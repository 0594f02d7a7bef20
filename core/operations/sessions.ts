// Sessions with a project's agents.

import { z } from "zod";
import { RoleSlug } from "../access/role.ts";
import { Effort, ModelName } from "../agents/definition.ts";
import { WAIT_MAX_MS } from "../limits.ts";
import { CheckoutRequest } from "../sessions/checkout.ts";
import { CommandId, Receipt } from "../sessions/commands.ts";
import { AskResponse, Attachment, FileName, ITEM_TEXT_MAX_CHARACTERS } from "../sessions/items.ts";
import { JsonObject } from "../sessions/result-schema.ts";
import {
  SessionEvent,
  SessionInfo,
  SessionItem,
  SessionSource,
  SessionState,
  SessionSummary,
  Subagent,
  Turn,
} from "../sessions/state.ts";
import { Bytes, contract, inProject, PROJECT_PATH, paged, pageOf, RawBody, streamOf } from "./contract.ts";
import { durationMs, EndEvent } from "./operating.ts";
import { sessionCalls } from "./session-calls.ts";

export const SESSION_PATH = `${PROJECT_PATH}/sessions/:sessionId`;

export const inSession = { ...inProject, sessionId: z.string().max(100) };

const Sequence = z.coerce.number<number>().int().min(0);

export const SessionStreamEvent = z.discriminatedUnion("type", [...SessionEvent.options, EndEvent]);
export type SessionStreamEvent = z.infer<typeof SessionStreamEvent>;

export const sessions = {
  ...sessionCalls,
  create: contract({
    summary: "Start a session with an agent",
    method: "POST",
    path: `${PROJECT_PATH}/sessions`,
    permission: "agent",
    input: z.strictObject({
      ...inProject,
      agent: RoleSlug,
      model: ModelName.optional().describe("In place of the agent's own"),
      effort: Effort.optional(),
      ref: z.string().min(1).max(1000).optional().describe("The branch, tag or commit to start from. By default main"),
      checkout: CheckoutRequest.optional().describe("Start from a repository on a code host, in place of the project"),
      title: z.string().max(200).optional(),
      source: SessionSource.shape.kind.exclude(["workflow"]).optional().describe("A label. By default api"),
      idempotencyKey: CommandId.optional().describe("A repeat with it gives the first session"),
    }),
    output: SessionInfo,
  }),
  list: contract({
    summary: "List sessions, newest first. Without sessions:read, the caller's own",
    method: "GET",
    path: `${PROJECT_PATH}/sessions`,
    permission: "own_sessions:read",
    input: z.strictObject({
      ...inProject,
      status: z.enum(["open", "archived"]).default("open"),
      createdBy: z.string().max(100).optional().describe("The id of a member or a token"),
      parentId: z.string().max(100).optional().describe("Only that session's subagents, or with `none` no subagents"),
      ...paged,
    }),
    output: pageOf(SessionSummary),
  }),
  get: contract({
    summary: "Get a session, with its latest turns, items and requests",
    method: "GET",
    path: SESSION_PATH,
    permission: "own_sessions:read",
    input: z.strictObject({
      ...inSession,
      waitMs: Sequence.max(WAIT_MAX_MS).default(0).describe("Answer once no turn is queued or working"),
    }),
    output: SessionState,
  }),
  command: contract({
    summary: "Send a session a message or another command. A repeat of a commandId gets the first receipt",
    method: "POST",
    path: `${SESSION_PATH}/commands`,
    permission: "own_sessions:write",
    input: z.strictObject({
      ...inSession,
      commandId: CommandId,
      type: z.enum(["send", "interrupt", "retry", "respond", "rollback", "switch", "fork", "archive"]),
      text: z.string().max(ITEM_TEXT_MAX_CHARACTERS).optional().describe("For send"),
      attachments: z.array(Attachment).optional().describe("For send"),
      dispatch: z.enum(["queue", "steer", "interrupt"]).optional().describe("For send, while a turn is under way"),
      resultSchema: JsonObject.optional().describe("For send. The JSON Schema of a result that the agent must submit"),
      turnId: z.string().optional().describe("For retry and rollback. Optional for interrupt and fork"),
      requestId: z.string().optional().describe("For respond"),
      response: AskResponse.optional().describe("For respond"),
      agent: RoleSlug.optional().describe("For switch"),
      model: ModelName.nullable().optional().describe("For switch. null goes back to the agent's own"),
      effort: Effort.nullable().optional().describe("For switch"),
      isArchived: z.boolean().optional().describe("For archive. false takes it back"),
    }),
    output: Receipt,
  }),
  delete: contract({
    summary: "Delete a session and its subagents for good. Its forks, its branch and its usage stay",
    method: "DELETE",
    path: SESSION_PATH,
    permission: "own_sessions:write",
    input: z.strictObject(inSession),
    output: z.object({ id: z.string() }),
  }),
  subagents: contract({
    summary: "List all the subagents below a session, each before its own. Archiving it stops and archives them too",
    method: "GET",
    path: `${SESSION_PATH}/subagents`,
    permission: "own_sessions:read",
    input: z.strictObject(inSession),
    output: z.object({ items: z.array(Subagent.extend({ parentId: z.string() })) }),
  }),
  events: contract({
    summary: "Follow a session's events, as server-sent events or over a WebSocket",
    method: "GET",
    path: `${SESSION_PATH}/events`,
    permission: "own_sessions:read",
    input: z.strictObject({
      ...inSession,
      after: Sequence.default(0).describe("The `sequence` of the last event that the reader has"),
      lastEventId: Sequence.optional().describe("In place of `after`. Also the header Last-Event-ID"),
      durationMs,
    }),
    output: streamOf(SessionStreamEvent),
  }),
  items: contract({
    summary: "List a session's items, newest first. An item's `number` is a cursor for those before it",
    method: "GET",
    path: `${SESSION_PATH}/items`,
    permission: "own_sessions:read",
    input: z.strictObject({ ...inSession, ...paged }),
    output: pageOf(SessionItem),
  }),
  turns: contract({
    summary: "List a session's turns, newest first",
    method: "GET",
    path: `${SESSION_PATH}/turns`,
    permission: "own_sessions:read",
    input: z.strictObject({ ...inSession, ...paged }),
    output: pageOf(Turn),
  }),
  attach: contract({
    summary: "Store the request's body, to send it with a message",
    method: "PUT",
    path: `${SESSION_PATH}/attachments/:name`,
    permission: "own_sessions:write",
    input: z.strictObject({
      ...inSession,
      name: Attachment.shape.name,
      contentType: Attachment.shape.contentType.default("application/octet-stream"),
      body: RawBody,
    }),
    output: Attachment,
  }),
  file: contract({
    summary: "Read an attachment, or the whole of an item's text",
    method: "GET",
    path: `${SESSION_PATH}/files/:name`,
    permission: "own_sessions:read",
    input: z.strictObject({ ...inSession, name: FileName }),
    output: Bytes,
  }),
};
