import { expect, test } from "vitest";
import { simulate } from "./simulate.ts";
import { FAULTS } from "./world.ts";

const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const SEEDS = Number(process.env.SEEDS ?? (import.meta.env.MODE === "simulate" ? 10_000 : 200));

/** Fewer seeds than this are a repeat of one that failed, and need not meet everything. */
const COVERING_SEEDS = 200;

const HAPPENINGS = [
  ...["completed", "failed", "canceled", "canceling", "paused"].map((status) => `run ${status}`),
  ...["succeeded", "failed", "lost", "canceled"].map((status) => `attempt ${status}`),
  ...["buffered", "resumed", "discarded"].map((status) => `signal ${status}`),
  ...["approved", "rejected", "timed_out"].map((status) => `approval ${status}`),
  ...["pause resumed", "pause timed_out", "sleep completed", "child completed", "child failed", "recorded"],
  ...["queued", "debounced", "onFailure", "moved", "asked to yield", "granted", "blocked", "came back"],
];

test(`every rule holds for ${SEEDS} seeds from ${FIRST_SEED}`, { timeout: 30_000 + 300 * SEEDS }, () => {
  const totals: Record<string, number> = {};
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
    for (const [label, count] of simulateOrBlame(seed)) totals[label] = (totals[label] ?? 0) + count;
  }
  if (SEEDS !== COVERING_SEEDS) console.log(totals);
  if (SEEDS >= COVERING_SEEDS) expect([...FAULTS, ...HAPPENINGS].filter((label) => !totals[label])).toEqual([]);
});

test("a seed gives the same history every time", () => {
  expect(simulate(7)).toEqual(simulate(7));
  expect(simulate(7)).not.toEqual(simulate(8));
});

/** The engine's own invariants throw too, and do not know the seed. */
function simulateOrBlame(seed: number) {
  try {
    return simulate(seed);
  } catch (cause) {
    throw new Error(`Seed ${seed} failed. Repeat it with: FIRST_SEED=${seed} SEEDS=1 npm run simulate`, { cause });
  }
}
