import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { sumOf } from "./growth.ts";
import { measure, percentile, post, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";

const PARK_MS = 50;

export async function waits({ start, run, client, projectId, apiUrl, authorization }: BenchProject): Promise<void> {
  const samples: number[] = [];
  await measure({ count: 60 }, async (n) => {
    const correlationKey = `signal-${n}`;
    const ended = start("signal", { input: n, correlationKey, waitMs: 60_000 });
    await setTimeout(PARK_MS);
    const fromMs = performance.now();
    const sent = post(
      `${apiUrl}/workflows/signal/signals`,
      JSON.stringify({ correlationKey, signal: "go", value: 1 }),
      { authorization },
    );
    assert.equal((await ended).result, n + 1);
    samples.push(performance.now() - fromMs);
    await sent;
  });
  report("From a signal to the run's result, p50", percentile(samples, 0.5), "ms");

  const naps: { id: string; sleepMs: number }[] = [];
  const lateMs: number[] = [];
  await measure({ count: 1000, inFlight: 50 }, async (n) => {
    const sleepMs = 100 + (n % 97);
    const { id } = await start("nap", { input: sleepMs, waitMs: 60_000 });
    naps.push({ id, sleepMs });
  });
  for (const { id, sleepMs } of naps) {
    const [opened = 0, fired = 0] = (await client.runs.logs({ projectId, runId: id })).items
      .filter(({ type }) => type === "wait")
      .map(({ at }) => Date.parse(at));
    assert(fired - opened >= sleepMs, "a timer fired early");
    lateMs.push(fired - opened - sleepMs);
  }
  report("How late 1,000 timers fire, p99", percentile(lateMs, 0.99), "ms");

  const flow = await measure({ count: 20 }, async () => assert.equal(await run("counts", 200), 200));
  report("One step of a flow of 200", flow.p50Ms / 200, "ms");
}

export async function batches({ run }: BenchProject): Promise<void> {
  const count = 2000;
  const { p50Ms } = await measure({ count: 15 }, async () =>
    assert.equal(await sumOf(run("batch", count)), (count * (count + 1)) / 2),
  );
  report("Batch of 2,000 items", (count * 1000) / p50Ms, "items/s");
}
