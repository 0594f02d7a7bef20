import { and, eq, isNull } from "drizzle-orm";
import { auditEntry, insertAudit } from "../../../core/audit.ts";
import type { Database } from "../../../core/database.ts";
import { createOrganization } from "../../../core/directory.ts";
import { newId, newToken, sha256Hex } from "../../../core/ids.ts";
import { members, memberTokens, organizations } from "../../../core/schema/directory.ts";

/** The stack never acts as a person, whose access a reset or a provider can end. */
async function addOwner(directory: Database, organizationId: string): Promise<string> {
  const id = newId("mem");
  await directory.batch([
    directory.insert(members).values({ id, organizationId, role: "owner" }),
    insertAudit(directory, organizationId, [auditEntry({ id }, "member.joined", id, { email: null, role: "owner" })]),
  ]);
  return id;
}

/** A token of the operator's owner who has no address: `knownToken` if it is one, or else another beside those that exist. */
export async function ownerToken(directory: Database, knownToken: string | undefined): Promise<string> {
  const [found] = await directory
    .select({ organizationId: organizations.id, memberId: members.id })
    .from(organizations)
    .leftJoin(
      members,
      and(eq(members.organizationId, organizations.id), eq(members.role, "owner"), isNull(members.email)),
    )
    .where(eq(organizations.isOperator, true))
    .orderBy(members.createdAt)
    .limit(1);
  if (!found) return (await createOrganization(directory, { name: "Local", isOperator: true })).token;
  const memberId = found.memberId ?? (await addOwner(directory, found.organizationId));
  if (knownToken) {
    const isKnown = and(eq(memberTokens.hash, sha256Hex(knownToken)), eq(memberTokens.memberId, memberId));
    if ((await directory.$count(memberTokens, isKnown)) > 0) return knownToken;
  }
  const token = newToken();
  await directory.insert(memberTokens).values({ hash: sha256Hex(token), memberId });
  return token;
}
