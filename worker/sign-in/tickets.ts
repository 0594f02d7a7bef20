// A ticket is a random value that stands for something once, for a short time. Only its hash is stored.
import { and, eq, gt, lt, type SQL } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { newToken, sha256Hex } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { tickets } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";

/** Tickets outlast a deploy, so a change of content takes a new kind. */
interface Contents {
  link: { memberId: string };
  signUp: { email: string };
  login: { memberId: string; sessionId: string; challenge: string; name: string };
  client: Contents["login"] & { projectId: string | null; clientId: string; redirectUri: string };
}
type Kind = keyof Contents;

const LIFETIME_MINUTES: Record<Kind, number> = { link: 60, signUp: 60, login: 2, client: 5 };

export async function issueTicket<K extends Kind>(
  env: Env,
  kind: K,
  content: Contents[K],
): Promise<{ token: string; expiresAt: Date }> {
  const directory = directoryOf(env);
  const token = newToken();
  const expiresAt = new Date(Date.now() + LIFETIME_MINUTES[kind] * 60_000);
  const memberId = "memberId" in content ? content.memberId : null;
  await query(
    directory.batch([
      directory.delete(tickets).where(lt(tickets.expiresAt, new Date())),
      directory.insert(tickets).values({ hash: sha256Hex(token), kind, memberId, content, expiresAt }),
    ]),
  );
  return { token, expiresAt };
}

function isTicket(kind: Kind, token: string): SQL | undefined {
  return and(eq(tickets.hash, sha256Hex(token)), eq(tickets.kind, kind), gt(tickets.expiresAt, new Date()));
}

export async function readTicket<K extends Kind>(env: Env, kind: K, token: string): Promise<Contents[K] | undefined> {
  const [row] = await query(directoryOf(env).select().from(tickets).where(isTicket(kind, token)));
  return row?.content as Contents[K] | undefined;
}

/** Of several who try at once, one gets it. */
export async function takeTicket<K extends Kind>(env: Env, kind: K, token: string): Promise<Contents[K] | undefined> {
  const [row] = await query(directoryOf(env).delete(tickets).where(isTicket(kind, token)).returning());
  return row?.content as Contents[K] | undefined;
}
