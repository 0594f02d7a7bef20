import { and, eq } from "drizzle-orm";
import type { Database } from "../../../core/database.ts";
import { createOrganization } from "../../../core/directory.ts";
import { newToken, sha256Hex } from "../../../core/ids.ts";
import { members, memberTokens, organizations } from "../../../core/schema/directory.ts";

/** A token of the operator's first owner: `knownToken` if it is one, or else another beside those that exist. */
export async function ownerToken(directory: Database, knownToken: string | undefined): Promise<string> {
  const [owner] = await directory
    .select({ id: members.id })
    .from(members)
    .innerJoin(organizations, eq(organizations.id, members.organizationId))
    .where(and(eq(organizations.isOperator, true), eq(members.role, "owner")))
    .orderBy(members.createdAt)
    .limit(1);
  if (!owner) return (await createOrganization(directory, { name: "Local", isOperator: true })).token;
  if (knownToken) {
    const isKnown = and(eq(memberTokens.hash, sha256Hex(knownToken)), eq(memberTokens.memberId, owner.id));
    if ((await directory.$count(memberTokens, isKnown)) > 0) return knownToken;
  }
  const token = newToken();
  await directory.insert(memberTokens).values({ hash: sha256Hex(token), memberId: owner.id });
  return token;
}
