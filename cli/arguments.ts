// Readers for the values of options.
import { InvalidArgumentError } from "commander";
import { z } from "zod";
import { parseDurationMs } from "../core/duration.ts";

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

const IsoTime = z.union([z.iso.date(), z.iso.datetime({ offset: true, local: true })]);

export function time(text: string): string {
  if (IsoTime.safeParse(text).success) return new Date(text).toISOString();
  const earlier = new Date(Date.now() - (parseDurationMs(text) ?? Number.NaN));
  if (earlier.getTime() >= 0) return earlier.toISOString();
  throw new InvalidArgumentError("Give a time such as 2027-01-31 or 2027-01-31T08:00:00Z, or an age such as 2h or 7d.");
}

export function expiry(text: string): string {
  const at = new Date(Date.now() + (parseDurationMs(text) ?? Number.NaN));
  if (Number.isNaN(at.getTime())) throw new InvalidArgumentError("It must be a duration, such as 12h or 90d.");
  return at.toISOString();
}

/** An unset shell variable must not widen a filter. */
export function nonEmpty(text: string): string {
  if (text === "") throw new InvalidArgumentError("It must not be empty.");
  return text;
}
