// Taken as this module loads, so that a test's fake timers stop only the test's own code.
import timers from "node:timers";

export const { setImmediate, setTimeout, clearTimeout } = timers;

/** Node rings a longer timer at once. */
const TIMER_MAX_MS = 2 ** 31 - 1;

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

export function happensWithin(event: Promise<void>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(false), Math.min(ms, TIMER_MAX_MS));
    event.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
