import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Run } from "../../core/engine/run.ts";
import { linesOf } from "../../core/lines.ts";
import { OWN_STREAMS_MAX_COUNT, SUBSCRIBERS_MAX_COUNT, Subscribers, UNREAD_MAX_CHARACTERS } from "./subscribers.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const started = (correlationKey: string) => ({
  run: { id: "run", status: "running", createdAtMs: 0, correlationKey } as Run,
  before: undefined,
  entries: [],
  itemPages: [],
});
const read = async (stream: ReadableStream<Uint8Array>) =>
  (await Array.fromAsync(linesOf(stream))).flat().flatMap((line) => (line ? JSON.parse(line) : []));

test("a reader that falls behind loses what was kept for it, and one that keeps up loses nothing", async () => {
  const subscribers = new Subscribers(async () => {});
  const slow = subscribers.subscribe({}, 1000);
  const quick = read(subscribers.subscribe({}, 1000));
  for (let count = 0; count < 5; count++) {
    subscribers.publish([started("k".repeat(UNREAD_MAX_CHARACTERS / 2))]);
    await vi.advanceTimersByTimeAsync(1);
  }
  expect(await read(slow)).toEqual([{ type: "end", reason: "too_slow" }]);
  await vi.advanceTimersByTimeAsync(1000);
  expect((await quick).map(({ type, reason }) => reason ?? type)).toEqual([...Array(5).fill("status"), "expired"]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a change is told only once it is durable", async () => {
  const disk = Promise.withResolvers<void>();
  const subscribers = new Subscribers(() => disk.promise);
  const heard = vi.fn();
  const reading = subscribers.subscribe({}, 1000).getReader().read().then(heard);
  subscribers.publish([started("k")]);
  await vi.advanceTimersByTimeAsync(100);
  expect(heard).not.toHaveBeenCalled();
  disk.resolve();
  await reading;
  expect(heard).toHaveBeenCalledOnce();
});

test("one reader too many is refused, until another leaves", async () => {
  const subscribers = new Subscribers(async () => {});
  const [first] = Array.from({ length: SUBSCRIBERS_MAX_COUNT }, () => subscribers.subscribe({}, 1000));
  expect(() => subscribers.subscribe({}, 1000)).toThrow("streams open");
  await first?.cancel();
  expect(() => subscribers.subscribe({}, 1000)).not.toThrow();
});

test("one customer cannot take the streams of others, nor all customers those of the staff", () => {
  const subscribers = new Subscribers(async () => {});
  const { ofOne, ofAll } = OWN_STREAMS_MAX_COUNT;
  for (let count = 0; count < ofOne; count++) subscribers.subscribe({ callerId: "ada", runId: `run ${count}` }, 1000);
  expect(() => subscribers.subscribe({ callerId: "ada" }, 1000)).toThrow("You have");
  for (let count = ofOne; count < ofAll; count++) subscribers.subscribe({ callerId: `other ${count}` }, 1000);
  expect(() => subscribers.subscribe({ callerId: "late" }, 1000)).toThrow("too many streams");
  expect(() => subscribers.subscribe({}, 1000)).not.toThrow();
});

test("a delivery is told to the readers of its own log alone", async () => {
  const subscribers = new Subscribers(async () => {});
  const topics = [
    { isDeliveries: true },
    { isDeliveries: true, callerId: "ada" },
    { isDeliveries: true, callerId: "bo" },
    { callerId: "ada" },
  ];
  const reading = Promise.all(topics.map((topic) => read(subscribers.subscribe(topic, 1000))));
  for (const memberId of [undefined, "ada"])
    subscribers.publishDelivery({
      id: memberId ?? "project",
      memberId,
      route: "orders",
      outcome: "filtered",
      actions: [],
    });
  await vi.advanceTimersByTimeAsync(1000);
  const heard = (await reading).map((events) => events.slice(0, -1).map(({ deliveryId }) => deliveryId));
  expect(heard).toEqual([["project"], ["ada"], [], []]);
});
