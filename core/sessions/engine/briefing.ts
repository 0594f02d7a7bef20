// What a runner and a fork are told, worked out from a session's standing.

import { invariant, refuse } from "../../errors.ts";
import { cut } from "../../json.ts";
import { KIB } from "../../limits.ts";
import type { Attempt, Message, RunnerCommand } from "../../protocol/agent.ts";
import { describeMove } from "../checkout.ts";
import { charactersOf, SNAPSHOT_BOUNDS } from "../fold.ts";
import { wordsOf } from "../items.ts";
import { isOpen, type SessionItem } from "../state.ts";
import type { Inheritance } from "./advance.ts";
import type { Past, Standing } from "./change.ts";
import { scopedId } from "./reports.ts";
import { demandOf } from "./results.ts";
import { isToolUse } from "./turns.ts";

/** The oldest of a longer conversation is left out of its hand-off. */
export const HAND_OFF_MAX_CHARACTERS = 32 * KIB;
const SCANNED_ITEMS_MAX_COUNT = 1000;
const MESSAGE_MAX_CHARACTERS = 8 * KIB;
const TOOL_USE_MAX_CHARACTERS = 200;

/** The latest items that fit, of the turns up to `ordinal` that still stand, in the order in which they were lived. */
function historyOf(past: Past, ordinal: number, fits: (item: SessionItem) => boolean): SessionItem[] {
  const ordinals = new Map<string | null, number | null>([[null, 0]]);
  const found: { item: SessionItem; order: number }[] = [];
  let scanned = 0;
  for (const item of past.itemsBackwards()) {
    if (item.turnId !== null && !ordinals.has(item.turnId)) {
      const turn = past.turn(item.turnId);
      ordinals.set(item.turnId, !turn || turn.status === "rolled_back" ? null : turn.ordinal);
    }
    const order = ordinals.get(item.turnId) ?? Infinity;
    if (order > ordinal) continue;
    if (++scanned > SCANNED_ITEMS_MAX_COUNT || !fits(item)) break;
    found.push({ item, order });
  }
  return found.sort((a, b) => a.order - b.order || a.item.number - b.item.number).map(({ item }) => item);
}

function lineOf(item: SessionItem): string {
  const { type, text, title = "", input = "", status = "completed" } = item;
  if (type === "inbound_message" && item.sessionId) return `${cut(wordsOf(item), MESSAGE_MAX_CHARACTERS)}\n\n`;
  if (isToolUse(type)) return `[${type}, ${status}] ${cut(`${title} ${input}`.trim(), TOOL_USE_MAX_CHARACTERS)}\n\n`;
  if (type === "reasoning" || type === "notice") return "";
  return `${type === "user_message" ? "User" : "Assistant"}: ${cut(text, MESSAGE_MAX_CHARACTERS)}\n\n`;
}

function handOffOf(past: Past, ordinal: number): string {
  let characters = 0;
  const history = historyOf(past, ordinal, (item) => {
    characters += lineOf(item).length;
    return characters <= HAND_OFF_MAX_CHARACTERS;
  });
  const lines = history.map(lineOf).join("");
  const part = characters > HAND_OFF_MAX_CHARACTERS ? "the latest part" : "a record";
  return lines && `You are taking over a conversation. This is ${part} of it:\n\n${lines}The record ends here.`;
}

function messageOf(past: Past, itemId: string): Message {
  const item = past.item(itemId);
  invariant(item, `the session has no message ${itemId}`);
  return { text: wordsOf(item), attachments: item.attachments };
}

export type Briefing = Pick<Attempt, "from" | "turnSha" | "handOff" | "message">;

/** For the live attempt, once its agent is known. */
export function briefingOf({ work: { active, position } }: Standing, past: Past): Briefing {
  const agent = active?.attempt?.agent;
  const turn = active && past.turn(active.id);
  invariant(active && agent && turn?.ordinal, "there is no attempt to brief");
  const { sha, conversation } = position;
  const isOwn = conversation?.agent === agent.slug && conversation.kind === agent.kind;
  const sent = messageOf(past, turn.messageId);
  const moved = turn.checkout ? [describeMove(turn.checkout)] : [];
  const message = { ...sent, text: [...moved, ...demandOf(turn), sent.text].join("\n\n") };
  // To hear its message twice would invite it to repeat what may already be done.
  const hasMessage = active.wasLost && isOwn && conversation.file !== turn.conversation.before?.file;
  const goOn = hasMessage
    ? { text: "Go on with your work, without repeating what is done." }
    : { ...message, text: `Go on with your work on this message, without repeating what is done:\n\n${message.text}` };
  return {
    from: { sha, conversation: isOwn ? conversation.file : null },
    turnSha: turn.checkpoint.before,
    handOff: handOffOf(past, active.hasStarted ? turn.ordinal : turn.ordinal - 1),
    message: active.hasStarted ? { ...goOn, text: [...active.notes, goOn.text].join("\n\n") } : message,
  };
}

/** All that the live attempt's runner should have been told since, by a key that tells one command from another. */
export function* laterCommands({ state, work }: Standing, past: Past): Generator<[string, () => RunnerCommand]> {
  const { attempt, steering = [] } = work.active ?? {};
  if (!attempt) return;
  const attemptId = attempt.id;
  if (attempt.stopping) return yield [`${attemptId} stop`, () => ({ type: "interrupt", attemptId })];
  for (const { itemId: messageId, isDelivered } of steering) {
    const steer = (): RunnerCommand => ({ type: "steer", attemptId, messageId, message: messageOf(past, messageId) });
    if (!isDelivered) yield [`${attemptId} ${messageId}`, steer];
  }
  const prefix = scopedId(attempt, "");
  for (const { id, response } of state.requests) {
    if (response && id.startsWith(prefix))
      yield [id, () => ({ type: "respond", attemptId, requestId: id.slice(prefix.length), response })];
  }
}

/** As the session stood after that turn, or else after its last that has ended. */
export function inheritanceOf({ work }: Standing, past: Past, turnId: string | undefined): Inheritance {
  const active = work.active && past.turn(work.active.id);
  let ordinal = active ? work.begunCount - 1 : work.begunCount;
  let position = active ? { sha: active.checkpoint.before, conversation: active.conversation.before } : work.position;
  if (turnId !== undefined) {
    const turn = past.turn(turnId) ?? refuse("not_found", `This session has no turn "${cut(turnId, 100)}".`);
    if (turn.ordinal === null || isOpen(turn) || turn.status === "rolled_back")
      refuse("wrong_state", `${turnId} is ${turn.status}. A fork begins after a turn that has ended and still stands.`);
    ordinal = turn.ordinal;
    position = { sha: turn.checkpoint.after, conversation: turn.conversation.after };
  }
  let [count, characters] = [0, 0];
  const items = historyOf(past, ordinal, (item) => {
    characters += charactersOf(item);
    return ++count <= SNAPSHOT_BOUNDS.items && characters <= SNAPSHOT_BOUNDS.itemCharacters;
  });
  return { position, items };
}
