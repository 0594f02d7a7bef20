// Counters in the directory, so that a limit holds across isolates. An attempt is counted before it is tried, so
// that many at once gain nothing.
import { and, eq, gt, inArray, lt, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { attempts } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { commit, type Statement } from "../members/change.ts";

const PRUNED_AT_ONCE = 20;

interface Limit {
  /** Completes "Too many …", and tells its counters from those of other limits. */
  what: string;
  count: number;
  minutes: number;
}

export const LIMITS = {
  passwordsOfEmail: { what: "wrong passwords for this email address", count: 10, minutes: 15 },
  triesOfClient: { what: "attempts from your network", count: 100, minutes: 15 },
  mailsToEmail: { what: "mails to this address", count: 5, minutes: 60 },
  invitationsOfOrganization: { what: "invitations from this organization", count: 1000, minutes: 24 * 60 },
  invitationsToEmail: { what: "invitations to this address", count: 10, minutes: 24 * 60 },
  registrations: { what: "new kinds of client on this server", count: 5000, minutes: 24 * 60 },
  registrationsOfClient: { what: "new kinds of client from your network", count: 100, minutes: 60 },
  clientDocuments: { what: "clients asking for your approval", count: 60, minutes: 15 },
} satisfies Record<string, Limit>;

const keyOf = ({ what }: Limit, subject: string): string => sha256Hex(`${what} ${subject}`);

export async function spendOne(env: Env, limit: Limit, subject: string): Promise<void> {
  const directory = directoryOf(env);
  const now = new Date();
  const isOver = lt(attempts.expiresAt, now);
  const over = directory.select({ key: attempts.key }).from(attempts).where(isOver).limit(PRUNED_AT_ONCE);
  const [[counter]] = await query(
    directory.batch([
      directory
        .insert(attempts)
        .values({ key: keyOf(limit, subject), count: 1, expiresAt: new Date(now.getTime() + limit.minutes * 60_000) })
        .onConflictDoUpdate({
          target: attempts.key,
          set: {
            count: sql`case when ${isOver} then 1 else ${attempts.count} + 1 end`,
            expiresAt: sql`case when ${isOver} then excluded.expires_at else ${attempts.expiresAt} end`,
          },
        })
        .returning(),
      directory.delete(attempts).where(inArray(attempts.key, over.for("update", { skipLocked: true }))),
    ]),
  );
  if (!counter || counter.count <= limit.count) return;
  const retryAfterSeconds = Math.ceil((counter.expiresAt.getTime() - now.getTime()) / 1000);
  refuse("over_limit", `Too many ${limit.what}. Try again in ${Math.ceil(retryAfterSeconds / 60)} min.`, {
    retryAfterSeconds,
  });
}

type Count = [limit: Limit, subject: string];

/** What one address's count refuses was never tried, and must not use up the count that its neighbours share. */
export async function spend(env: Env, shared: Count, ofAddress: Count): Promise<void> {
  await spendOne(env, ...shared);
  try {
    await spendOne(env, ...ofAddress);
  } catch (error) {
    await commit(env, [refund(env, ...shared)]);
    throw error;
  }
}

/** Takes back one attempt. */
export function refund(env: Env, limit: Limit, subject: string): Statement {
  return directoryOf(env)
    .update(attempts)
    .set({ count: sql`${attempts.count} - 1` })
    .where(and(eq(attempts.key, keyOf(limit, subject)), gt(attempts.count, 0)));
}

export function clearCount(env: Env, limit: Limit, subject: string): Statement {
  return directoryOf(env)
    .delete(attempts)
    .where(eq(attempts.key, keyOf(limit, subject)));
}
