// How many runs one holder, a token or a member, may start in a project. A tool call is a start, and so are
// a new session and a message to one.
import { z } from "zod";

export const LIMIT_MAX_COUNT = 1_000_000_000;

const Limit = z.int().min(1).max(LIMIT_MAX_COUNT).nullable();

/** Null is no limit. Days and months are those of UTC. */
export const Limits = z.strictObject({
  perMinute: Limit.describe("That many at once, and then at that rate. Null is no limit"),
  perDay: Limit,
  perMonth: Limit,
});
export type Limits = z.infer<typeof Limits>;

export const OwnLimits = Limits.partial().describe(
  "Of tool calls, messages to agents, and starts of runs and sessions. One that is left out is the default",
);
export type OwnLimits = z.infer<typeof OwnLimits>;

/** In place of a holder's id: the limits of all who have none of their own. */
export const DEFAULT_HOLDER = "default";

/** Far above honest use, and far below what a loop can do. A token may stand for a whole program. */
const BUILT_IN = {
  member: { perMinute: 600, perDay: 10_000, perMonth: null },
  token: { perMinute: 6000, perDay: 100_000, perMonth: null },
} satisfies Record<string, Limits>;

/** Later layers win. */
export function limitsFrom(holderId: string, ...layers: (OwnLimits | undefined)[]): Limits {
  return Object.assign({}, BUILT_IN[holderId.startsWith("tok_") ? "token" : "member"], ...layers);
}
