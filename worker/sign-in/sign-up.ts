import { eq } from "drizzle-orm";
import { auditEntry } from "../../core/audit.ts";
import { query } from "../../core/database.ts";
import { refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { directoryOf } from "../../core/placement.ts";
import { members, organizations, users } from "../../core/schema/directory.ts";
import type { Env } from "../../durable-objects/env.ts";
import { changeOrganization, type Statement } from "../members/change.ts";

export function isSignUpOpen(env: Env): boolean {
  return env.SIGN_UP === "open" && !env.OPERATOR_ONLY;
}

export async function hasAccount(env: Env, email: string): Promise<boolean> {
  return (await query(directoryOf(env).$count(users, eq(users.email, email)))) > 0;
}

export function refuseTaken(email: string): never {
  refuse("wrong_state", `${email} has an account already. Sign in to it the way you did before.`);
}

/** `first` creates the person, in the same transaction. */
export async function signUpWithOrganization(
  env: Env,
  { userId, email, name }: { userId: string; email: string; name: string },
  first: Statement[],
): Promise<void> {
  const directory = directoryOf(env);
  const [organizationId, id] = [newId("org"), newId("mem")];
  const entry = auditEntry({ id }, "member.joined", id, { email, role: "owner" });
  const isDone = await changeOrganization(env, organizationId, entry, [
    ...first,
    directory.insert(organizations).values({ id: organizationId, name }),
    directory.insert(members).values({ id, organizationId, role: "owner", userId, email }),
  ]);
  if (!isDone) refuseTaken(email);
}
