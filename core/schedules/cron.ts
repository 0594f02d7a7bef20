// Cron text, read by croner as wall times. It is given no time zone: at a clock change it drops the skipped times of
// any text with a list, a range or a step, and gives the repeated ones twice.
import { Cron, CronPattern } from "croner";
import { messageOf } from "../errors.ts";
import { tidyCron } from "./tidy-cron.ts";

const OPTIONS = { mode: "5-part", sloppyRanges: true, utcOffset: 0 } as const;
const NICKNAMES = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];

const FIELDS: Record<string, [name: string, values: string]> = {
  minute: ["minute", "0 to 59"],
  hour: ["hour", "0 to 23"],
  day: ["day of the month", "1 to 31, or L"],
  month: ["month", "1 to 12, or JAN to DEC"],
  dayOfWeek: ["day of the week", "0 to 7, or SUN to SAT"],
};

export function parseCron(text: string): Cron {
  return new Cron(tidyCron(text), OPTIONS);
}

function describeFieldError(error: unknown): string {
  const { field, value } = error as { field: string; value: string };
  const [name, values] = FIELDS[field] ?? [];
  if (!name) return `cannot be read: ${messageOf(error)}`;
  const subject = `has "${value}" as its ${name}`;
  if (messageOf(error).includes("larger than to value"))
    return `${subject}, a range that runs backwards. Split it in two, as in "22-23,0-2" or "FRI-SUN,MON"`;
  if (messageOf(error).includes("steps cannot be greater"))
    return `${subject}, a step that is longer than the field. A step starts again with each hour, day or year`;
  return `${subject}, which takes ${values}, in lists (1,3), ranges (1-3) and steps (*/2)`;
}

/** Goes on from the quoted text. */
export function faultOfCron(text: string): string | undefined {
  const tidy = tidyCron(text);
  if (tidy.startsWith("@")) return NICKNAMES.includes(tidy) ? undefined : `is none of ${NICKNAMES.join(", ")}`;
  if (/^(cron_)?tz=/.test(tidy)) return "names a time zone, which belongs in the option timezone";
  const count = tidy.match(/\S+/g)?.length ?? 0;
  if (count !== 5) {
    const more = count > 5 ? ". There is none for seconds or years, and the shortest interval is one minute" : "";
    return `needs 5 fields (minute, hour, day of the month, month, day of the week), and has ${count}${more}`;
  }
  try {
    // Cron itself would take a text with a colon for a date.
    new CronPattern(tidy, undefined, OPTIONS);
  } catch (error) {
    return describeFieldError(error);
  }
  return parseCron(text).nextRun() ? undefined : "can never fire, since none of its months has such a day";
}
