// The two things that start the sweep by themselves, on the built Worker and a real database.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Miniflare } from "miniflare";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { localBindings } from "../../cli/stack/bindings.ts";
import { LOOPBACK, reservePort } from "../../cli/stack/port.ts";
import { type Postgres, startPostgres } from "../../cli/stack/postgres/postgres.ts";
import { connectionString, schemaOfRegion } from "../../cli/stack/postgres/schemas.ts";
import { startSweeper } from "../../cli/stack/sweeper.ts";
import { miniflareOptions } from "../../cli/stack/workerd.ts";
import { type Database, openDatabase } from "../../core/database.ts";
import { runIdSource } from "../../core/ids.ts";
import { runs } from "../../core/schema/region.ts";
import { createClient } from "../../sdk/client/index.ts";
import { ensureBuilt } from "../support/built.ts";

vi.mock("node:timers/promises", { spy: true });

const DAY_MS = 86_400_000;
const POLL = { timeout: 60_000 };

const dataDir = mkdtempSync(join(tmpdir(), "foldwork-test-"));
let postgres: Postgres;
let miniflare: Miniflare;
let database: Database;
let server: { url: string; token: string };
let projectIds: string[];

beforeAll(async () => {
  ensureBuilt(["worker", "postgres"]);
  const regions = ["here"];
  postgres = await startPostgres({ dataDir, regions });
  database = openDatabase(connectionString(postgres.secret, schemaOfRegion("here")), postgres.endpoint);
  const { port, release } = await reservePort(0);
  release();
  const url = `http://${LOOPBACK}:${port}`;
  const masterKey = randomBytes(32).toString("base64");
  // Nothing here starts a sandbox.
  const containers = { url, secret: "" };
  const bindings = localBindings({ url, masterKey, regions, postgres, containers, operatorOnly: false });
  miniflare = new Miniflare(miniflareOptions({ dataDir, port, bindings }, join(dataDir, "scratch")));
  await miniflare.ready;
  server = { url, token: postgres.token };
  const { create } = createClient(server).projects;
  projectIds = await Promise.all(["one", "other"].map(async (name) => (await create({ name })).id));
});
afterAll(async () => {
  await miniflare?.dispose();
  await postgres?.stop();
  rmSync(dataDir, { recursive: true });
});

/** In each project, one run that is past the default retention and one that is not. */
async function storeRuns() {
  await database.delete(runs);
  const rows = projectIds.flatMap((projectId) =>
    [91, 89].map((days) => {
      const endedAtMs = Date.now() - days * DAY_MS;
      const run = { id: runIdSource()(0, endedAtMs), workflowName: `${days} days`, status: "completed", endedAtMs };
      return { ...run, projectId, revision: 1, input: "null", value: "null", state: "{}" };
    }),
  );
  await database.insert(runs).values(rows);
}

const agesLeft = async () => (await database.select().from(runs)).map(({ workflowName }) => workflowName);

test("the Cron Trigger purges every project's old runs", async () => {
  await storeRuns();
  const worker = await miniflare.getWorker();
  expect(await worker.scheduled({ cron: "17 * * * *" })).toMatchObject({ outcome: "ok" });
  expect(await agesLeft()).toEqual(["89 days", "89 days"]);
});

test("the local timer sweeps after a minute and then hourly, outlives a failure, and stops quietly", async () => {
  await storeRuns();
  const waits: { ms?: number; end(): void }[] = [];
  vi.mocked(sleep).mockImplementation(
    (ms, value, options) =>
      new Promise((resolve, reject) => {
        waits.push({ ms, end: () => resolve(value as never) });
        options?.signal?.addEventListener("abort", reject);
      }),
  );
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => void vi.resetAllMocks());
  const target = { ...server, token: "wrong" };
  const sweeper = startSweeper(target);

  waits[0]?.end();
  await expect.poll(() => waits, POLL).toHaveLength(2);
  expect(await agesLeft()).toHaveLength(4);
  target.token = server.token;
  waits[1]?.end();
  await expect.poll(() => waits, POLL).toHaveLength(3);
  expect(await agesLeft()).toEqual(["89 days", "89 days"]);

  await sweeper.stop();
  expect(waits.map(({ ms }) => ms)).toEqual([60_000, 3_600_000, 3_600_000]);
  expect(logged.mock.calls).toEqual([[expect.stringContaining("the next sweep tries again")]]);
});
