// A turn that was sent with a schema completes only with a result.
import { refuse } from "../../errors.ts";
import type { JsonObject } from "../result-schema.ts";
import type { Turn } from "../state.ts";
import type { ActiveTurn, Change } from "./change.ts";
import { addNote, endTurn, expireRequests } from "./turns.ts";

/** A turn that still has no result after so many reminders fails. */
export const REMINDERS_MAX_COUNT = 2;

export const lacksResult = ({ resultSchema, result }: Turn): boolean => Boolean(resultSchema) && !result;

/** What the agent is told with its message. */
export function demandOf({ resultSchema }: Turn): string[] {
  if (!resultSchema) return [];
  return [
    `Before you end this turn, call the tool submit_result with input that fits this JSON Schema: ${JSON.stringify(resultSchema)}.`,
  ];
}

/** The gateway has checked it. A later one takes its place. */
export function takeResult(change: Change, attemptId: string, result: JsonObject): void {
  const { active } = change.work;
  if (active?.attempt?.id !== attemptId) refuse("wrong_state", "This attempt has ended.");
  change.changeTurn(active.id, { result });
}

/** After an attempt that completed without one. The next attempt carries the reminder. */
export function remind(change: Change, active: ActiveTurn): void {
  active.reminderCount = (active.reminderCount ?? 0) + 1;
  if (active.reminderCount > REMINDERS_MAX_COUNT) {
    const problem = `The agent submitted no result that fits the schema, though it was reminded ${REMINDERS_MAX_COUNT} times.`;
    endTurn(change, active, "failed", problem);
    return;
  }
  expireRequests(change);
  addNote(active, "You stopped without a result. Only an accepted call of submit_result counts, and text does not.");
  change.addItem(active.id, { type: "notice", text: "The agent was reminded to submit its result." });
}
