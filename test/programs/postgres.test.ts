// The database side of the local stack, through Neon's own driver. One suite runs on PGlite and on a real server.
import fs, { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { neon, neonConfig } from "@neondatabase/serverless";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import type { Backend } from "../../cli/stack/postgres/backend.ts";
import { openEmbedded } from "../../cli/stack/postgres/embedded-backend.ts";
import { LOG_BETWEEN_CHECKPOINTS_MAX_BYTES, maintain } from "../../cli/stack/postgres/maintenance.ts";
import { identify, migrate } from "../../cli/stack/postgres/migrate.ts";
import { type Postgres, startPostgres } from "../../cli/stack/postgres/postgres.ts";
import type { PostgresOrder } from "../../cli/stack/postgres/postgres-process.ts";
import { connectionString, DIRECTORY_SCHEMA, schemaOfRegion } from "../../cli/stack/postgres/schemas.ts";
import { openServer } from "../../cli/stack/postgres/server-backend.ts";
import { sqlStateOf } from "../../core/database.ts";
import { ensureBuilt } from "../support/built.ts";
import { type PostgresServer, startPostgresServer } from "../support/postgres.ts";
import { descendantRunning } from "../support/process-tree.ts";

const root = mkdtempSync(join(tmpdir(), "foldwork-test-"));
const newFolder = () => mkdtempSync(join(root, "data-"));
const NORTH = schemaOfRegion("north");
const SOUTH = schemaOfRegion("south-2");
const POLL = { timeout: 30_000 };

let server: PostgresServer;
beforeAll(async () => {
  ensureBuilt(["postgres"]);
  server = await startPostgresServer();
});
afterAll(async () => {
  await server.remove();
  rmSync(root, { recursive: true });
});

function start(dataDir: string, options: Partial<PostgresOrder> = {}) {
  const defaults = { regions: ["north", "south-2"], databaseUrl: undefined, databaseId: undefined, token: undefined };
  return startPostgres({ dataDir, ...defaults, ...options });
}

function driver(postgres: Postgres, schema: string, secret = postgres.secret) {
  neonConfig.fetchEndpoint = postgres.endpoint;
  return neon(connectionString(secret, schema));
}

async function firstValue(backend: Backend, query: string) {
  return (await backend.withSession((session) => session.execute({ query, params: [] }))).rows[0]?.[0];
}

function migrationsFolder(...scripts: string[]) {
  const folder = newFolder();
  mkdirSync(join(folder, "meta"));
  const entries = scripts.map((_, index) => ({ tag: `step${index}`, when: index + 1, breakpoints: true }));
  writeFileSync(join(folder, "meta/_journal.json"), JSON.stringify({ entries }));
  for (const [index, script] of scripts.entries()) writeFileSync(join(folder, `step${index}.sql`), script);
  return folder;
}

describe.each([
  { name: "PGlite", databaseUrl: () => undefined, open: () => openEmbedded(join(newFolder(), "postgres")) },
  { name: "a Postgres server", databaseUrl: () => server.url, open: async () => openServer(server.url) },
])("on $name", ({ databaseUrl, open }) => {
  const dataDir = newFolder();
  let postgres: Postgres;
  const restart = async (options: Partial<PostgresOrder>) => {
    await postgres.stop();
    postgres = await start(dataDir, { databaseUrl: databaseUrl(), ...options });
  };
  beforeAll(async () => {
    postgres = await start(dataDir, { databaseUrl: databaseUrl() });
    await driver(postgres, NORTH)`CREATE TABLE notes (id int PRIMARY KEY, body text)`;
  });
  afterAll(() => postgres.stop());

  test("values of every kind come back as they went in", async () => {
    const text = `it's "quoted"; \\ é 😀 ${"long ".repeat(600_000)}`;
    const bytes = Buffer.from([0, 255, 92]);
    const at = new Date("2027-01-02T03:04:05.678Z");
    const [row] = await driver(postgres, NORTH)`
      SELECT ${text}::text AS text, ${bytes}::bytea AS bytes, ${at}::timestamptz AS at, ${null}::text AS nothing,
        ${"9007199254740993"}::bigint AS big, ${true}::bool AS yes, ${["a,b", null]}::text[] AS list, ${{ a: 1 }}::jsonb AS json`;
    expect(row).toEqual({
      text,
      bytes,
      at,
      nothing: null,
      big: "9007199254740993",
      yes: true,
      list: ["a,b", null],
      json: { a: 1 },
    });
  });

  test("a write reports its command and its count", async () => {
    const insert = "INSERT INTO notes SELECT generate_series(100, 102)";
    const result = await driver(postgres, NORTH).query(insert, [], { fullResults: true });
    expect(result).toMatchObject({ command: "INSERT", rowCount: 3, rows: [] });
  });

  test("a batch is all or nothing, and its error carries the SQLSTATE", async () => {
    const sql = driver(postgres, NORTH);
    const batch = sql.transaction([sql`INSERT INTO notes VALUES (1)`, sql`INSERT INTO notes VALUES (1)`]);
    await expect(batch).rejects.toMatchObject({ code: "23505", constraint: "notes_pkey" });
    expect(await sql.transaction([sql`SELECT id FROM notes WHERE id = 1`, sql`SELECT 2 AS two`])).toEqual([
      [],
      [{ two: 2 }],
    ]);
  });

  test.each([
    ["SELEC 1", [], "42601"],
    ["SELECT 1; SELECT 2", [], "42601"],
    ["SELECT $1::text", ["a\0b"], "22021"],
    ["SELECT $1::int, $2::int", [1], "08P01"],
  ])("%s is refused, and the next query works", async (query, params, code) => {
    const sql = driver(postgres, NORTH);
    await expect(sql.query(query, params)).rejects.toMatchObject({ code });
    expect(await sql`SELECT 1 AS one`).toEqual([{ one: 1 }]);
  });

  test("requests at once keep to their own regions and transactions", async () => {
    const schemas = Array.from({ length: 60 }, (_, index) => (index % 2 ? NORTH : SOUTH));
    const answers = schemas.map(async (schema, index) => {
      const sql = driver(postgres, schema);
      const batch = sql.transaction([
        sql`SELECT 1 / ${index % 3}::int FROM (SELECT count(*) FROM runs) counted`,
        sql`SELECT current_schema AS name`,
      ]);
      return batch.then((results) => results[1]?.[0]?.name, sqlStateOf);
    });
    expect(await Promise.all(answers)).toEqual(schemas.map((schema, index) => (index % 3 ? schema : "22012")));
    await expect(driver(postgres, SOUTH)`SELECT * FROM notes`).rejects.toMatchObject({ code: "42P01" });
  });

  test("a wrong secret, an unknown schema and a malformed body are refused", async () => {
    await expect(driver(postgres, NORTH, "guess")`SELECT 1`).rejects.toThrow("401");
    await expect(driver(postgres, "public")`SELECT 1`).rejects.toThrow("401");
    const headers = { "neon-connection-string": connectionString(postgres.secret, NORTH) };
    expect((await fetch(postgres.endpoint, { method: "POST", headers, body: "{" })).status).toBe(400);
  });

  test("a committed row outlives kill -9, and the process comes back on its port", async () => {
    const sql = driver(postgres, NORTH);
    await sql`INSERT INTO notes VALUES (7, 'kept')`;
    process.kill(descendantRunning(process.pid, "postgres-process").pid, "SIGKILL");
    await expect.poll(async () => await sql`SELECT body FROM notes WHERE id = 7`, POLL).toEqual([{ body: "kept" }]);
  });

  test("the owner's token is kept if it is known, and another joins it if not", async () => {
    const { token, databaseId } = postgres;
    await restart({ token, databaseId });
    expect(postgres).toMatchObject({ token, databaseId });
    await restart({ token: "fw_made-up" });
    expect([token, "fw_made-up"]).not.toContain(postgres.token);
    const counts = driver(postgres, DIRECTORY_SCHEMA)`
      SELECT count(*)::int AS tokens, count(DISTINCT member_id)::int AS members FROM member_tokens`;
    expect(await counts).toEqual([{ tokens: 2, members: 1 }]);
  });

  test("a database other than the folder's own is refused", async () => {
    const starting = start(newFolder(), { databaseUrl: databaseUrl(), databaseId: "another" });
    await expect(starting).rejects.toThrow("is not the database that holds this data folder's projects");
  });

  test("each migration is atomic and applied once, and a newer database is refused", async () => {
    const backend = await open();
    onTestFinished(() => backend.close());
    await identify(backend);
    const first = "CREATE TABLE one (n int); INSERT INTO one VALUES (1)";
    const second = "INSERT INTO one VALUES (10)";
    const broken = migrationsFolder(first, `${second}--> statement-breakpoint\nSELECT 1 / 0`);
    await expect(migrate(backend, "trial", broken)).rejects.toThrow("division by zero");
    expect(await firstValue(backend, "SELECT sum(n) FROM trial.one")).toBe("1");
    await migrate(backend, "trial", migrationsFolder(first, second));
    await migrate(backend, "trial", migrationsFolder(first, second));
    expect(await firstValue(backend, "SELECT sum(n) FROM trial.one")).toBe("11");
    await expect(migrate(backend, "trial", migrationsFolder(first))).rejects.toThrow("A newer Foldwork");
  });
});

describe("PGlite", () => {
  let backend: Backend;
  const script = (sql: string) => backend.withSession((session) => session.script(sql));
  const folder = join(newFolder(), "postgres");
  beforeAll(async () => {
    mkdirSync(`${folder}.draft`);
    writeFileSync(`${folder}.draft/PG_VERSION`, "");
    backend = await openEmbedded(folder);
    await script("CREATE TABLE filler (body text); ALTER TABLE filler ALTER body SET STORAGE PLAIN");
  });
  afterAll(() => backend.close());

  test("replaces a cluster whose creation was cut short", () => {
    expect(fs.readFileSync(join(folder, "PG_VERSION"), "utf8")).toMatch(/^\d+/);
    expect(existsSync(`${folder}.draft`)).toBe(false);
  });

  test("syncs its log at every commit", async () => {
    const fsync = vi.spyOn(fs, "fsyncSync");
    syncBuiltinESMExports();
    onTestFinished(() => {
      fsync.mockRestore();
      syncBuiltinESMExports();
    });
    for (let commit = 0; commit < 20; commit++) {
      fsync.mockClear();
      await script("INSERT INTO filler VALUES ('a')");
      const logs = fs.globSync(join(folder, "pg_wal/0*")).map((file) => fs.statSync(file).ino);
      expect(fsync.mock.calls.some(([descriptor]) => logs.includes(fs.fstatSync(descriptor).ino))).toBe(true);
    }
  });

  test("is checkpointed and vacuumed, which it never does by itself", async () => {
    const logBytes = async () =>
      Number(await firstValue(backend, "SELECT pg_current_wal_lsn() - redo_lsn FROM pg_control_checkpoint()"));
    const logged = await backend.withSession(async (session) => {
      await session.script(
        "INSERT INTO filler SELECT repeat('x', 4000) FROM generate_series(1, 10000); DELETE FROM filler",
      );
      await session.script("SELECT pg_stat_force_next_flush()");
      const { rows } = await session.execute({
        query: "SELECT pg_current_wal_lsn() - redo_lsn FROM pg_control_checkpoint()",
        params: [],
      });
      await maintain(session);
      return Number(rows[0]?.[0]);
    });
    expect(logged).toBeGreaterThan(LOG_BETWEEN_CHECKPOINTS_MAX_BYTES);
    expect(await logBytes()).toBeLessThan(logged / 10);
    expect(await firstValue(backend, "SELECT pg_relation_size('filler')")).toBe("0");
  });
});

describe("a Postgres server", () => {
  test("can stop and start under the bridge, whose errors meanwhile blame no statement", async () => {
    const postgres = await start(newFolder(), { databaseUrl: server.url });
    onTestFinished(() => postgres.stop());
    const { pid } = descendantRunning(process.pid, "postgres-process");
    const sql = driver(postgres, NORTH);
    const inFlight = sql`SELECT pg_sleep(60)`.catch((error) => error);
    await expect
      .poll(async () => await sql`SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'`, POLL)
      .toHaveLength(1);
    await server.stop();
    for (const error of [await inFlight, await sql`SELECT 1`.catch((error) => error)]) {
      expect(error.message).toContain("Postgres is not available");
      expect(sqlStateOf(error)).toBeUndefined();
    }
    await expect(start(newFolder(), { databaseUrl: server.url })).rejects.toThrow(/DATABASE_URL.*ECONNREFUSED/);
    await server.start();
    expect(await sql`SELECT 1 AS one`).toEqual([{ one: 1 }]);
    expect(descendantRunning(process.pid, "postgres-process").pid).toBe(pid);
  });

  test("is hung up on when it does not answer", async () => {
    const backend = openServer(server.url);
    onTestFinished(() => backend.close());
    await expect(backend.withSession((session) => session.script("SELECT pg_sleep(60)"), 50)).rejects.toThrow(
      "no answer",
    );
    expect(await firstValue(backend, "SELECT 1")).toBe("1");
  });

  test("must be named by a Postgres URL", async () => {
    await expect(start(newFolder(), { databaseUrl: "mysql://127.0.0.1/shop" })).rejects.toThrow(
      "must look like postgres://",
    );
  });
});
