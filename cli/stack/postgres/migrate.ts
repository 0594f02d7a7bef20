import { type MigrationMeta, readMigrationFiles } from "drizzle-orm/migrator";
import { type Backend, inTransaction, type Session } from "./backend.ts";
import { DIRECTORY_SCHEMA } from "./schemas.ts";

const BOOKS_SCHEMA = "foldwork_local";
/** Two stacks that are given one server take turns. */
const TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('foldwork migrations'))";

const OPEN_BOOKS = `
  ${TAKE_TURN};
  CREATE SCHEMA IF NOT EXISTS ${BOOKS_SCHEMA};
  CREATE TABLE IF NOT EXISTS ${BOOKS_SCHEMA}.migrations (
    schema_name text, generated_at_ms bigint, PRIMARY KEY (schema_name, generated_at_ms));
  CREATE TABLE IF NOT EXISTS ${BOOKS_SCHEMA}.identity AS SELECT gen_random_uuid()::text AS id`;

/** An id that the database is given once, and that a dump and restore keeps. */
export function identify(backend: Backend): Promise<string> {
  return backend.withSession((session) =>
    inTransaction(session, BOOKS_SCHEMA, async () => {
      await session.script(OPEN_BOOKS);
      const { rows } = await session.execute({ query: "SELECT id FROM identity", params: [] });
      return String(rows[0]?.[0]);
    }),
  );
}

/** Gives whether there was one to apply. */
async function applyNext(session: Session, schema: string, migrations: MigrationMeta[]): Promise<boolean> {
  await session.script(TAKE_TURN);
  const { rows } = await session.execute({
    query: `SELECT generated_at_ms FROM ${BOOKS_SCHEMA}.migrations WHERE schema_name = $1`,
    params: [schema],
  });
  const applied = new Set(rows.map(([generatedAtMs]) => Number(generatedAtMs)));
  if (!applied.isSubsetOf(new Set(migrations.map(({ folderMillis }) => folderMillis)))) {
    throw new Error(`A newer Foldwork has migrated this database (its schema ${schema}). Upgrade Foldwork.`);
  }
  const next = migrations.find(({ folderMillis }) => !applied.has(folderMillis));
  if (!next) return false;
  // The directory's migrations make their own schema.
  if (schema !== DIRECTORY_SCHEMA) await session.script(`CREATE SCHEMA IF NOT EXISTS "${schema}"`);
  for (const sql of next.sql) await session.script(sql);
  await session.execute({
    query: `INSERT INTO ${BOOKS_SCHEMA}.migrations VALUES ($1, $2)`,
    params: [schema, String(next.folderMillis)],
  });
  return true;
}

/** Applies drizzle-kit's migrations to a database that `identify` has seen. Each commits together with its record. */
export function migrate(backend: Backend, schema: string, migrationsFolder: string): Promise<void> {
  const migrations = readMigrationFiles({ migrationsFolder });
  return backend.withSession(async (session) => {
    while (await inTransaction(session, schema, () => applyNext(session, schema, migrations)));
  });
}
