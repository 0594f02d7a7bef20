// The WebSocket between a session and the runner in its sandbox, at the daemon's `GET /sessions/ID`. As on a shard's
// link, the runner keeps each report until it is acknowledged, so a closed socket loses nothing and ends no attempt.
// Whatever is large goes through the gateway's files.
import { z } from "zod";
import type { Agent } from "../agents/definition.ts";
import { Ask, type AskResponse, type Attachment, FileName, Item } from "../sessions/items.ts";

export const AGENT_PROTOCOL_VERSION = 1;

export interface Message {
  text: string;
  attachments?: Attachment[];
}

/** All that another sandbox needs to go on. Both parts are stored before it is reported. */
export const Savepoint = z.object({
  /** On the session's branch. null while there is no commit. */
  sha: z
    .string()
    .regex(/^[0-9a-f]{40}$/)
    .nullable(),
  /** The harness's own state, which only a harness of the same kind can read. */
  conversation: FileName.nullable(),
});
export type Savepoint = z.infer<typeof Savepoint>;

export interface Attempt {
  type: "attempt";
  attemptId: string;
  grant: string;
  agent: Agent;
  branch: string;
  /** A runner that is elsewhere goes here first. That is how a new sandbox, a rollback and a fork all work. */
  from: Savepoint;
  /** Where the turn began, which for a continuation is earlier. `changedFiles` are counted from here. */
  turnSha: string | null;
  /** The conversation so far, for a harness that has no state to go on from or cannot read it. */
  handOff: string;
  message: Message;
}

/** Any may come again after a reconnection. */
export type RunnerCommand =
  | Attempt
  | { type: "steer"; attemptId: string; messageId: string; message: Message }
  | { type: "interrupt"; attemptId: string }
  | { type: "respond"; attemptId: string; requestId: string; response: AskResponse };

export interface SessionFrame {
  /** The number of the last report that is durable. */
  acknowledged: number;
  commands: RunnerCommand[];
}

export const ChangedFile = z.object({ path: z.string().max(4096), change: z.enum(["added", "modified", "deleted"]) });

const ofAttempt = { attemptId: z.string() };

export const RunnerReport = z.discriminatedUnion("type", [
  /** The workspace and the harness are ready. */
  z.object({ ...ofAttempt, type: z.literal("started") }),
  /** A new item, or the whole of one that has changed. */
  z.object({ ...ofAttempt, type: z.literal("item"), item: Item }),
  /** Goes on the end of an item's text. */
  z.object({ ...ofAttempt, type: z.literal("text"), itemId: Item.shape.id, text: Item.shape.text }),
  z.object({ ...ofAttempt, type: z.literal("asked"), ask: Ask }),
  /** The agent has been given it. One that was not by the attempt's end starts a turn of its own. */
  z.object({ ...ofAttempt, type: z.literal("steered"), messageId: z.string() }),
  z.object({ ...ofAttempt, type: z.literal("saved"), savepoint: Savepoint }),
  z.object({
    ...ofAttempt,
    type: z.literal("ended"),
    status: z.enum(["completed", "interrupted", "failed"]),
    error: z.string().max(8192).optional(),
    savepoint: Savepoint,
    changedFiles: z.array(ChangedFile).max(1000),
  }),
]);
export type RunnerReport = z.infer<typeof RunnerReport>;

export const RunnerFrame = z.discriminatedUnion("type", [
  /** First on each socket. An attempt that was given to another `runnerId` is lost. */
  z.object({ type: z.literal("hello"), version: z.int(), runnerId: z.string() }),
  /** Reports are numbered from 1 for each `runnerId`, and `through` is the number of the last. */
  z.object({ type: z.literal("reports"), through: z.int(), reports: z.array(RunnerReport) }),
]);
export type RunnerFrame = z.infer<typeof RunnerFrame>;
