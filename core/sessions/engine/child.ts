// A session as a subagent: how it takes its parent's orders, and what it tells its parent.
import { invariant, Refusal } from "../../errors.ts";
import { cut } from "../../json.ts";
import { KIB } from "../../limits.ts";
import type { SessionCommand } from "../commands.ts";
import { ITEM_TEXT_MAX_CHARACTERS } from "../items.ts";
import { addUsage, familyActivityOf, type Sender, type SessionEvent, type SessionState, type Turn } from "../state.ts";
import type { Change, Past, Standing } from "./change.ts";
import { obey } from "./commands.ts";
import {
  type Draft,
  familyOf,
  type Letter,
  type Order,
  type Outgoing,
  post,
  type Report,
  type SubagentStatus,
} from "./family.ts";
import { passOn } from "./parent.ts";
import { cancelQueued } from "./turns.ts";

/** More than these is left for the parent to read in the subagent's own session. */
const ANSWER_MAX_CHARACTERS = 32 * KIB;
const SHOWN_REQUESTS_MAX_COUNT = 4;
const REQUEST_MAX_CHARACTERS = 300;
const NAMED_FILES_MAX_COUNT = 50;

export function takeOrder(change: Change, before: Standing, { from, number }: Letter, order: Order): void {
  const family = familyOf(change);
  invariant(from === change.state.parentId, "an order is not from the session's parent");
  if (number <= family.obeyed || order.type === "start") return;
  family.obeyed = number;
  post(change, from, { type: "status" });
  const { sender } = order;
  if (order.type === "stop") for (const turnId of change.work.queue) cancelQueued(change, turnId);
  const command: SessionCommand =
    order.type === "send"
      ? order.command
      : order.type === "stop"
        ? { type: "interrupt" }
        : { type: "archive", isArchived: order.isArchived };
  try {
    obey(change, command, sender);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (order.type === "send")
      post(change, from, { type: "needs", text: `It could not take your message. ${error.message}`, sender });
    return;
  }
  passOn(change, before, command, sender);
}

function draftOf(change: Change, event: SessionEvent): Draft | undefined {
  const needs = (turnId: string, text: string): Draft => ({ type: "needs", text, sender: change.turn(turnId).sentBy });
  if (event.type === "request_added") {
    const { turnId, kind, text } = event.request;
    return needs(turnId, `It waits for a person, who has been shown its ${kind}:\n${cut(text, KIB)}`);
  }
  if (event.type !== "turn_changed") return undefined;
  const { status = "", waitingFor } = event.changes;
  if (waitingFor === "cap") return needs(event.turnId, "It waits for a person to raise a spending cap.");
  return ["completed", "failed", "interrupted"].includes(status) ? { type: "ended", turnId: event.turnId } : undefined;
}

/** After every input, from the events that it gave. */
export function tellParent(change: Change): void {
  const { parentId } = change.state;
  if (!parentId) return;
  const events = change.events.filter(({ type }) => !["text", "item_added", "item_changed"].includes(type));
  const drafts = events.flatMap((event) => draftOf(change, event) ?? []);
  if (events.length > 0 && drafts.length === 0) drafts.push({ type: "status" });
  for (const draft of drafts) post(change, parentId, draft);
}

function statusOf(state: SessionState): SubagentStatus {
  const own = state.requests
    .filter(({ status }) => status === "pending")
    .map(({ id, kind, text }) => ({ sessionId: state.id, id, kind, text: cut(text, REQUEST_MAX_CHARACTERS) }));
  return {
    activity: familyActivityOf(state),
    isArchived: state.isArchived,
    usage: addUsage(state.usage, state.subagentUsage),
    requests: [...own, ...state.subagents.flatMap(({ requests }) => requests)].slice(0, SHOWN_REQUESTS_MAX_COUNT),
  };
}

function answerOf(past: Past, turn: Turn): string {
  for (const item of past.itemsBackwards()) {
    if (item.turnId === turn.id && item.type === "assistant_message") return cut(item.text, ANSWER_MAX_CHARACTERS);
    if (item.id === turn.messageId) break;
  }
  return "";
}

function reportOf(past: Past, turnId: string): Report {
  const turn = past.turn(turnId);
  invariant(turn, `the session has no turn ${turnId}`);
  const { status, error, result, changedFiles, sentBy: sender } = turn;
  const paths = changedFiles.slice(0, NAMED_FILES_MAX_COUNT).map(({ path }) => path);
  const parts = [
    `Its turn ended as ${status}. ${error?.message ?? ""}`.trim(),
    result && `Its result: ${JSON.stringify(result)}`,
    answerOf(past, turn),
    paths.length > 0 &&
      `It changed, on its own branch: ${paths.join(", ")}${changedFiles.length > paths.length ? " and more" : ""}`,
  ];
  const text = cut(parts.filter(Boolean).join("\n\n"), ITEM_TEXT_MAX_CHARACTERS - KIB);
  // Whoever stopped it did not mean for its parent to carry on.
  return { text, sender, wakes: status === "completed" || status === "failed" };
}

/** The last letter of one that is deleted, after which no other counts. */
export function farewellOf(state: SessionState): Letter {
  const number = Number.MAX_SAFE_INTEGER;
  const status: SubagentStatus = { ...statusOf(state), activity: "idle", isArchived: true, requests: [] };
  const sender = state.turns.at(-1)?.sentBy ?? state.createdBy;
  const report = familyActivityOf(state) === "idle" ? undefined : { text: "It was deleted.", sender, wakes: false };
  return {
    from: state.id,
    number,
    content: { type: "news", report, latest: { status, obeyed: number }, isGone: true },
  };
}

/** The letter that a draft stands for. */
export function letterOf({ state, work }: Standing, past: Past, { to, number, draft }: Outgoing): Letter {
  const letter = { from: state.id, number };
  const news = (report?: Report): Letter => {
    // Any earlier, the parent could see it at rest with a report still to come.
    const isLast = work.family?.outbox.findLast((other) => other.to === to)?.number === number;
    const latest = isLast ? { status: statusOf(state), obeyed: work.family?.obeyed ?? 0 } : undefined;
    return { ...letter, content: { type: "news", report, latest } };
  };
  const message = (itemId: string, sender: Sender): Letter => {
    const item = past.item(itemId);
    invariant(item?.input, `the session has no message ${itemId}`);
    const command = { ...JSON.parse(item.input), type: "send", text: item.text };
    return { ...letter, content: { type: "send", command, sender } };
  };
  switch (draft.type) {
    case "status":
      return news();
    case "ended":
      return news(reportOf(past, draft.turnId));
    case "needs":
      return news({ text: draft.text, sender: draft.sender, wakes: true });
    case "send":
      return message(draft.itemId, draft.sender);
    default:
      return { ...letter, content: draft };
  }
}
