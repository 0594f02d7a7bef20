import { and, eq, gt, sql } from "drizzle-orm";
import type { PgColumn } from "drizzle-orm/pg-core";
import { query } from "../../core/database.ts";
import { directoryOf } from "../../core/placement.ts";
import { identities, providers } from "../../core/schema/directory-sign-in.ts";
import type { ResealCount, Sealer } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { commit } from "../members/change.ts";
import { purposeOfSecret, purposeOfTokens } from "./provider-store.ts";

const PAGE_ROWS = 200;

interface Context {
  env: Env;
  sealer: Sealer;
}

/** Reseals the first page that has something to reseal, so values that no key opens hold up no others. */
export async function resealColumn(
  { env, sealer }: Context,
  key: PgColumn,
  column: PgColumn,
  purposeOf: (key: string) => string,
): Promise<ResealCount> {
  const directory = directoryOf(env);
  const isOld = sql`not starts_with(${column}, ${sealer.prefix})`;
  for (let after = ""; ; ) {
    const rows = await query(
      directory
        .select({ id: sql<string>`${key}`, sealed: sql<string>`${column}` })
        .from(key.table)
        .where(and(isOld, gt(key, after)))
        .orderBy(key)
        .limit(PAGE_ROWS),
    );
    const updates = rows.flatMap(({ id, sealed }) => {
      const anew = sealer.reseal(sealed, purposeOf(id));
      const isUnchanged = and(eq(key, id), eq(column, sealed));
      return anew
        ? [
            directory.execute(
              sql`update ${key.table} set ${sql.identifier(column.name)} = ${anew} where ${isUnchanged}`,
            ),
          ]
        : [];
    });
    if (updates.length > 0) await commit(env, updates);
    if (updates.length > 0 || rows.length < PAGE_ROWS)
      return { resealed: updates.length, left: await query(directory.$count(key.table, isOld)) };
    after = rows.at(-1)?.id ?? after;
  }
}

export const resealProviders = (context: Context): Promise<ResealCount> =>
  resealColumn(context, providers.id, providers.sealedSecret, purposeOfSecret);

export const resealIdentities = (context: Context): Promise<ResealCount> =>
  resealColumn(context, identities.userId, identities.sealedTokens, purposeOfTokens);
