// What the code of a scripted step does under one lease.
import { leaseKey } from "../../core/protocol/link.ts";
import type { Attempt } from "./daemon.ts";
import type { Tell } from "./facts.ts";
import { type Script, type StepScript, stepOf } from "./scripts.ts";
import type { World } from "./world.ts";

const ERROR = { name: "Error", message: "The script says no." };

export function execute(world: World, scripts: Script[], tell: Tell, attempt: Attempt): void {
  const { job } = attempt;
  const step = stepOf(scripts, job);
  // No other lease gives this result, so the checkers can tell whose was taken.
  const result = JSON.stringify(leaseKey(job));
  const finish = () => {
    if (world.chance(step.failureChance))
      return attempt.end({ type: "failed", error: ERROR, fatal: world.chance(0.1) });
    tell({ type: "produced", job, result });
    if (step.wait && !job.cleanUp) attempt.end({ type: "waiting", wait: step.wait, payload: result, state: result });
    else attempt.end({ type: "succeeded", result });
  };
  const work = () => attempt.after(world.between(0, 400), finish);
  if (job.cleanUp) work();
  else if (step.kind === "flow") runFlow(world, attempt, step, tell, finish);
  else if (step.buckets.length > 0) reserve(world, attempt, step, work);
  else work();
}

function reserve(world: World, attempt: Attempt, { buckets }: StepScript, work: () => void): void {
  const comeBack = (waitMs: number) => attempt.end({ type: "suspended", untilMs: world.nowMs + waitMs });
  attempt.call({ type: "reserve", buckets, hasWaited: attempt.job.hasWaited ?? false }, ({ waitMs }) => {
    if (waitMs > 0) comeBack(waitMs);
    else if (world.chance(0.05)) attempt.call({ type: "block", buckets, retryAfterMs: 2000 }, () => comeBack(2000));
    else work();
  });
}

function runFlow(world: World, attempt: Attempt, { stages }: StepScript, tell: Tell, finish: () => void): void {
  const recorded = new Set<string>();
  const begun = new Set<string>();
  let seenSequence = 0;
  let busyCount = 0;
  let mustYield = false;
  let isOver = false;

  const read = () => {
    busyCount++;
    attempt.call({ type: "read", afterSequence: seenSequence }, ({ records, hasMore }) => {
      busyCount--;
      for (const { name, sequence } of records) {
        recorded.add(name);
        seenSequence = Math.max(seenSequence, sequence);
      }
      if (hasMore) read();
      else goOn();
    });
  };
  const written = () => {
    busyCount--;
    read();
  };
  const goOn = () => {
    if (isOver) return;
    const stage = stages.find(
      ({ parts, isRace }) => !parts[isRace ? "some" : "every"](({ name }) => recorded.has(name)),
    );
    if (!stage) {
      isOver = true;
      return finish();
    }
    const fresh = stage.parts.filter(({ name }) => !recorded.has(name) && !begun.has(name));
    for (const { name, wait } of mustYield ? [] : fresh) {
      begun.add(name);
      busyCount++;
      const json = JSON.stringify({ value: leaseKey(attempt.job) });
      if (wait) attempt.call({ type: "write", open: [{ name, wait }] }, written);
      else attempt.after(world.between(0, 1500), () => attempt.call({ type: "write", put: [{ name, json }] }, written));
    }
    const seenThen = seenSequence;
    const untilMs = mustYield && fresh.length > 0 ? world.nowMs : undefined;
    if (busyCount > 0) return;
    attempt.after(world.pick([0, 50, 1200]), () => {
      if (busyCount > 0 || seenSequence !== seenThen || isOver) return;
      isOver = true;
      tell({ type: "idled", job: attempt.job, readCount: recorded.size });
      // A wait may end while this is on its way.
      const outcome = { type: "suspended", seenSequence, untilMs } as const;
      attempt.after(world.between(0, 400), () => attempt.end(outcome));
    });
  };

  attempt.onNotify = (shouldYield) => {
    mustYield ||= shouldYield;
    read();
  };
  if (attempt.job.recordSequence === undefined) goOn();
  else read();
}
