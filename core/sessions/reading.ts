// What is read off a session's state. It is apart from the schemas, so that a browser can fold without loading them.
import type { Activity, ModelUsage, SessionState, Turn } from "./state.ts";

export const NO_USAGE: ModelUsage = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  costUsd: 0,
  unpricedCalls: 0,
};

export function addUsage(some: ModelUsage, more: ModelUsage): ModelUsage {
  const total = { ...some };
  for (const name of Object.keys(total) as (keyof ModelUsage)[]) total[name] += more[name];
  return total;
}

export const isOpen = ({ status }: Pick<Turn, "status">): boolean =>
  ["queued", "preparing", "running", "waiting"].includes(status);

/** Turns that are queued behind one that waits are waiting too. */
export function activityOf({ turns }: SessionState): Activity {
  if (turns.some(({ status }) => status === "waiting")) return "waiting";
  return turns.some(isOpen) ? "working" : "idle";
}

/** Of it and its subagents together. One that waits for a person outranks all. */
export function familyActivityOf(state: SessionState): Activity {
  const all = [activityOf(state), ...state.subagents.map(({ activity }) => activity)];
  return (["waiting", "working"] as const).find((activity) => all.includes(activity)) ?? "idle";
}
