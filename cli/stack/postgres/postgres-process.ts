// The program behind the Worker's database endpoint. It is a process of its own because PGlite blocks its thread for
// the length of a query, and needs V8 flags that nothing else should have.
import { once } from "node:events";
import { join } from "node:path";
import { openDatabase } from "../../../core/database.ts";
import { projects } from "../../../core/schema/directory.ts";
import { STOP_SIGNALS } from "../../launcher/children.js";
import { acquireLock } from "../../launcher/lock.js";
import { packagePath } from "../../launcher/root.js";
import { LOCK_WAIT_MS, RECORD_FILE } from "../data-folder.ts";
import { LOOPBACK, listenOnLoopback } from "../port.ts";
import type { Backend } from "./backend.ts";
import { createBridge, describeFailure } from "./bridge.ts";
import { identify, migrate } from "./migrate.ts";
import { ownerToken } from "./owner.ts";
import { connectionString, DIRECTORY_SCHEMA, schemaOfRegion } from "./schemas.ts";

export interface PostgresOrder {
  dataDir: string;
  regions: string[];
  /** Without one, the embedded Postgres is used. */
  databaseUrl: string | undefined;
  /** Of the database that the data folder has used so far. */
  databaseId: string | undefined;
  token: string | undefined;
  secret: string;
  port: number;
}

export interface PostgresReady {
  port: number;
  endpoint: string;
  databaseId: string;
  token: string;
  hasProjects: boolean;
}

export type PostgresReport = PostgresReady | { error: string };

async function openBackend({ dataDir, databaseUrl }: PostgresOrder): Promise<Backend> {
  if (databaseUrl) return (await import("./server-backend.ts")).openServer(databaseUrl);
  // The stack's own lock is not enough: this process outlives a killed stack by a moment.
  const release = await acquireLock(join(dataDir, "postgres.lock"), LOCK_WAIT_MS);
  if (!release) throw new Error(`Another process still has the embedded Postgres in ${dataDir} open. Stop it.`);
  process.once("exit", release);
  return (await import("./embedded-backend.ts")).openEmbedded(join(dataDir, "postgres"));
}

async function checkedId(backend: Backend, order: PostgresOrder): Promise<string> {
  const name = order.databaseUrl ? "The Postgres that DATABASE_URL names" : "The embedded Postgres";
  const databaseId = await identify(backend).catch((error) => {
    throw new Error(`${name} cannot be used: ${describeFailure(error)}`);
  });
  if (order.databaseId && order.databaseId !== databaseId) {
    throw new Error(
      `${name} is not the database that holds this data folder's projects. Set DATABASE_URL as it was before, or restore a backup. ` +
        `To start over without those projects, remove "databaseId" from ${join(order.dataDir, RECORD_FILE)}.`,
    );
  }
  return databaseId;
}

async function serve(backend: Backend, order: PostgresOrder): Promise<PostgresReady> {
  const databaseId = await checkedId(backend, order);
  const regionSchemas = order.regions.map(schemaOfRegion);
  await migrate(backend, DIRECTORY_SCHEMA, packagePath("migrations/directory"));
  for (const schema of regionSchemas) await migrate(backend, schema, packagePath("migrations/region"));

  const bridge = createBridge({ backend, secret: order.secret, schemas: [DIRECTORY_SCHEMA, ...regionSchemas] });
  const port = await listenOnLoopback(bridge, order.port);
  const endpoint = `http://${LOOPBACK}:${port}/sql`;
  const directory = openDatabase(connectionString(order.secret, DIRECTORY_SCHEMA), endpoint);
  const token = await ownerToken(directory, order.token);
  return { port, endpoint, databaseId, token, hasProjects: (await directory.$count(projects)) > 0 };
}

// A terminal signals every process of the stack at once, but this one must outlast workerd.
for (const signal of STOP_SIGNALS) process.on(signal, () => {});
const dismissed = once(process, "disconnect");
const [order] = (await once(process, "message")) as [PostgresOrder];
// A stack that stops meanwhile no longer listens.
const report = (outcome: PostgresReport): void => void process.send?.(outcome, () => {});
let backend: Backend | undefined;
try {
  backend = await openBackend(order);
  report(await serve(backend, order));
} catch (error) {
  report({ error: describeFailure(error) });
}
await dismissed;
await backend?.close();
process.exit();
