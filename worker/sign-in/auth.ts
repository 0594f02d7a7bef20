// better-auth keeps passwords, reset links and sessions. None of its routes is served: the pages call it, so that
// nothing gets round their checks. Only the pages import this file, and they are loaded on first use.
import { waitUntil } from "cloudflare:workers";
import { drizzleAdapter } from "better-auth/adapters/drizzle";
import { createAuthEndpoint, isAPIError } from "better-auth/api";
import { setSessionCookie } from "better-auth/cookies";
import { hashPassword } from "better-auth/crypto";
import { betterAuth } from "better-auth/minimal";
import { and, eq, lt } from "drizzle-orm";
import { z } from "zod";
import { query } from "../../core/database.ts";
import { invariant, refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { users } from "../../core/schema/directory.ts";
import { accounts, sessions, verifications } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";
import { sendMail } from "../mail/send.ts";
import { commit, type Statement } from "../members/change.ts";
import { forget } from "../members/memory.ts";
import { signOutEverywhere } from "../members/people.ts";
import { cookieOptionsOf, cookieSecretOf } from "./cookies.ts";
import { clearCount, LIMITS } from "./rate-limit.ts";

export const PASSWORD_MIN_LENGTH = 10;
export const PASSWORD_MAX_LENGTH = 128;
const SESSION_SECONDS = 14 * 86_400;
const RESET_LINK_SECONDS = 3600;

const openSession = createAuthEndpoint(
  "/open-session",
  { method: "POST", body: z.object({ userId: z.string() }), metadata: { SERVER_ONLY: true } },
  async (context) => {
    const { internalAdapter } = context.context;
    const user = await internalAdapter.findUserById(context.body.userId);
    invariant(user, "a session needs its person");
    await setSessionCookie(context, { user, session: await internalAdapter.createSession(user.id) });
    return {};
  },
);

// biome-ignore lint/nursery/useExplicitReturnType: better-auth derives the type of its API from these options.
function createAuth(env: Env) {
  return betterAuth({
    baseURL: env.PUBLIC_URL,
    secret: cookieSecretOf(env),
    database: drizzleAdapter(directoryOf(env), {
      provider: "pg",
      transaction: false,
      schema: { user: users, session: sessions, account: accounts, verification: verifications },
    }),
    session: { expiresIn: SESSION_SECONDS, disableSessionRefresh: true },
    verification: { storeIdentifier: "hashed" },
    emailAndPassword: {
      enabled: true,
      disableSignUp: true,
      minPasswordLength: PASSWORD_MIN_LENGTH,
      maxPasswordLength: PASSWORD_MAX_LENGTH,
      resetPasswordTokenExpiresIn: RESET_LINK_SECONDS,
      revokeSessionsOnPasswordReset: true,
      sendResetPassword: ({ user, token }) =>
        sendMail(env, {
          to: user.email,
          subject: "Reset your Foldwork password",
          text: `Choose a new password within an hour. If you did not ask to, ignore this mail.\n\n${env.PUBLIC_URL}/sign-in/new-password?token=${token}`,
        }),
      onPasswordReset: async ({ user }) => {
        const ended = await signOutEverywhere(env, user.id, "member.password_reset");
        await commit(env, [...ended, clearCount(env, LIMITS.passwordsOfEmail, user.email)]);
        forget(user.id);
      },
    },
    advanced: { ...cookieOptionsOf(env), ipAddress: { disableIpTracking: true } },
    rateLimit: { enabled: false },
    telemetry: { enabled: false },
    // Its log would quote the parameters of a failed query.
    logger: { disabled: true },
    plugins: [{ id: "foldwork", endpoints: { openSession } }],
  });
}

let ready: ReturnType<typeof createAuth> | undefined;

/** It is shared only once it is whole, since a promise that one request began can end with that request. */
async function apiOf(env: Env): Promise<ReturnType<typeof createAuth>["api"]> {
  const auth = ready ?? createAuth(env);
  await auth.$context;
  ready = auth;
  return auth.api;
}

/** Undefined where better-auth refuses what it was given. */
function unlessRefused<Result>(running: Promise<Result>): Promise<Result | undefined> {
  return query(
    running.catch((error) => (isAPIError(error) && error.statusCode < 500 ? undefined : Promise.reject(error))),
  );
}

function pruneExpired(env: Env): void {
  const directory = directoryOf(env);
  const pruning = commit(env, [
    directory.delete(sessions).where(lt(sessions.expiresAt, new Date())),
    directory.delete(verifications).where(lt(verifications.expiresAt, new Date())),
  ]);
  waitUntil(pruning.catch(console.error));
}

/** For a person who has just proven who they are. Gives the Set-Cookie headers. */
export async function startSession(env: Env, userId: string): Promise<string[]> {
  const { headers } = await query((await apiOf(env)).openSession({ body: { userId }, returnHeaders: true }));
  pruneExpired(env);
  return headers.getSetCookie();
}

async function passwordHashOf(env: Env, email: string): Promise<string | undefined> {
  const [account] = await query(
    directoryOf(env)
      .select({ password: accounts.password })
      .from(accounts)
      .innerJoin(users, and(eq(users.id, accounts.userId), eq(users.email, email))),
  );
  return account?.password ?? undefined;
}

/** Gives the Set-Cookie headers. */
export async function signInWithPassword(env: Env, email: string, password: string): Promise<string[]> {
  const api = await apiOf(env);
  const hashBefore = await passwordHashOf(env, email);
  const result = await unlessRefused(api.signInEmail({ body: { email, password }, returnHeaders: true }));
  // A reset that came while the old password was being checked has missed this session, whose cookie nobody then gets.
  if (!result || (await passwordHashOf(env, email)) !== hashBefore)
    refuse("unauthenticated", "That email address and password do not match.");
  pruneExpired(env);
  return result.headers.getSetCookie();
}

export async function insertPassword(env: Env, userId: string, password: string): Promise<Statement[]> {
  const row = { id: newId("acc"), userId, accountId: userId, providerId: "credential" };
  return [
    directoryOf(env)
      .insert(accounts)
      .values({ ...row, password: await hashPassword(password) }),
  ];
}

/** One who signs in through a provider has no password, and must not get one this way. */
export async function mailResetLink(env: Env, email: string): Promise<void> {
  if (await passwordHashOf(env, email)) await query((await apiOf(env)).requestPasswordReset({ body: { email } }));
}

export async function resetPassword(env: Env, token: string, newPassword: string): Promise<void> {
  if (!(await unlessRefused((await apiOf(env)).resetPassword({ body: { token, newPassword } }))))
    refuse("not_found", "This link has been used or has expired. Ask for a new one.");
}
