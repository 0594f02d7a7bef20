// What one holder has started, against its limits. The rate is a bucket that drains; the quotas begin again at midnight UTC.
import type { Limits } from "../access/limits.ts";
import { refuse } from "../errors.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** Whose limits a start counts against, and the shard that keeps that holder's tally. */
export interface Metered {
  holderId: string;
  limits: Limits;
  homeShard: number;
}

export interface Tally {
  atMs: number;
  /** How full the bucket is. */
  recent: number;
  today: number;
  thisMonth: number;
}

export const dayOf = (atMs: number): string => new Date(atMs).toISOString().slice(0, 10);

const nextDayMs = (atMs: number): number => (Math.floor(atMs / DAY_MS) + 1) * DAY_MS;

function nextMonthMs(atMs: number): number {
  const date = new Date(atMs);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
}

/** A clock that steps back changes nothing. */
export function tallyAt(tally: Tally | undefined, { perMinute }: Limits, nowMs: number): Tally {
  if (!tally) return { atMs: nowMs, recent: 0, today: 0, thisMonth: 0 };
  const atMs = Math.max(nowMs, tally.atMs);
  const capacity = perMinute ?? 0;
  return {
    atMs,
    recent: Math.max(0, Math.min(tally.recent, capacity) - ((atMs - tally.atMs) * capacity) / MINUTE_MS),
    today: atMs < nextDayMs(tally.atMs) ? tally.today : 0,
    thisMonth: atMs < nextMonthMs(tally.atMs) ? tally.thisMonth : 0,
  };
}

export function plus({ atMs, recent, today, thisMonth }: Tally, count: number): Tally {
  return { atMs, recent: recent + count, today: today + count, thisMonth: thisMonth + count };
}

/** Takes back starts that were counted at `countedAtMs` and never made. */
export function minus(tally: Tally, count: number, countedAtMs: number): Tally {
  const less = (used: number, untilMs: number): number => (tally.atMs < untilMs ? Math.max(0, used - count) : used);
  return {
    atMs: tally.atMs,
    recent: less(tally.recent, countedAtMs + MINUTE_MS),
    today: less(tally.today, nextDayMs(countedAtMs)),
    thisMonth: less(tally.thisMonth, nextMonthMs(countedAtMs)),
  };
}

/** The message is for a model, which must know whether to wait or to stop. */
function refuseQuota(limit: keyof Limits, count: number, untilMs: number, nowMs: number): never {
  const [period, resetsAt] = [limit === "perDay" ? "day" : "month", new Date(untilMs).toISOString()];
  refuse(
    "over_limit",
    `You have used all ${count} tool calls, messages and starts that you have each ${period}, so nothing was started. ` +
      `Do not try again before ${resetsAt}. The project's owner can raise the limit.`,
    { limit, retryAfterSeconds: Math.ceil((untilMs - nowMs) / 1000), resetsAt },
  );
}

/** How many more may start now. Where none may, it refuses by the limit that lasts longest. */
export function roomOf({ atMs, recent, today, thisMonth }: Tally, { perMinute, perDay, perMonth }: Limits): number {
  if (perMonth !== null && thisMonth >= perMonth) refuseQuota("perMonth", perMonth, nextMonthMs(atMs), atMs);
  if (perDay !== null && today >= perDay) refuseQuota("perDay", perDay, nextDayMs(atMs), atMs);
  if (perMinute !== null && recent + 1 > perMinute) {
    // The millisecond is for rounding, so that one who waits exactly this long is let in.
    const retryAfterSeconds = Math.ceil((((recent + 1 - perMinute) * MINUTE_MS) / perMinute + 1) / 1000);
    refuse(
      "over_limit",
      `You may make ${perMinute} tool calls, messages and starts a minute, so nothing was started. ` +
        `Wait ${retryAfterSeconds} s, then send the same call again.`,
      { limit: "perMinute", retryAfterSeconds },
    );
  }
  const [rate, day, month] = [perMinute ?? Infinity, perDay ?? Infinity, perMonth ?? Infinity];
  return Math.min(Math.floor(rate - recent), day - today, month - thisMonth);
}
