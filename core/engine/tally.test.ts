import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { Limits } from "../access/limits.ts";
import { Refusal } from "../errors.ts";
import { dayOf, minus, plus, roomOf, type Tally, tallyAt } from "./tally.ts";

const LAST_MINUTE_OF_YEAR = Date.parse("2026-12-31T23:59:00Z");

/** Seconds to wait, or 0. */
function waitAt(tally: Tally | undefined, limits: Limits, nowMs: number): number {
  try {
    roomOf(tallyAt(tally, limits, nowMs), limits);
    return 0;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return Object(error.details).retryAfterSeconds;
  }
}

test("no limit is ever passed, and one who waits as told is let in, and not much sooner", () => {
  const limit = (max: number) => fc.option(fc.integer({ min: 1, max }));
  const anyLimits = fc.record({ perMinute: limit(7), perDay: limit(20), perMonth: limit(30) });
  const gaps = fc.array(fc.oneof(fc.constant(0), fc.nat(20_000), fc.nat(9_000_000)), { minLength: 40, maxLength: 80 });
  const refused = new Set<boolean>();
  fc.assert(
    fc.property(anyLimits, gaps, (limits, gapsMs) => {
      let [nowMs, tally]: [number, Tally | undefined] = [LAST_MINUTE_OF_YEAR, undefined];
      const taken: number[] = [];
      for (const gapMs of gapsMs) {
        nowMs += gapMs;
        const seconds = waitAt(tally, limits, nowMs);
        refused.add(seconds > 0);
        if (seconds > 2) expect(waitAt(tally, limits, nowMs + (seconds - 2) * 1000)).toBeGreaterThan(0);
        // A quota can end less than a minute after the bucket was filled.
        if (seconds)
          expect(waitAt(tally, limits, nowMs + seconds * 1000)).toBeLessThanOrEqual(
            limits.perDay || limits.perMonth ? 61 : 0,
          );
        if (seconds) continue;
        tally = plus(tallyAt(tally, limits, nowMs), 1);
        taken.push(nowMs);
        const within = (length: number) =>
          taken.filter((at) => dayOf(at).slice(0, length) === dayOf(nowMs).slice(0, length));
        expect(within(10).length).toBeLessThanOrEqual(limits.perDay ?? Infinity);
        expect(within(7).length).toBeLessThanOrEqual(limits.perMonth ?? Infinity);
        for (const [index, at] of taken.entries())
          expect(taken.length - index).toBeLessThanOrEqual(
            (limits.perMinute ?? Infinity) * (1.000001 + (nowMs - at) / 60_000),
          );
      }
    }),
    { seed: 1, numRuns: 60 },
  );
  expect(refused.size).toBe(2);
});

test("starts that were lent yesterday do not come off today's count", () => {
  const limits = { perMinute: null, perDay: 10, perMonth: 10 };
  const yesterday = plus(tallyAt(undefined, limits, LAST_MINUTE_OF_YEAR), 8);
  expect(minus(yesterday, 5, LAST_MINUTE_OF_YEAR)).toMatchObject({ today: 3, thisMonth: 3 });
  const today = plus(tallyAt(yesterday, limits, LAST_MINUTE_OF_YEAR + 60_000), 6);
  expect(minus(today, 5, LAST_MINUTE_OF_YEAR)).toMatchObject({ today: 6, thisMonth: 6 });
});
