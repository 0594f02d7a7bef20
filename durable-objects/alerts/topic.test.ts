import { expect, test } from "vitest";
import type { AlertEvent } from "../../core/alerts.ts";
import { dueAtMsOf, newTopic, note, type Telling, tell } from "./topic.ts";

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

type Timed = [atMs: number, message: string, origin?: string];

/** What is told of these events, and when. */
function play(events: Timed[], kind: AlertEvent["kind"] = "run.failed") {
  const topic = newTopic({ kind, subject: "sync", message: "" });
  const told: (Telling & { atMs: number })[] = [];
  const tellUntil = (nowMs: number) => {
    const atMs = dueAtMsOf(topic);
    const telling = atMs <= nowMs && tell(topic, atMs);
    if (telling) told.push({ ...telling, atMs });
  };
  for (const [atMs, message, origin] of events.toSorted((a, b) => a[0] - b[0])) {
    tellUntil(atMs);
    note(topic, { kind, subject: "sync", message, origin }, atMs);
  }
  tellUntil(Infinity);
  return told;
}

const repeat = (count: number, everyMs: number, message: (index: number) => string) =>
  Array.from({ length: count }, (_, index): Timed => [index * everyMs, message(index)]);

test("a burst is one alert, with ids and numbers set aside", () => {
  const told = play(repeat(1000, 20, (index) => `No order ${index} (ord_a${index}) for u${index}@example.com`));
  expect(told).toMatchObject([{ count: 1000, atMs: 19_980 + 10 * SECOND, causes: [{ count: 1000 }] }]);
});

test("a failure that goes on for three days is reminded of at a falling pace, and every event is counted", () => {
  const told = play(repeat(3 * 24 * 720, 5 * SECOND, () => "down"));
  expect(told.map(({ atMs }) => (atMs - MINUTE) / HOUR)).toEqual([0, 1, 5, 29, 53, 77]);
  expect(told.map(({ isReminder }) => isReminder)).toEqual([false, true, true, true, true, true]);
  expect(told.reduce((sum, { count }) => sum + count, 0)).toBe(3 * 24 * 720);
});

test.for<[string, string?]>([["The API answered 401"], ["No such table"], ["The API answered 503", "another line"]])(
  "a different failure is not hidden behind it: %s %s",
  ([message, origin]) => {
    const steady = repeat(600, SECOND, () => "The API answered 503");
    const [, second] = play([...steady, [5 * MINUTE, message, origin]]);
    expect(second).toMatchObject({ atMs: 6 * MINUTE, isReminder: false });
    expect(second?.causes).toMatchObject([{ message, count: 1, isNew: true }, { isNew: false }]);
  },
);

test("a message or an origin that differs each time makes few alerts", () => {
  const word = (index: number) => String(index).replace(/\d/g, (digit) => "abcdefghij".charAt(Number(digit)));
  const messages = repeat(3000, SECOND, (index) => `No customer ${word(index)}`);
  expect(play(messages).map(({ causes }) => causes.length)).toEqual([6, 1]);
  expect(play(messages.map(([atMs, text]) => [atMs, text, text])).map(({ causes }) => causes.length)).toEqual([31, 1]);
});

test("a cause is new again after a day without it, and an approval waits five minutes at most", () => {
  expect(play(repeat(2, 25 * HOUR, () => "down"))).toMatchObject([{ isReminder: false }, { isReminder: false }]);
  const approvals = play(
    repeat(3, MINUTE, () => "Refund?"),
    "approval.waiting",
  );
  expect(approvals).toMatchObject([{ count: 1 }, { count: 2, atMs: 10 * SECOND + 5 * MINUTE }]);
});
