// What a runner says of the live attempt, and what follows when it can say no more. A sandbox is not trusted: it names
// only its own attempt's items and requests, and cannot speak as a person.

import { cut } from "../../json.ts";
import { KIB, MIB } from "../../limits.ts";
import type { RunnerReport, Savepoint } from "../../protocol/agent.ts";
import { type Ask, ITEM_TEXT_MAX_CHARACTERS, type Item } from "../items.ts";
import type { Turn } from "../state.ts";
import type { ActiveTurn, Change, LiveAttempt } from "./change.ts";
import { lacksResult, remind } from "./results.ts";
import { addNote, asksTooMuch, endAttempt, endTurn, expireRequests, isToolUse } from "./turns.ts";

/** Past any of these an attempt fails, so that no sandbox can fill a session's storage or its state. */
export const ATTEMPT_MAX_CHARACTERS = 128 * MIB;
const RUNNING_ITEMS_MAX_COUNT = 500;

/** A turn lists the files that fit in this. */
const CHANGED_PATHS_MAX_CHARACTERS = 16 * KIB;

export const scopedId = (attempt: LiveAttempt, id: string): string => `${attempt.id}:${id}`;

/** Ends the turn without its runner's word. */
export function abandon(change: Change, active: ActiveTurn, status: "failed" | "interrupted", problem?: string): void {
  endAttempt(change, active, status, false);
  endTurn(change, active, status, problem);
}

function noteOfLoss(change: Change, { runningItemIds }: LiveAttempt): string {
  const calls = runningItemIds
    .map((id) => change.item(id))
    .filter(({ type }) => isToolUse(type))
    .map(({ title = "", input = "" }) => `- ${cut(`${title} ${input}`.trim(), 500)}`);
  const loss = "Your sandbox was lost. This is a new one, with the files and the conversation as they were last saved.";
  if (calls.length === 0) return loss;
  const warning = "It is uncertain whether these calls took effect. Check before you repeat any:";
  return cut([loss, warning, ...calls].join("\n"), 8 * KIB);
}

/** One continuation follows. A second loss fails the turn, which may itself be what ends its sandboxes. */
export function lose(change: Change, active: ActiveTurn, attempt: LiveAttempt, reason: string): void {
  if (active.hasStarted) addNote(active, noteOfLoss(change, attempt));
  endAttempt(change, active, "lost", false);
  if (attempt.stopping?.reason === "interrupt") endTurn(change, active, "interrupted");
  else if (active.wasLost) endTurn(change, active, "failed", `The sandbox was lost again: ${reason}`);
  else {
    active.wasLost = true;
    for (const message of active.steering) message.isDelivered = false;
    expireRequests(change, ({ call }) => !call);
    const text = `The sandbox was lost: ${reason} The turn goes on in a new one, from its last save.`;
    change.addItem(active.id, { type: "notice", text });
  }
}

function takeItem(change: Change, active: ActiveTurn, attempt: LiveAttempt, { id: ownId, ...item }: Item): void {
  if (item.type === "user_message" || item.type === "inbound_message") return;
  const id = scopedId(attempt, ownId);
  const known = change.findItem(id);
  if (known) {
    // Most often only the status is new, and the text has been streamed.
    const changes = Object.entries(item).filter(([name, value]) => value !== Reflect.get(known, name));
    if (changes.length > 0) change.emit({ type: "item_changed", itemId: id, changes: Object.fromEntries(changes) });
  } else change.addItem(active.id, item, id);
  attempt.runningItemIds = attempt.runningItemIds.filter((other) => other !== id);
  if ((item.status ?? known?.status) === "running" && attempt.runningItemIds.push(id) > RUNNING_ITEMS_MAX_COUNT)
    abandon(change, active, "failed", `The agent had more than ${RUNNING_ITEMS_MAX_COUNT} things running at once.`);
}

function takeText(change: Change, itemId: string, more: string): void {
  const item = change.findItem(itemId);
  const text = item && more.slice(0, ITEM_TEXT_MAX_CHARACTERS - item.text.length);
  if (text) change.emit({ type: "text", itemId, text });
}

function takeAsk(change: Change, active: ActiveTurn, attempt: LiveAttempt, ask: Ask): void {
  const id = scopedId(attempt, ask.id);
  if (attempt.stopping || change.state.requests.some((known) => known.id === id)) return;
  if (asksTooMuch(change, ask)) {
    abandon(change, active, "failed", "The agent asked too much at once.");
    return;
  }
  const request = { ...ask, id, turnId: active.id, status: "pending", response: null, respondedBy: null } as const;
  // Only the server raises an approval.
  change.emit({ type: "request_added", request: { ...request, kind: "question" } });
}

function takeSavepoint({ state, work }: Change, active: ActiveTurn, attempt: LiveAttempt, savepoint: Savepoint): void {
  const { agent, stopping } = attempt;
  const file = savepoint.conversation;
  const conversation = file && agent ? { file, agent: agent.slug, kind: agent.kind } : null;
  if (file && file !== work.position.conversation?.file) {
    // What the agent was told is now in its conversation. One that is stopping may have notes for the next.
    if (!stopping) active.notes = [];
    active.steering = active.steering.filter(({ isDelivered }) => !isDelivered);
  }
  work.position = { sha: state.isReadOnly ? work.position.sha : savepoint.sha, conversation };
}

function firstOf(files: Turn["changedFiles"]): Turn["changedFiles"] {
  let characters = 0;
  return files.filter(({ path }) => {
    characters += path.length + 30;
    return characters <= CHANGED_PATHS_MAX_CHARACTERS;
  });
}

function takeEnd(
  change: Change,
  active: ActiveTurn,
  attempt: LiveAttempt,
  end: RunnerReport & { type: "ended" },
): void {
  takeSavepoint(change, active, attempt, end.savepoint);
  if (end.changedFiles.length > 0) change.changeTurn(active.id, { changedFiles: firstOf(end.changedFiles) });
  // It may have pushed more than it could save.
  if (end.status === "failed") change.work.branchMover = change.turn(active.id).sentBy;
  const reason = end.status === "completed" ? undefined : attempt.stopping?.reason;
  if (reason === "cap" || reason === "response") {
    endAttempt(change, active, "suspended", true);
    if (reason === "cap") addNote(active, "Your work was paused at a spending cap, which has now been raised.");
    return;
  }
  const status = reason ? "interrupted" : end.status;
  endAttempt(change, active, status, true);
  if (status !== "completed" || !lacksResult(change.turn(active.id)))
    endTurn(change, active, status, status === "failed" ? end.error || "The agent failed." : undefined);
  else if (attempt.stopping?.reason === "interrupt") endTurn(change, active, "interrupted");
  else remind(change, active);
}

export function takeReport(change: Change, active: ActiveTurn, attempt: LiveAttempt, report: RunnerReport): void {
  attempt.reportedCharacters += JSON.stringify(report).length;
  if (attempt.reportedCharacters > ATTEMPT_MAX_CHARACTERS) {
    abandon(change, active, "failed", "The agent wrote more than one turn can hold. Ask it to go on.");
    return;
  }
  switch (report.type) {
    case "started":
      active.hasStarted = true;
      break;
    case "item":
      takeItem(change, active, attempt, report.item);
      break;
    case "text":
      takeText(change, scopedId(attempt, report.itemId), report.text);
      break;
    case "asked":
      takeAsk(change, active, attempt, report.ask);
      break;
    case "steered":
      for (const message of active.steering) message.isDelivered ||= message.itemId === report.messageId;
      break;
    case "saved":
      takeSavepoint(change, active, attempt, report.savepoint);
      break;
    case "ended":
      takeEnd(change, active, attempt, report);
  }
}
