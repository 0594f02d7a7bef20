// A simulation that cannot fail proves nothing. Each of these breaks the shard from outside, and one rule must say so.
import { expect, test } from "vitest";
import { type Sabotage, wrap } from "./shard-object.ts";
import { type Rule, simulate, Violation } from "./simulate.ts";

const PLANTED: [string, Rule, Sabotage][] = [
  [
    "a start's receipt is not kept",
    "starts",
    (_, { keys }) => wrap(keys, "receipt", (find, key) => (key.startsWith("start") ? undefined : find(key))),
  ],
  [
    "a signal's receipt is not kept",
    "signals",
    (_, { keys }) => wrap(keys, "receipt", (find, key) => (key.startsWith("signal") ? undefined : find(key))),
  ],
  ["early signals are lost in a reset", "signals", (_, { tables }) => tables.signals.clear()],
  [
    "runs that have ended are lost in a reset",
    "durable",
    (_, { tables }) => {
      for (const run of tables.runs.values()) if (run.endedAtMs !== undefined) tables.runs.delete(run.id);
    },
  ],
  [
    "a result is taken under any lease",
    "results",
    (shard, store) =>
      wrap(shard, "report", (take, report, nowMs) => {
        const isResult = report.type === "ended" && report.outcome.type === "succeeded";
        take(isResult ? { ...report, epoch: store.get(report.runId)?.epoch ?? 0 } : report, nowMs);
      }),
  ],
  ["a flow may open a wait that has ended", "results", (_, { records }) => wrap(records, "has", () => false)],
  [
    "a queue serves its newest run first",
    "keys",
    (shard) =>
      wrap(shard, "apply", (apply, runId, event, nowMs) => {
        const { workflowName, correlationKey } = shard.store.get(runId) ?? {};
        const queue = shard.store.keys.holdersOf(JSON.stringify([workflowName, correlationKey]), 100);
        apply(event.type === "dequeue" ? (queue.at(-1) ?? runId) : runId, event, nowMs);
      }),
  ],
  [
    "a limit lets one more through",
    "limits",
    ({ load }) => wrap(load, "countOf", (countOf, name) => Math.max(0, countOf(name) - 1)),
  ],
  [
    "the next in a queue is not told",
    "settles",
    (shard) =>
      wrap(shard, "apply", (apply, runId, event, nowMs) => {
        if (event.type !== "dequeue") apply(runId, event, nowMs);
      }),
  ],
  ["timers fire 10 ms early", "timers", (shard) => wrap(shard, "tick", (tick, nowMs) => tick(nowMs + 10))],
  [
    "a caller who has waited is served without tokens",
    "budgets",
    (_, __, budgets) =>
      wrap(budgets, "reserve", (reserve, buckets, hasWaited, nowMs) =>
        hasWaited ? 0 : reserve(buckets, false, nowMs),
      ),
  ],
  [
    "a cancel does not reach grandchildren",
    "families",
    (shard) =>
      wrap(shard, "apply", (apply, runId, event, nowMs) => {
        if (event.type !== "cancel" || shard.store.get(runId)?.parent?.depth !== 2) apply(runId, event, nowMs);
      }),
  ],
  [
    "a flow that suspends as its wait ends is not woken",
    "wakeups",
    (shard) =>
      wrap(shard, "apply", (apply, runId, event, nowMs) =>
        apply(runId, event.type === "suspended" ? { ...event, seenSequence: undefined } : event, nowMs),
      ),
  ],
  ["an ended run's signals stay", "leaks", (_, { signals }) => wrap(signals, "clear", () => {})],
];

test.each(PLANTED)("%s: caught by the rule %s", (_, rule, sabotage) => {
  for (let seed = 1; seed <= 200; seed++) {
    try {
      simulate(seed, sabotage);
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      expect(error.rule, `seed ${seed}: ${error.message}`).toBe(rule);
      return;
    }
  }
  expect.unreachable("200 seeds did not catch it");
});
