// A run at rest, in a shard and in history alike. Its values stand apart so that they are never escaped twice.
import type { StoredValue } from "../values.ts";
import type { Run } from "./run.ts";

export type RunRow = { state: string; input: StoredValue; value: StoredValue };

export function stateOf(run: Run): string {
  return JSON.stringify({ ...run, input: undefined, value: undefined });
}

export function runOf({ state, input, value }: RunRow): Run {
  return Object.assign(JSON.parse(state), { input, value });
}

const STATE_TYPICAL_CHARACTERS = 600;

/** Roughly, in characters, without the cost of writing it out. */
export function sizeOf({ input, value, error }: Run): number {
  return (
    STATE_TYPICAL_CHARACTERS + input.length + value.length + (error?.message.length ?? 0) + (error?.stack?.length ?? 0)
  );
}

/** Text in a form that Postgres can hold, and in which the same form of a part of it can be looked for. */
export function searchableText(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}
