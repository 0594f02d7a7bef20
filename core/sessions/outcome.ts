// What a turn came to, for a program that sent its message and does not follow the session.
import { z } from "zod";
import { cut, exceedsBytes } from "../json.ts";
import { KIB, SIGNAL_MAX_BYTES } from "../limits.ts";
import type { Past } from "./engine/change.ts";
import { Ask } from "./items.ts";
import { type SessionRequest, type SessionState, Turn } from "./state.ts";

const REQUEST_MAX_CHARACTERS = 4 * KIB;
const OPTION_MAX_CHARACTERS = 200;

export const PendingRequest = Ask.pick({ kind: true, text: true, options: true }).extend({
  id: z.string(),
  takesText: z.boolean().describe("Whether a delivery with its id as requestId can answer it"),
});
export type PendingRequest = z.infer<typeof PendingRequest>;

export const TurnOutcome = Turn.pick({ number: true, status: true, error: true, usage: true, checkpoint: true }).extend(
  {
    sessionId: z.string(),
    turnId: z.string(),
    text: z.string().describe("The agent's last message"),
    isTextCut: z.boolean(),
    result: Turn.shape.result.describe("Of a completed turn that was sent with a resultSchema"),
    request: PendingRequest.optional().describe("What it waits for a person to answer"),
  },
);
export type TurnOutcome = z.infer<typeof TurnOutcome>;

export const takesText = ({ kind, schema }: SessionRequest): boolean => kind === "question" && !schema;

export function pendingRequestOf({ requests }: SessionState, turnId?: string): PendingRequest | undefined {
  const request = requests.find((one) => one.status === "pending" && (turnId ?? one.turnId) === one.turnId);
  return (
    request && {
      id: request.id,
      kind: request.kind,
      text: cut(request.text, REQUEST_MAX_CHARACTERS),
      options: request.options?.map((option) => cut(option, OPTION_MAX_CHARACTERS)),
      takesText: takesText(request),
    }
  );
}

export function outcomeOf(state: SessionState, past: Past, turn: Turn): TurnOutcome {
  const { id: turnId, number, status, error, usage, checkpoint, answerId } = turn;
  const answer = answerId ? past.item(answerId) : lastAnswerOf(state, turnId);
  return {
    sessionId: state.id,
    turnId,
    number,
    status,
    error,
    usage,
    checkpoint,
    text: answer?.text ?? "",
    isTextCut: answer?.file !== undefined,
    result: status === "completed" ? turn.result : undefined,
    request: pendingRequestOf(state, turnId),
  };
}

export function lastAnswerOf({ items }: SessionState, turnId: string): SessionState["items"][number] | undefined {
  return items.findLast((item) => item.turnId === turnId && item.type === "assistant_message" && item.text);
}

/** As JSON, with as much of its text as fits. */
export function signalValueOf(outcome: TurnOutcome): string {
  let json = JSON.stringify(outcome);
  for (let { text } = outcome; text && exceedsBytes(json, SIGNAL_MAX_BYTES); ) {
    text = text.slice(0, text.length * 0.9).replace(/[\ud800-\udbff]$/, "");
    json = JSON.stringify({ ...outcome, text, isTextCut: true });
  }
  return json;
}
