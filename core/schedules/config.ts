import { z } from "zod";
import { oneOf } from "../options/values.ts";
import { whereOver } from "../triggers/where.ts";
import { faultOfCron } from "./cron.ts";
import { offsetAt } from "./time-zone.ts";

const TEXT_MAX_CHARACTERS = 500;
const ZONE_FORM = 'must be "UTC" or the name of a time zone, such as "Europe/Berlin"';
const INSTANT_FORM = 'must be a date and a time with "Z" or an offset, such as "2030-01-31T09:00:00+01:00"';

/** Abbreviations are refused, since Intl would take "BST" for Bangladesh, and "EST" for a zone with no summer time. */
function isTimeZone(name: string): boolean {
  try {
    offsetAt(name, 0);
    return /^(UTC|GMT)$|\//i.test(name);
  } catch {
    return false;
  }
}

const CronText = z
  .string('must be text such as "0 9 * * MON-FRI"')
  .max(TEXT_MAX_CHARACTERS, { error: `must have at most ${TEXT_MAX_CHARACTERS} characters`, abort: true })
  .superRefine((text, context) => {
    const fault = faultOfCron(text);
    if (fault) context.addIssue(`${JSON.stringify(text)} ${fault}`);
  });

const TimeZone = z
  .string(ZONE_FORM)
  .refine(isTimeZone, { error: ({ input }) => `${ZONE_FORM}, not ${JSON.stringify(input)}` });

const WITH_AND_WITHOUT_SECONDS = [z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })];

const Instant = z
  .string(INSTANT_FORM)
  .refine((text) => WITH_AND_WITHOUT_SECONDS.some((form) => form.safeParse(text).success), {
    error: ({ input }) => `${INSTANT_FORM}, not ${JSON.stringify(input)}`,
  });

export type Overlap = "skip" | "queue" | "allow";

/** One object and no union, whose errors would not say which of its two forms was meant. */
export const ScheduleConfig = z
  .strictObject({
    cron: CronText.optional(),
    timezone: TimeZone.optional(),
    overlap: oneOf<Overlap>(["skip", "queue", "allow"]).optional(),
    at: Instant.optional(),
    where: whereOver(["activationId", "scheduledFor", "firedAt"], '{ scheduledFor: { $prefix: "2030-" } }').optional(),
  })
  .superRefine(({ cron, timezone, overlap, at }, context) => {
    if (at !== undefined) {
      if ((cron ?? timezone ?? overlap) !== undefined)
        context.addIssue("must not have cron, timezone or overlap beside at, which is one instant");
    } else if (cron === undefined) context.addIssue("must have either cron and timezone, or at");
    else if (timezone === undefined) context.addIssue({ code: "custom", path: ["timezone"], message: ZONE_FORM });
  });
export type ScheduleConfig = z.infer<typeof ScheduleConfig>;

/** One instant has nothing to overlap. */
export function overlapOf({ cron, overlap = "skip" }: ScheduleConfig): Overlap {
  return cron === undefined ? "allow" : overlap;
}

export function nameOfSchedule({ cron, timezone, at }: Pick<ScheduleConfig, "cron" | "timezone" | "at">): string {
  return at ?? `${cron?.trim().replace(/\s+/g, " ")} (${timezone})`;
}
