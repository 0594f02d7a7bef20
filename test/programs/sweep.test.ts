// The two things that start the sweep by themselves, on the built Worker and a real database.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Provider, waitForUpdate } from "@pydantic/genai-prices";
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
import { sendJson, startService } from "../support/service.ts";

vi.mock("node:timers/promises", { spy: true });

const DAY_MS = 86_400_000;
const POLL = { timeout: 60_000 };

const dataDir = mkdtempSync(join(tmpdir(), "foldwork-test-"));
let postgres: Postgres;
let miniflare: Miniflare;
let database: Database;
let server: { url: string; token: string };
let projectIds: string[];

let published: { status: number; body?: unknown } = { status: 404 };
const priceHost = await startService((_, response) => sendJson(response, published.status, published.body ?? {}));
let restart: (pricesUrl: string) => Promise<void>;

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
  restart = async (pricesUrl) => {
    await miniflare?.dispose();
    vi.stubEnv("FOLDWORK_PRICES_URL", pricesUrl);
    const bindings = localBindings({ url, masterKey, regions, postgres, containers, operatorOnly: false });
    miniflare = new Miniflare(miniflareOptions({ dataDir, port, bindings }, join(dataDir, "scratch")));
    await miniflare.ready;
  };
  await restart("off");
  server = { url, token: postgres.token };
  const { create } = createClient(server).projects;
  projectIds = await Promise.all(["one", "other"].map(async (name) => (await create({ name })).id));
});
afterAll(async () => {
  await miniflare?.dispose();
  priceHost.stop();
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

test("the sweep fetches prices once a day, and only a good list replaces the last", async () => {
  const bundled = (await waitForUpdate()) as Provider[];
  const listWith = (prices: unknown) =>
    bundled.map((seller) => {
      const added = { id: "claude-next", match: { equals: "claude-next" }, prices };
      return seller.id === "anthropic" ? { ...seller, models: [...seller.models, added] } : seller;
    });
  const rate = () =>
    createClient(server)
      .modelPrices.get({ provider: "anthropic", model: "claude-next" })
      .then(
        (price) => Reflect.get(price, "inputPerMtok"),
        ({ code }) => code,
      );
  const sweepWith = async (status: number, body?: unknown) => {
    published = { status, body };
    priceHost.received.length = 0;
    expect(await (await miniflare.getWorker()).scheduled({ cron: "17 * * * *" })).toMatchObject({ outcome: "ok" });
    return { fetches: priceHost.received.length, rate: await rate() };
  };
  const prices = { input_mtok: 7, output_mtok: 9 };
  await restart(priceHost.url);
  expect(await rate()).toBe("not_found");
  const dated = [{ prices: { ...prices, input_mtok: 1 } }, { constraint: { start_date: "2020-01-01" }, prices }];
  expect(await sweepWith(200, listWith(dated))).toEqual({ fetches: 1, rate: 7 });
  expect(await sweepWith(200, bundled)).toEqual({ fetches: 0, rate: 7 });

  await restart(`${priceHost.url}/another`);
  expect(await sweepWith(500)).toEqual({ fetches: 1, rate: 7 });
  for (const bad of [[], listWith({ ...prices, input_mtok: -1 }), listWith([{ constraint: { moon: "full" }, prices }])])
    expect(await sweepWith(200, bad)).toEqual({ fetches: 1, rate: 7 });
  expect(await sweepWith(200, listWith({ ...prices, input_mtok: 8 }))).toEqual({ fetches: 1, rate: 8 });

  await restart("off");
  expect(await sweepWith(200, bundled)).toEqual({ fetches: 0, rate: "not_found" });
});
