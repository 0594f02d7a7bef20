import { refuse } from "../../core/errors.ts";
import type { Inspection } from "../../core/operations/session-calls.ts";
import { outcomeOf, pendingRequestOf, type TurnOutcome } from "../../core/sessions/outcome.ts";
import { isOpen, summaryOf, type Turn } from "../../core/sessions/state.ts";
import type { Log } from "./log.ts";

/** `wait` is called if the turn has not ended. */
export async function inspect(
  log: Log,
  turnId: string | undefined,
  wait?: () => Promise<unknown>,
): Promise<Inspection> {
  const id = turnId ?? log.state.turns.at(-1)?.id;
  const find = (): Turn | undefined =>
    id === undefined ? undefined : (log.turn(id) ?? refuse("not_found", "This session has no such turn."));
  const before = find();
  if (before && isOpen(before)) await wait?.();
  const turn = find();
  const { state } = log;
  return { ...summaryOf(state), turn: turn ? outcomeOf(state, log, turn) : null, request: pendingRequestOf(state) };
}

export function* outcomesOf(log: Log, below: number | undefined): Generator<TurnOutcome> {
  for (const turn of log.turns.backwards(below)) yield outcomeOf(log.state, log, turn);
}
