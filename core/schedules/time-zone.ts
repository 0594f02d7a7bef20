// A wall time is what a zone's clocks show, counted as if it were UTC. It is reached at the first instant when they show
// it or anything later. So a time that a change skips is reached at the change, and one that it repeats only once.
import QuickLRU from "quick-lru";

/** Longer than any offset, and shorter than half the time between two changes of one zone. */
const DAY_MS = 86_400_000;

const formats = new QuickLRU<string, Intl.DateTimeFormat>({ maxSize: 100 });

/** Throws a RangeError for a zone that is unknown. */
export function offsetAt(timeZone: string, atMs: number): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(atMs)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The first instant with the offset that holds at `toMs`. */
function changeBetween(timeZone: string, fromMs: number, toMs: number): number {
  const before = offsetAt(timeZone, fromMs);
  while (toMs - fromMs > 1) {
    const middleMs = Math.floor((fromMs + toMs) / 2);
    if (offsetAt(timeZone, middleMs) === before) fromMs = middleMs;
    else toMs = middleMs;
  }
  return toMs;
}

export function instantOfReaching(timeZone: string, wallMs: number): number {
  const [before, after] = [offsetAt(timeZone, wallMs - DAY_MS), offsetAt(timeZone, wallMs + DAY_MS)];
  if (before === after) return wallMs - before;
  const changeMs = changeBetween(timeZone, wallMs - DAY_MS, wallMs + DAY_MS);
  return wallMs - before < changeMs ? wallMs - before : Math.max(changeMs, wallMs - after);
}

/** The latest wall time that has been reached by then. It stands still while the clocks repeat themselves. */
export function wallTimeReachedBy(timeZone: string, atMs: number): number {
  const [before, now] = [offsetAt(timeZone, atMs - DAY_MS), offsetAt(timeZone, atMs)];
  if (before <= now) return atMs + now;
  return Math.max(atMs + now, changeBetween(timeZone, atMs - DAY_MS, atMs) - 1 + before);
}
