// A session's engine is a pure function: its standing, an input and the time give its events and its next standing.
// It has no effects. The object reads from the standing what is to be done, so a reset loses nothing.

import { ATTEMPT_MAX_TIMEOUT_MS } from "../../limits.ts";
import type { RunnerReport } from "../../protocol/agent.ts";
import type { SessionCommand } from "../commands.ts";
import { foldSession } from "../fold.ts";
import type { JsonObject } from "../result-schema.ts";
import type { ModelUsage, Sender, SessionEvent, SessionInfo, SessionItem } from "../state.ts";
import { addUsage } from "../state.ts";
import {
  type ActiveTurn,
  Change,
  type LiveAttempt,
  numbered,
  type Past,
  type Position,
  type Standing,
} from "./change.ts";
import { takeOrder, tellParent } from "./child.ts";
import { obey } from "./commands.ts";
import { familyOf, type Letter } from "./family.ts";
import { type Delegation, delegate, giveReports, hear, passOn, wake } from "./parent.ts";
import { type Answered, type Raise, raise, withdraw } from "./raised.ts";
import { abandon, lose, takeReport } from "./reports.ts";
import { takeResult } from "./results.ts";
import { settle, stopAttempt } from "./turns.ts";

/** A runner that has not stopped by then has its lease taken away. */
export const STOP_MAX_MS = 30_000;

/** An attempt that has waited this long for a person saves its work, so that its sandbox can go. */
export const SUSPEND_AFTER_MS = 10 * 60_000;

/** Each is dropped unless its attempt is the live one. */
type AttemptInput =
  | RunnerReport
  | ({ attemptId: string } & (
      | { type: "prepared"; agent: { slug: string; kind: string } }
      | { type: "dispatched"; runnerId: string }
      | { type: "refused" | "lost" | "capped"; reason: string }
      | { type: "raised"; raise: Raise }
      | { type: "withdrawn"; digest: string; answered?: Answered }
      | { type: "tick" }
    ));

export type Input =
  | AttemptInput
  | { type: "command"; command: SessionCommand; sender: Sender }
  | { type: "used"; turnId: string; usage: ModelUsage }
  | { type: "result"; attemptId: string; result: JsonObject }
  | { type: "cap_raised" }
  | { type: "delegated"; attemptId: string; delegation: Delegation }
  | { type: "letter"; letter: Letter }
  | { type: "posted"; number: number }
  | { type: "branch_moved"; sha: string | null };

export interface Advance extends Standing {
  events: SessionEvent[];
  /** Of a command. */
  turnId?: string;
}

/** What a session begins with. A fork has its source's. */
export interface Inheritance {
  position: Position;
  items: SessionItem[];
}

export function create(session: SessionInfo, { position, items }: Inheritance, past: Past): Advance {
  const created = numbered({ type: "created", session }, 1);
  const { forkedFrom, parentId, workspace, createdBy } = session;
  const isOffshoot = forkedFrom !== null || parentId !== null;
  const snapshotSha = isOffshoot ? undefined : workspace.checkout?.snapshotSha;
  const branchMover = isOffshoot || snapshotSha ? createdBy : undefined;
  const work = { position, branchMover, snapshotSha, begunCount: 0, queue: [] };
  const change = new Change({ state: foldSession(undefined, created), work }, past, Date.parse(session.createdAt));
  for (const item of items) change.addItem(null, item);
  return { state: change.state, work, events: [created, ...change.events] };
}

function tick(change: Change, active: ActiveTurn, { stopping, askedAtMs, beganAtMs }: LiveAttempt): void {
  const { nowMs } = change;
  if (stopping && nowMs - stopping.sinceMs >= STOP_MAX_MS) {
    if (stopping.reason === "interrupt") abandon(change, active, "interrupted");
    else abandon(change, active, "failed", "The agent was asked to save its work and wait, and did not.");
  } else if (nowMs - beganAtMs >= ATTEMPT_MAX_TIMEOUT_MS)
    abandon(change, active, "failed", "The agent worked for 24 hours, which is the limit. Ask it to go on.");
  else if (askedAtMs !== undefined && nowMs - askedAtMs >= SUSPEND_AFTER_MS) stopAttempt(change, active, "response");
}

function takeOfAttempt(change: Change, input: AttemptInput): void {
  const { active } = change.work;
  const attempt = active?.attempt;
  if (!active || attempt?.id !== input.attemptId) return;
  switch (input.type) {
    case "prepared":
      attempt.agent = input.agent;
      break;
    case "dispatched":
      attempt.runnerId = input.runnerId;
      break;
    case "refused":
      abandon(change, active, "failed", input.reason);
      break;
    case "lost":
      lose(change, active, attempt, input.reason);
      break;
    case "capped":
      if (!active.isAtCap) change.addItem(active.id, { type: "notice", text: input.reason });
      active.isAtCap = true;
      stopAttempt(change, active, "cap");
      break;
    case "raised":
      raise(change, active, attempt, input.raise);
      break;
    case "withdrawn":
      withdraw(change, active, input.digest, input.answered);
      break;
    case "tick":
      tick(change, active, attempt);
      break;
    default:
      if (attempt.runnerId) takeReport(change, active, attempt, input);
  }
}

/** Throws the refusal of a command. */
export function advance(standing: Standing, past: Past, input: Input, nowMs: number): Advance {
  const change = new Change(standing, past, nowMs);
  const { work } = change;
  let turnId: string | undefined;
  switch (input.type) {
    case "command":
      turnId = obey(change, input.command, input.sender);
      passOn(change, standing, input.command, input.sender);
      break;
    case "delegated":
      delegate(change, input.attemptId, input.delegation);
      break;
    case "letter": {
      const { letter } = input;
      if (letter.content.type === "news") hear(change, letter.from, letter.number, letter.content);
      else takeOrder(change, standing, letter, letter.content);
      break;
    }
    case "posted":
      familyOf(change).outbox = familyOf(change).outbox.filter(({ number }) => number !== input.number);
      break;
    case "used":
      change.changeTurn(input.turnId, { usage: addUsage(change.turn(input.turnId).usage, input.usage) });
      change.emit({ type: "changed", changes: { usage: addUsage(change.state.usage, input.usage) } });
      break;
    case "result":
      takeResult(change, input.attemptId, input.result);
      break;
    case "cap_raised":
      if (work.active) work.active.isAtCap = false;
      break;
    case "branch_moved":
      if (input.sha === work.position.sha) work.branchMover = undefined;
      break;
    default:
      takeOfAttempt(change, input);
  }
  wake(change);
  settle(change);
  if (work.active) giveReports(change, work.active);
  tellParent(change);
  return { state: change.state, work, events: change.events, turnId };
}
