// The clients that a member has connected.
import { and, eq, exists, gt } from "drizzle-orm";
import { auditEntry } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { ConnectedClientView } from "../../core/operations/members.ts";
import { directoryOf } from "../../core/placement.ts";
import { connectedClients } from "../../core/schema/directory-oauth.ts";
import type { Env } from "../../durable-objects/env.ts";
import { changeOrganization, onlyIf } from "../members/change.ts";
import { forget, type Member } from "../members/memory.ts";
import type { Handlers } from "../operations/handler.ts";
import { urlOfResource } from "./addresses.ts";

/** A client that has not refreshed for this long must be approved again. */
export const IDLE_DAYS = 90;

export type Connected = typeof connectedClients.$inferSelect;

export const idleSince = (): Date => new Date(Date.now() - IDLE_DAYS * 86_400_000);

export async function clientsOf(env: Env, memberId: string, afterId = ""): Promise<ConnectedClientView[]> {
  const { id, refreshedAt } = connectedClients;
  const rows = await query(
    directoryOf(env)
      .select()
      .from(connectedClients)
      .where(and(eq(connectedClients.memberId, memberId), gt(refreshedAt, idleSince()), gt(id, afterId)))
      .orderBy(id),
  );
  return rows.map((row) => ({
    id: row.id,
    name: row.name,
    redirectUri: row.redirectUri,
    projectId: row.projectId,
    mcpUrl: urlOfResource(env, row),
    createdAt: row.createdAt.toISOString(),
    lastUsedAt: row.refreshedAt.toISOString(),
  }));
}

/** False if the member has no such client. */
export async function disconnect(
  env: Env,
  member: Pick<Member, "id" | "organizationId">,
  id: string,
  reason = "The member asked.",
): Promise<boolean> {
  const directory = directoryOf(env);
  const isIt = and(eq(connectedClients.id, id), eq(connectedClients.memberId, member.id));
  const entry = auditEntry({ id: member.id }, "client.revoked", id, { reason });
  const isDone = await changeOrganization(env, member.organizationId, entry, [
    onlyIf(env, exists(directory.select().from(connectedClients).where(isIt))),
    directory.delete(connectedClients).where(isIt),
  ]);
  forget(member.id);
  return isDone;
}

export const connectedClientHandlers: Handlers<"connectedClients"> = {
  list: async ({ limit, cursor }, { env, principal }) =>
    toPage(await clientsOf(env, principal.caller.id, cursor), limit, ({ id }) => id),

  revoke: async ({ id }, { env, principal: { caller, organizationId } }) =>
    (await disconnect(env, { id: caller.id, organizationId }, id))
      ? { id }
      : refuse("not_found", `You have no connected client "${id}".`),
};
