// A turn's life. One turn is active at a time, and it has at most one live attempt.

import { cut } from "../../json.ts";
import { KIB } from "../../limits.ts";
import type { ItemType } from "../items.ts";
import { lastAnswerOf } from "../outcome.ts";
import {
  type AttemptStatus,
  NO_USAGE,
  type Sender,
  type SessionRequest,
  type Turn,
  type TurnStatus,
} from "../state.ts";
import type { ActiveTurn, Change, StopReason } from "./change.ts";

const ATTEMPTS_SHOWN_COUNT = 20;
const ERROR_MAX_CHARACTERS = 8 * KIB;
const NOTES_MAX_COUNT = 20;
const PENDING_REQUESTS_MAX_COUNT = 16;
const ASK_MAX_CHARACTERS = 128 * KIB;

export const isToolUse = (type: (typeof ItemType.options)[number]): boolean =>
  ["tool_call", "command", "file_change", "subagent"].includes(type);

export const nextTurnId = ({ state }: Change): string => `turn_${state.turnCount + 1}`;

export const pendingRequests = ({ state }: Change): SessionRequest[] =>
  state.requests.filter(({ status }) => status === "pending");

export const asksTooMuch = (change: Change, ask: object): boolean =>
  pendingRequests(change).length >= PENDING_REQUESTS_MAX_COUNT || JSON.stringify(ask).length > ASK_MAX_CHARACTERS;

export function addTurn(
  change: Change,
  messageId: string,
  sentBy: Sender,
  place: "first" | "last" = "last",
  terms: Pick<Turn, "resultSchema" | "checkout"> = {},
): string {
  const id = nextTurnId(change);
  change.emit({
    type: "turn_added",
    turn: {
      id,
      number: change.state.turnCount + 1,
      ordinal: null,
      status: "queued",
      waitingFor: null,
      messageId,
      sentBy,
      attempts: [],
      checkpoint: { before: null, after: null },
      conversation: { before: null, after: null },
      changedFiles: [],
      usage: NO_USAGE,
      ...terms,
      error: null,
      createdAt: change.now,
      endedAt: null,
    },
  });
  change.work.queue[place === "first" ? "unshift" : "push"](id);
  return id;
}

export function cancelQueued(change: Change, turnId: string): void {
  change.work.queue = change.work.queue.filter((id) => id !== turnId);
  change.changeTurn(turnId, { status: "canceled", endedAt: change.now });
}

export function addNote(active: ActiveTurn, note: string): void {
  active.notes = [...active.notes, note].slice(-NOTES_MAX_COUNT);
}

export function expireRequests(change: Change, which: (request: SessionRequest) => boolean = () => true): void {
  for (const { id } of pendingRequests(change).filter(which))
    change.emit({ type: "request_changed", requestId: id, changes: { status: "expired" } });
}

/** Gives the lease back. Nothing can tell how a tool ended that its runner did not see to the end. */
export function endAttempt(change: Change, active: ActiveTurn, status: AttemptStatus, wasReported: boolean): void {
  const { attempt } = active;
  if (!attempt) return;
  for (const itemId of attempt.runningItemIds) {
    const isTool = isToolUse(change.item(itemId).type);
    const ended = isTool && !wasReported ? "uncertain" : status === "completed" ? "completed" : "failed";
    change.emit({ type: "item_changed", itemId, changes: { status: ended } });
  }
  const attempts = change.turn(active.id).attempts.map((one) => (one.id === attempt.id ? { ...one, status } : one));
  change.changeTurn(active.id, { attempts });
  if (attempt.runnerId && !wasReported) change.work.branchMover = change.turn(active.id).sentBy;
  active.attempt = undefined;
}

export function endTurn(change: Change, active: ActiveTurn, status: TurnStatus, problem?: string): void {
  const { checkpoint, conversation, sentBy } = change.turn(active.id);
  const { position } = change.work;
  const error = problem === undefined ? null : { message: cut(problem, ERROR_MAX_CHARACTERS) };
  expireRequests(change);
  if (error) change.addItem(active.id, { type: "notice", text: error.message, status: "failed" });
  change.changeTurn(active.id, {
    status,
    waitingFor: null,
    error,
    answerId: lastAnswerOf(change.state, active.id)?.id,
    checkpoint: { ...checkpoint, after: position.sha },
    conversation: { ...conversation, after: position.conversation },
    endedAt: change.now,
  });
  change.work.active = undefined;
  const unheard = active.steering.flatMap(({ report, isDelivered }) => (report && !isDelivered ? report : []));
  change.work.family?.inbox.unshift(...unheard);
  for (const { itemId, isDelivered, report } of active.steering) {
    if (isDelivered || report) continue;
    change.emit({ type: "item_changed", itemId, changes: { turnId: nextTurnId(change) } });
    const turnId = addTurn(change, itemId, sentBy);
    if (change.state.isArchived) cancelQueued(change, turnId);
  }
}

/** The runner is asked to save and stop. An interrupt outranks the reasons after which the turn would go on. */
export function stopAttempt({ nowMs }: Change, { attempt }: ActiveTurn, reason: StopReason): void {
  if (attempt && (!attempt.stopping || reason === "interrupt"))
    attempt.stopping = { reason, sinceMs: attempt.stopping?.sinceMs ?? nowMs };
}

export function interruptTurn(change: Change, active: ActiveTurn): void {
  expireRequests(change);
  stopAttempt(change, active, "interrupt");
  if (active.attempt?.runnerId) return;
  endAttempt(change, active, "interrupted", false);
  endTurn(change, active, "interrupted");
}

function beginTurn(change: Change, id: string): ActiveTurn {
  const { work } = change;
  const { checkout, sentBy } = change.turn(id);
  if (checkout && checkout.snapshotSha !== work.snapshotSha) {
    work.snapshotSha = checkout.snapshotSha;
    work.position = { ...work.position, sha: checkout.snapshotSha };
    work.branchMover = sentBy;
  }
  change.changeTurn(id, {
    ordinal: ++work.begunCount,
    checkpoint: { before: work.position.sha, after: null },
    conversation: { before: work.position.conversation, after: null },
  });
  return { id, attemptCount: 0, hasStarted: false, wasLost: false, isAtCap: false, notes: [], steering: [] };
}

function beginAttempt(change: Change, active: ActiveTurn): void {
  const id = `${active.id}.${++active.attemptCount}`;
  active.attempt = { id, beganAtMs: change.nowMs, runningItemIds: [], reportedCharacters: 0 };
  const attempts = [...change.turn(active.id).attempts, { id, status: "running" as const }];
  change.changeTurn(active.id, { attempts: attempts.slice(-ATTEMPTS_SHOWN_COUNT) });
}

/** After every input: begins what can begin, and has the active turn show what it is doing. */
export function settle(change: Change): void {
  const { work } = change;
  const nextId = work.active ? undefined : work.queue.shift();
  if (nextId) work.active = beginTurn(change, nextId);
  const { active } = work;
  if (!active) return;
  const isAsking = pendingRequests(change).length > 0;
  if (!active.attempt && !active.isAtCap && !isAsking) beginAttempt(change, active);
  if (active.attempt) active.attempt.askedAtMs = isAsking ? (active.attempt.askedAtMs ?? change.nowMs) : undefined;
  // At a cap it waits only once its work is saved.
  const waitingFor = isAsking ? "response" : active.attempt ? null : "cap";
  const status = waitingFor ? "waiting" : active.hasStarted ? "running" : "preparing";
  const turn = change.turn(active.id);
  if (turn.status !== status || turn.waitingFor !== waitingFor) change.changeTurn(active.id, { status, waitingFor });
}
