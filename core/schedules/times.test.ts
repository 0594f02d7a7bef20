import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeIssue } from "../options/workflow.ts";
import { ScheduleConfig } from "./config.ts";
import { timesOf } from "./times.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

function next(cron: string, timezone: string, after: string, count: number) {
  const times = timesOf(ScheduleConfig.parse({ cron, timezone }));
  let ms = Date.parse(`${after}Z`);
  return Array.from({ length: count }, () => {
    ms = Number(times.firstAfter(ms));
    return new Date(ms).toISOString().slice(5, 16);
  }).join(" ");
}

test.each([
  ["30 2 * * *", "America/New_York", "2025-03-08T00:00", "03-08T07:30 03-09T07:00 03-10T06:30"],
  ["*/20 2,3 * * *", "America/New_York", "2025-03-09T00:00", "03-09T07:00 03-09T07:20 03-09T07:40"],
  ["30 1 * * *", "America/New_York", "2025-11-01T00:00", "11-01T05:30 11-02T05:30 11-03T06:30"],
  ["*/30 * * * *", "America/New_York", "2025-11-02T04:45", "11-02T05:00 11-02T05:30 11-02T07:00"],
  ["15 2 * * *", "Australia/Lord_Howe", "2025-10-03T00:00", "10-03T15:45 10-04T15:30 10-05T15:15"],
  ["45 1 * * *", "Australia/Lord_Howe", "2025-04-04T00:00", "04-04T14:45 04-05T14:45 04-06T15:15"],
  ["@daily", "America/Santiago", "2025-09-06T00:00", "09-06T04:00 09-07T04:00 09-08T03:00"],
  ["30 23 * * SAT", "America/Nuuk", "2025-03-22T12:00", "03-23T01:30 03-30T01:00 04-06T00:30"],
  ["0 9 * * *", "Pacific/Apia", "2011-12-29T00:00", "12-29T19:00 12-30T10:00 12-30T19:00"],
])("%s in %s, across the change after %s", (cron, timezone, after, expected) => {
  expect(next(cron, timezone, after, 3)).toBe(expected);
});

describe("against an oracle that walks the minutes", () => {
  // By an hour, half an hour and two hours; at midnight, into it and back across it; and by a whole day.
  const CHANGES = Object.entries({
    "America/New_York": ["2025-03-09", "2025-11-02"],
    "Europe/Berlin": ["2024-03-31", "2025-10-26"],
    "Australia/Lord_Howe": ["2025-04-05", "2025-10-04"],
    "America/Santiago": ["2025-04-06", "2025-09-07"],
    "America/Havana": ["2025-03-09", "2025-11-02"],
    "America/Nuuk": ["2025-03-30", "2025-10-26"],
    "Antarctica/Troll": ["2025-03-30", "2025-10-26"],
    "Pacific/Chatham": ["2025-04-05", "2025-09-27"],
    "Pacific/Apia": ["2011-12-30"],
  }).flatMap(([zone, days]) => days.map((day) => [zone, day] as const));

  /** Each real minute, with the minutes of the clock that it is the first to reach or pass. */
  function walk(timeZone: string, day: string) {
    const clock = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
    const read = (ms: number) => Date.parse(`${clock.format(ms).replace(" ", "T")}Z`);
    const minutes: { ms: number; reaches: Date[] }[] = [];
    let ms = Date.parse(day) - 2 * DAY_MS;
    for (let highest = read(ms - MINUTE_MS); minutes.length < 5 * 1440; ms += MINUTE_MS) {
      const reaches: Date[] = [];
      for (const shown = read(ms); highest < shown; highest += MINUTE_MS) reaches.push(new Date(highest + MINUTE_MS));
      minutes.push({ ms, reaches });
    }
    return minutes;
  }

  /** A field's text, and beside it what that means. */
  function field(min: number, max: number, starWeight: number) {
    const value = fc.integer({ min, max });
    const step = fc.integer({ min: 2, max: max - min });
    const part = fc.oneof(
      value.map((one) => ({ text: `${one}`, has: (n: number) => n === one })),
      step.map((by) => ({ text: `*/${by}`, has: (n: number) => (n - min) % by === 0 })),
      fc.tuple(value, value, fc.integer({ min: 1, max: 3 })).map(([a, b, by]) => {
        const [from, to] = [Math.min(a, b), Math.max(a, b)];
        const text = `${from}-${to}${by > 1 ? `/${by}` : ""}`;
        return { text, has: (n: number) => n >= from && n <= to && (n - from) % by === 0 };
      }),
    );
    const list = fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => ({
      text: parts.map(({ text }) => text).join(),
      has: (n: number) => parts.some(({ has }) => has(n)),
    }));
    return fc.oneof(
      { arbitrary: fc.constant({ text: "*", has: () => true }), weight: starWeight },
      { arbitrary: list, weight: 4 },
    );
  }
  const fields = fc.tuple(field(0, 59, 1), field(0, 23, 2), field(1, 28, 12), field(1, 12, 20), field(0, 7, 8));

  test.each(CHANGES)("%s on %s", (timezone, day) => {
    const minutes = walk(timezone, day);
    const changed = minutes.filter(({ reaches }) => reaches.length !== 1);
    expect(changed).not.toEqual([]);
    const [startMs, changeMs] = [Number(minutes[0]?.ms), Number(changed[0]?.ms)];
    let compared = 0;
    const nearChange = fc.array(fc.integer({ min: -3 * 3_600_000, max: 3 * 3_600_000 }), { minLength: 8 });
    const property = fc.property(fields, nearChange, ([minute, hour, date, month, weekday], offsets) => {
      const matches = (wall: Date) => {
        const byDate = date.has(wall.getUTCDate());
        const byWeekday = weekday.has(wall.getUTCDay()) || (wall.getUTCDay() === 0 && weekday.has(7));
        const isDay = date.text === "*" || weekday.text === "*" ? byDate && byWeekday : byDate || byWeekday;
        return (
          minute.has(wall.getUTCMinutes()) && hour.has(wall.getUTCHours()) && month.has(wall.getUTCMonth() + 1) && isDay
        );
      };
      const due = minutes.filter(({ reaches }) => reaches.some(matches)).map(({ ms }) => ms);
      const times = timesOf({ cron: [minute, hour, date, month, weekday].map(({ text }) => text).join(" "), timezone });
      const within = (ms?: number) => (Number(ms) >= startMs && Number(ms) < startMs + 5 * DAY_MS ? ms : undefined);
      const nearest = due.toSorted((a, b) => Math.abs(a - changeMs) - Math.abs(b - changeMs)).slice(0, 6);
      const probes = [
        startMs,
        ...[changeMs, ...nearest].flatMap((ms) => [ms - 1, ms]),
        ...offsets.map((ms) => changeMs + ms),
      ];
      for (const ms of probes) {
        expect(within(times.firstAfter(ms))).toBe(due.find((dueMs) => dueMs > ms));
        expect(within(times.latestBy(ms))).toBe(due.findLast((dueMs) => dueMs <= ms));
      }
      compared += nearest.length;
    });
    fc.assert(property, { seed: startMs / DAY_MS, numRuns: 40 });
    expect(compared).toBeGreaterThan(40);
  });
});

// 2025-01-06 is a Monday.
test.each([
  ["  0   9 *\t* MON-FRI\n", "01-06T09:00 01-07T09:00"],
  ["0 9 * * 7", "01-12T09:00 01-19T09:00"],
  ["0 9 * * sat-sun", "01-11T09:00 01-12T09:00"],
  ["0 9 * * Tuesday, Thurs", "01-07T09:00 01-09T09:00"],
  ["00 09 01 March - April ?", "03-01T09:00 04-01T09:00"],
  ["5/30 * * * *", "01-06T00:05 01-06T00:35"],
  ["0 9 8 * FRI", "01-08T09:00 01-10T09:00"],
  ["0 9 1-7 * +FRI", "02-07T09:00 03-07T09:00"],
  ["0 9 L * *", "01-31T09:00 02-28T09:00"],
  ["0 9 1W * *", "02-03T09:00 03-03T09:00"],
  ["0 9 * * MON#2", "01-13T09:00 02-10T09:00"],
  ["0 9 * * 5L", "01-31T09:00 02-28T09:00"],
  ["0 9 29 2 *", "02-29T09:00 02-29T09:00"],
  ["@Weekly", "01-12T00:00 01-19T00:00"],
  ["@midnight", "01-07T00:00 01-08T00:00"],
  ["@monthly", "02-01T00:00 03-01T00:00"],
])("%j is understood, forwards and backwards", (cron, expected) => {
  expect(next(cron, "UTC", "2025-01-06T00:00", 2)).toBe(expected);
  const times = timesOf({ cron, timezone: "UTC" });
  const first = Number(times.firstAfter(Date.parse("2025-01-06")));
  expect([times.latestBy(first), times.latestBy(Number(times.firstAfter(first)) - 1)]).toEqual([first, first]);
});

const inUtc = (cron: unknown) => ({ cron, timezone: "UTC" });

test.each([
  [inUtc(""), "needs 5 fields"],
  [inUtc("every day"), "and has 2"],
  [inUtc("*/5 * * * * *"), "the shortest interval is one minute"],
  [inUtc("0 24 * * *"), 'has "24" as its hour, which takes 0 to 23'],
  [inUtc("9:00 * * * *"), 'has "9:00" as its minute'],
  [inUtc("0 9 0 * *"), "as its day of the month"],
  [inUtc("0 9 32W * *"), "as its day of the month"],
  [inUtc("0 9 * 13 *"), "as its month"],
  [inUtc("0 9 * * weekdays"), 'has "weekdays" as its day of the week'],
  [inUtc("0 9 * * FRI-MON"), "runs backwards"],
  [inUtc("*/90 * * * *"), "a step that is longer than the field"],
  [inUtc("*/0 * * * *"), "as its minute"],
  [inUtc("0 0 30 FEB *"), "can never fire"],
  [inUtc("@reboot"), "is none of @hourly"],
  [inUtc("CRON_TZ=UTC 0 9 * * *"), "belongs in the option timezone"],
  [inUtc("1,".repeat(9999)), "at most 500 characters"],
  [inUtc(5), "cron must be text"],
  [{ cron: "@daily" }, 'timezone must be "UTC" or the name'],
  [{ cron: "@daily", timezone: "Europe/Atlantis" }, 'not "Europe/Atlantis"'],
  [{ cron: "@daily", timezone: "BST" }, 'not "BST"'],
  [{ ...inUtc("@daily"), overlap: "replace" }, 'overlap must be one of "skip"'],
  [{}, "either cron and timezone, or at"],
  [{ at: "2030-01-01T09:00:00" }, 'with "Z" or an offset'],
  [{ at: "2030-02-30T09:00:00Z" }, "at must be a date and a time"],
  [{ at: "2030-01-01T09:00Z", timezone: "UTC" }, "beside at"],
])("a bad config is refused with its cause: %#", (config, cause) => {
  expect(ScheduleConfig.safeParse(config).error?.issues.map(describeIssue)).toEqual([expect.stringContaining(cause)]);
});
