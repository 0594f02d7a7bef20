// What each command does. One that is refused has changed nothing.

import { refuse } from "../../errors.ts";
import { cut } from "../../json.ts";
import { KIB } from "../../limits.ts";
import type { CommandOf, SessionCommand } from "../commands.ts";
import { checkAnswer } from "../elicitation.ts";
import { ITEM_TEXT_MAX_CHARACTERS, wordsOf } from "../items.ts";
import { checkResultSchema } from "../result-schema.ts";
import { isOpen, isSameSender, type Sender } from "../state.ts";
import type { Change } from "./change.ts";
import { noteOfApproval } from "./raised.ts";
import { addNote, addTurn, cancelQueued, interruptTurn, nextTurnId } from "./turns.ts";

/** With this many messages waiting, another is refused. */
export const QUEUE_MAX_COUNT = 100;

const TITLE_MAX_CHARACTERS = 80;

function send(change: Change, command: CommandOf<"send">, sender: Sender): string {
  const { text, attachments, dispatch, resultSchema, checkout } = command;
  if (resultSchema) checkResultSchema(resultSchema);
  if (resultSchema && dispatch === "steer")
    refuse("invalid_request", "A message with a resultSchema needs a turn of its own, so it cannot steer.");
  const { active, queue } = change.work;
  if (queue.length + (active?.steering.length ?? 0) >= QUEUE_MAX_COUNT)
    refuse("over_limit", `${QUEUE_MAX_COUNT} messages are waiting in this session. Let it catch up, or cancel some.`);
  if (!change.state.title) {
    const title = text.trim().slice(0, TITLE_MAX_CHARACTERS).split("\n", 1).join().toWellFormed();
    change.emit({ type: "changed", changes: { title } });
  }
  const message = { type: "user_message", text, ...(attachments && { attachments }) } as const;
  // A turn acts with its sender's access, which nobody else may borrow.
  if (dispatch === "steer" && active && isSameSender(change.turn(active.id).sentBy, sender)) {
    active.steering.push({ itemId: change.addItem(active.id, message), isDelivered: false });
    return active.id;
  }
  if (dispatch === "interrupt" && active) interruptTurn(change, active);
  const messageId = change.addItem(nextTurnId(change), message);
  return addTurn(change, messageId, sender, dispatch === "interrupt" ? "first" : "last", { resultSchema, checkout });
}

/** A turn that has ended is left as it is, since whoever stops one always races with its end. */
function interrupt(change: Change, turnId: string | undefined): string | undefined {
  const { active } = change.work;
  if (active && (turnId ?? active.id) === active.id) {
    interruptTurn(change, active);
    return active.id;
  }
  if (turnId !== undefined && change.turn(turnId).status === "queued") cancelQueued(change, turnId);
  return turnId;
}

function retry(change: Change, turnId: string, sender: Sender): string {
  const turn = change.turn(turnId);
  if (isOpen(turn) || turn.status === "completed")
    refuse("wrong_state", `${turnId} is ${turn.status}. Only a turn that ended without completing can be retried.`);
  const message = change.item(turn.messageId);
  const { resultSchema, checkout } = turn;
  return send(
    change,
    { type: "send", text: wordsOf(message), attachments: message.attachments, resultSchema, checkout },
    sender,
  );
}

export function refuseUnknownRequest(id: string): never {
  refuse("not_found", `This session has no pending request "${cut(id, 100)}".`);
}

function respond(change: Change, { requestId, response }: CommandOf<"respond">, respondedBy: Sender): string {
  const request = change.state.requests.find(({ id }) => id === requestId);
  const { active } = change.work;
  if (!request) refuseUnknownRequest(requestId);
  if (request.status !== "pending" || !active) refuse("wrong_state", `That request is ${request.status}.`);
  if (request.kind === "approval" && response.approved === undefined)
    refuse("invalid_request", "That request is for an approval, so its response needs approved: true or false.");
  if (request.kind === "question" && Object.keys(response).length === 0)
    refuse("invalid_request", "That request is a question, so its response needs a text or a value.");
  const json = JSON.stringify(response);
  if (json.length > ITEM_TEXT_MAX_CHARACTERS)
    refuse("too_large", `A response is at most ${ITEM_TEXT_MAX_CHARACTERS} characters of JSON.`);
  if (request.call?.connector && request.schema) checkAnswer(request.schema, response);
  change.emit({ type: "request_changed", requestId, changes: { status: "resolved", response, respondedBy } });
  if (!active.attempt || active.attempt.stopping) {
    const asked =
      request.kind === "approval"
        ? noteOfApproval(request, response.approved === true)
        : `You asked: ${cut(request.text, 2 * KIB)}`;
    addNote(active, `${asked}\nThe response: ${cut(json, 8 * KIB)}`);
  }
  return request.turnId;
}

function rollback(change: Change, turnId: string, sender: Sender): string {
  const { work } = change;
  const { ordinal, status, checkpoint, conversation } = change.turn(turnId);
  if (work.active) refuse("wrong_state", `${work.active.id} has not ended. Interrupt it, or wait for it, first.`);
  if (ordinal === null || status === "rolled_back")
    refuse("wrong_state", `${turnId} is ${status}, so there is nothing of it to undo.`);
  for (const turn of change.past.turnsBegunFrom(ordinal))
    if (turn.status !== "rolled_back") change.changeTurn(turn.id, { status: "rolled_back" });
  work.position = { sha: checkpoint.before, conversation: conversation.before };
  work.branchMover = sender;
  work.snapshotSha = undefined;
  return turnId;
}

/** It counts from the next attempt. Another agent begins with its own model and effort. */
function switchAgent(change: Change, { agent, model, effort }: CommandOf<"switch">): undefined {
  const kept = agent === undefined || agent === change.state.agent ? change.state : { model: null, effort: null };
  change.emit({
    type: "changed",
    changes: {
      agent: agent ?? change.state.agent,
      model: model === undefined ? kept.model : model,
      effort: effort === undefined ? kept.effort : effort,
    },
  });
}

function archive(change: Change, isArchived: boolean): undefined {
  if (isArchived !== change.state.isArchived) change.emit({ type: "changed", changes: { isArchived } });
  if (!isArchived) return;
  for (const turnId of change.work.queue) cancelQueued(change, turnId);
  interrupt(change, undefined);
}

/** Gives the turn that the command concerns. A fork changes nothing in its source. */
export function obey(change: Change, command: SessionCommand, sender: Sender): string | undefined {
  if (command.type === "fork") return command.turnId;
  if (command.type === "archive") return archive(change, command.isArchived ?? true);
  if (change.state.isArchived)
    refuse("wrong_state", "This session is archived. Fork it, or send archive with isArchived: false.");
  switch (command.type) {
    case "send":
      return send(change, command, sender);
    case "interrupt":
      return interrupt(change, command.turnId);
    case "retry":
      return retry(change, command.turnId, sender);
    case "respond":
      return respond(change, command, sender);
    case "rollback":
      return rollback(change, command.turnId, sender);
    case "switch":
      return switchAgent(change, command);
  }
}
