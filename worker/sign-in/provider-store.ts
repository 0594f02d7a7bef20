import { eq, getTableColumns, type SQL } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { directoryOf } from "../../core/placement.ts";
import { organizations } from "../../core/schema/directory.ts";
import { providers } from "../../core/schema/directory-sign-in.ts";
import type { Env } from "../../durable-objects/env.ts";

/** Only the operator's may be at a private address. */
export type Provider = typeof providers.$inferSelect & { isOperators: boolean };

export function providersWhere(env: Env, condition: SQL | undefined): Promise<Provider[]> {
  return query(
    directoryOf(env)
      .select({ ...getTableColumns(providers), isOperators: organizations.isOperator })
      .from(providers)
      .innerJoin(organizations, eq(organizations.id, providers.organizationId))
      .where(condition)
      .orderBy(providers.name),
  );
}

export async function providerById(env: Env, id: string): Promise<Provider | undefined> {
  return /^[\w.-]{1,100}$/.test(id) ? (await providersWhere(env, eq(providers.id, id)))[0] : undefined;
}

/** Each has its own, so that one provider cannot be handed the code that another issued. */
export function redirectUriOf(env: Env, providerId: string): string {
  return `${env.PUBLIC_URL}/sign-in/callback/${providerId}`;
}

export const purposeOfSecret = (providerId: string): string => `the secret of the sign-in provider ${providerId}`;
export const purposeOfTokens = (userId: string): string => `the provider's tokens of ${userId}`;
