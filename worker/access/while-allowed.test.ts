import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { whileAllowed } from "./while-allowed.ts";

beforeEach(() => {
  vi.useFakeTimers();
  vi.spyOn(Math, "random").mockReturnValue(0.5);
});
afterEach(() => void vi.useRealTimers());

async function* everySecond() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    yield { type: "tick" };
  }
}

test("a slow check holds no event back at first, then all, and its refusal ends the stream", async () => {
  const { promise: checking, reject } = Promise.withResolvers<true>();
  const taken: string[] = [];
  const reading = (async () => {
    for await (const { type } of whileAllowed(everySecond(), () => checking)) taken.push(type);
  })();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(taken).toEqual(Array(4).fill("tick"));
  reject(new Error("No access."));
  await reading;
  expect(taken.slice(4)).toEqual(["end"]);
});

test("a reader that stalls causes no checks, and is checked before its next event", async () => {
  const check = vi.fn(async () => true);
  const stream = whileAllowed(everySecond(), check);
  await Promise.all([stream.next(), vi.advanceTimersByTimeAsync(60_000)]);
  expect(check).toHaveBeenCalledOnce();
  check.mockRejectedValue(new Error("No access."));
  const [{ value }] = await Promise.all([stream.next(), vi.advanceTimersByTimeAsync(1000)]);
  expect(value).toEqual({ type: "end", reason: "expired" });
});
