// Whether the engine keeps its speed as a project fills up. These suites take minutes, and run only when named.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { openEmbedded } from "../cli/stack/postgres/embedded-backend.ts";
import { schemaOfRegion } from "../cli/stack/postgres/schemas.ts";
import { measure, percentile, report } from "./measure.ts";
import { type BenchProject, createProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

const HISTORY_RUNS = 1_000_000;
const PAUSED_RUNS = 100_000;
/** The link closes after 10 idle seconds, and the daemon exits 5 later. Each is checked only now and then. */
const SANDBOX_EXIT_MS = 22_000;
const MEMORY_SAMPLE_MS = 500;

export async function paused({ run, start, client, projectId }: BenchProject, stack: BenchStack): Promise<void> {
  await measure({ count: PAUSED_RUNS, inFlight: 64, maxMs: Number.POSITIVE_INFINITY }, (n) =>
    start("signal", { input: n, correlationKey: `parked-${n}` }),
  );
  const isParked = async (status: "pending" | "running"): Promise<boolean> =>
    (await client.runs.list({ projectId, status, limit: 1 })).items.length === 0;
  while (!(await isParked("pending")) || !(await isParked("running")));
  const empty = await createProject(stack);
  const steps3 = (runIn: BenchProject["run"]) => async (n: number) => assert.equal(await runIn("steps3", n), n + 3);
  const [alone, beside]: [number[], number[]] = [[], []];
  for (const runIn of [empty.run, run]) await measure({ count: 1500, inFlight: 8 }, steps3(runIn));
  // In turns, since the machine's speed drifts by more than the difference.
  for (let round = 0; round < 20; round++) {
    alone.push((await measure({ count: 100 }, steps3(empty.run))).p50Ms);
    beside.push((await measure({ count: 100 }, steps3(run))).p50Ms);
  }
  report("Run of 3 steps in an empty project, p50", percentile(alone, 0.5), "ms");
  report("The same beside 100,000 paused runs, p50", percentile(beside, 0.5), "ms");
  const page = await measure({ count: 50 }, async () => {
    assert.equal((await client.runs.list({ projectId, status: "waiting" })).items.length, 50);
  });
  report("A page of 50 of them, p50", page.p50Ms, "ms");
  await setTimeout(SANDBOX_EXIT_MS);
  report(
    "Sandbox processes that they hold once idle",
    stack.processes().filter(({ command }) => command.includes("daemon.js")).length,
    "",
  );
}

export async function largeBatches({ run }: BenchProject, stack: BenchStack): Promise<void> {
  for (const count of [100_000, 1_000_000]) {
    let peakMib = 0;
    const sampler = setInterval(() => {
      peakMib = Math.max(peakMib, stack.residentMib());
    }, MEMORY_SAMPLE_MS);
    const { p50Ms } = await measure({ count: 1 }, async () =>
      assert.equal(await sumOf(run("batch", count)), (count * (count + 1)) / 2),
    );
    clearInterval(sampler);
    report(`Batch of ${count.toLocaleString("en")} items`, (count * 1000) / p50Ms, "items/s");
    report("Most memory of the whole stack during it", Math.max(peakMib, stack.residentMib()), "MiB");
  }
}

/** Copies one real run a million times, straight into history, since running them would take a quarter of an hour. */
export async function longHistory({ start, client, projectId }: BenchProject, stack: BenchStack): Promise<void> {
  const { id } = await start("steps3", { input: 0, waitMs: 60_000 });
  await client.runs.list({ projectId });
  await stack.stop();
  const database = await openEmbedded(join(stack.dataDir, "postgres"));
  await database.withSession((session) =>
    session.script(`
      SET search_path TO "${schemaOfRegion("local")}";
      INSERT INTO runs (project_id, id, revision, workflow_name, status, ended_at_ms, input, value, state)
      SELECT project_id, copy_id, revision, 'workflow' || n % 100, status, ended_at_ms, input, value, replace(state, id, copy_id)
      FROM runs, generate_series(1, ${HISTORY_RUNS}) AS n, LATERAL (SELECT 'run_' || lpad(to_hex(n), 26, '0') AS copy_id) AS copy
      WHERE id = '${id}';
      ANALYZE runs`),
  );
  await database.close();
  await stack.start();
  const cursor = `run_${(HISTORY_RUNS / 2).toString(16).padStart(26, "0")}`;
  for (const [label, filter] of Object.entries({
    newest: {},
    "from the middle": { cursor },
    "of one workflow": { workflow: "workflow7" },
  })) {
    const { p50Ms } = await measure({ count: 50 }, async () => {
      assert.equal((await client.runs.list({ projectId, ...filter })).items.length, 50);
    });
    report(`A page out of 1,000,000 runs, ${label}, p50`, p50Ms, "ms");
  }
}

export async function sumOf(result: Promise<unknown>): Promise<unknown> {
  return ((await result) as { artifact?: unknown } | null)?.artifact;
}
