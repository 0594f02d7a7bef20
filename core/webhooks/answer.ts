// What a run's result, or a binding's fallback, may make of the answer to a sender. A webhook's URL is on the
// console's origin, so nothing here can set a cookie or a policy for that origin, or be shown there as a page.
import { z } from "zod";
import { parseDurationMs } from "../duration.ts";
import { describeIssues } from "../issues.ts";
import { KIB } from "../limits.ts";

/** Slack gives up on a command after 3 s, and Discord on an interaction. */
export const ANSWER_DEFAULT_MS = 2500;
const ANSWER_MAX_MS = 60_000;
const FALLBACK_MAX_CHARACTERS = 8 * KIB;

const SAFE_HEADERS = [
  "access-control-allow-origin",
  "cache-control",
  "content-language",
  "content-type",
  "etag",
  "last-modified",
  "retry-after",
];

const Status = z
  .int()
  .refine((status) => status >= 200 && status < 600 && status !== 304, "must be 200 to 599, but not 304");

const HttpAnswer = z
  .strictObject({
    status: Status.optional(),
    headers: z
      .record(
        z
          .string()
          .refine((name) => SAFE_HEADERS.includes(name.toLowerCase()), `must be one of ${SAFE_HEADERS.join(", ")}`),
        z.string().regex(/^[\x20-\x7e]{0,1000}$/, "must be at most 1,000 characters of printable ASCII"),
      )
      .optional(),
    body: z.unknown().optional(),
    redirect: z
      .url({ protocol: /^https?$/, error: "must be a whole http or https URL" })
      .max(8 * KIB)
      .optional(),
  })
  .refine(
    ({ status, redirect }) => status === undefined || (Math.floor(status / 100) === 3) === (redirect !== undefined),
    {
      path: ["status"],
      message: "must be from 300 to 399 with a redirect, and only then",
    },
  );
export type HttpAnswer = z.infer<typeof HttpAnswer>;

/** A value is the body, unless `httpAnswer` made it. Gives text for one that cannot be sent, which says why. */
export function readAnswer(value: unknown): HttpAnswer | string {
  if (typeof value !== "object" || value === null || !("$http" in value)) return { body: value };
  const { data, error } = HttpAnswer.safeParse(value.$http);
  return data ?? describeIssues(error.issues, "httpAnswer");
}

export const AnswerConfig = z.strictObject({
  within: z
    .string()
    .refine(
      (within) => Number(parseDurationMs(within)) <= ANSWER_MAX_MS,
      'must be a duration up to "60s", such as "2500ms"',
    )
    .optional(),
  fallback: (
    z.unknown().superRefine((fallback, context) => {
      const answer = readAnswer(fallback);
      if (typeof answer === "string") context.addIssue(answer);
      if (JSON.stringify(fallback ?? null).length > FALLBACK_MAX_CHARACTERS)
        context.addIssue(`must be at most ${FALLBACK_MAX_CHARACTERS} characters of JSON`);
    }) as z.ZodType<string | number | boolean | object | null>
  ).optional(),
});
export type AnswerConfig = z.infer<typeof AnswerConfig>;
