// Writes to the directory that both the Worker and the local stack's first start make.
import { type Actor, auditEntry, insertAudit } from "./audit.ts";
import type { Database } from "./database.ts";
import { newId, newToken, sha256Hex } from "./ids.ts";
import { members, memberTokens, organizations } from "./schema/directory.ts";

export async function createOrganization(
  directory: Database,
  { name, isOperator }: { name: string; isOperator: boolean },
  creator?: { actor: Actor; organizationId: string },
): Promise<{ id: string; token: string }> {
  const id = newId("org");
  const memberId = newId("mem");
  const token = newToken();
  await directory.batch([
    directory.insert(organizations).values({ id, name, isOperator }),
    directory.insert(members).values({ id: memberId, organizationId: id, role: "owner" }),
    directory.insert(memberTokens).values({ hash: sha256Hex(token), memberId }),
    ...(creator
      ? [
          insertAudit(directory, creator.organizationId, [
            auditEntry(creator.actor, "organization.created", id, { name }),
          ]),
        ]
      : []),
  ]);
  return { id, token };
}
