// What holds of runs, their keys and their families.
import type { Run } from "../../../core/engine/run.ts";
import type { Job } from "../../../core/protocol/link.ts";
import { scriptOf, stepOf } from "../scripts.ts";
import { type Checker, holdersOf, isGoing } from "./checker.ts";

/** A step has one result, which its latest lease gave and the next step gets. So has each name in a flow. */
export const results: Checker = (witness, check) => {
  const jobs = new Map<string, Job>();
  const produced = new Map<Job, string>();
  const names = new Set<string>();
  return (fact) => {
    if (fact.type === "produced") produced.set(fact.job, fact.result);
    if (fact.type === "leased") {
      const { job } = fact;
      const run = witness.runs.get(job.runId);
      check(job.epoch > (jobs.get(job.runId)?.epoch ?? 0), () => `${job.runId} had two leases with one epoch`);
      check(job.input === (job.cleanUp ? run?.input : run?.value), () => `${job.runId} got another step's value`);
      check(job.attempt <= stepOf(witness.scripts, job).retry.maxAttempts, () => `${job.runId} tried too often`);
      jobs.set(job.runId, job);
    }
    if (fact.type === "recorded") {
      const name = `${fact.runId}/${witness.runs.get(fact.runId)?.step}/${fact.name}`;
      check(!names.has(name), () => `${name} was recorded twice`);
      names.add(name);
    }
    if (fact.type !== "saved") return;
    const { run } = fact;
    const before = witness.runs.get(run.id);
    if (!before) return;
    check(before.endedAtMs === undefined, () => `${run.id} changed after its end`);
    check(run.revision === before.revision + 1, () => `${run.id} was saved from a stale copy`);
    const job = jobs.get(run.id);
    if (run.step === before.step && run.status !== "completed") {
      check(run.value === before.value || !job, () => `${run.id} changed a step's result`);
    } else {
      const lastStep = scriptOf(witness.scripts, run).steps.length - 1;
      check(
        run.status === "completed" ? before.step === lastStep : run.step === before.step + 1,
        () => `${run.id} skipped`,
      );
      // A step that waited hands on its lease's result as the state.
      const value = JSON.parse(run.value);
      const isLatest = job?.step === before.step && produced.get(job) === JSON.stringify(value.state ?? value);
      check(isLatest, () => `${run.id} took ${run.value}, which its latest lease did not give`);
    }
    if (run.error && run.endedAtMs !== undefined) {
      const { hasOnFailure } = scriptOf(witness.scripts, run);
      check(job?.cleanUp?.status === (hasOnFailure ? run.status : undefined), () => `${run.id} got onFailure wrong`);
    }
  };
};

/** Of the runs with one key only the oldest works, and there are others only where they asked to queue. */
export const keys: Checker = (witness, check) => {
  const created = new Set<string>();
  return (fact) => {
    if (fact.type === "saved" && !witness.runs.has(fact.run.id)) created.add(fact.run.id);
    if (fact.type === "started" && created.delete(fact.result.runIds[0] ?? "")) {
      const { concurrency, debounce } = scriptOf(witness.scripts, fact.request);
      const policy = fact.onConflict ?? concurrency?.onConflict ?? (debounce && "queue");
      check(
        policy === "queue" || holdersOf(witness, fact.request).length <= 1,
        () => `${fact.result.runIds} shares a key`,
      );
    }
    if (fact.type === "leased") {
      const run = witness.runs.get(fact.job.runId);
      const hasKey = ({ workflowName, correlationKey }: Run) =>
        correlationKey !== undefined && correlationKey === run?.correlationKey && workflowName === run.workflowName;
      // One that is cleaning up counts too.
      const first = isGoing(run) ? witness.live.values().find(hasKey) : undefined;
      check(!first || first === run, () => `${run?.id} worked while ${first?.id} had its key`);
    }
  };
};

export const limits: Checker = (witness, check) => (fact) => {
  if (fact.type !== "leased") return;
  const { runId, workflowName } = fact.job;
  const working = [...witness.live.values()].filter(({ lease }) => lease);
  const count = working.filter((run) => run.workflowName === workflowName).length;
  const limit = scriptOf(witness.scripts, fact.job).concurrency?.limit ?? count;
  check(count <= limit, () => `${count} runs of ${workflowName} worked at once`);
  check(working.length <= witness.leasesMax, () => `${working.length} runs worked at once`);
  check(!witness.live.get(runId)?.isPaused, () => `${runId} got a lease while it was held`);
};

/** A child goes on only while its parent waits for it, and a parent waits only for a child that has not ended. */
export const families: Checker = (witness, check) => (fact) => {
  if (fact.type !== "committed") return;
  for (const run of witness.live.values()) {
    for (const { childRunId } of run.waits ?? [])
      check(!childRunId || witness.live.has(childRunId), () => `${run.id} waits for ${childRunId}, which is not live`);
    if (!run.parent || !isGoing(run)) continue;
    const parent = witness.live.get(run.parent.runId);
    const isAwaited = isGoing(parent) && parent.waits?.some(({ childRunId }) => childRunId === run.id);
    check(isAwaited, () => `${run.id} outlived its parent's step`);
  }
};

/** A flow never sleeps on a record that it has not read. */
export const wakeups: Checker = (witness, check) => {
  const recordCounts = new Map<string, number>();
  const readCounts = new Map<string, number>();
  const stepKey = (runId: string) => `${runId}/${witness.runs.get(runId)?.step}`;
  return (fact) => {
    if (fact.type === "recorded")
      recordCounts.set(stepKey(fact.runId), (recordCounts.get(stepKey(fact.runId)) ?? 0) + 1);
    if (fact.type === "idled") readCounts.set(`${fact.job.runId}/${fact.job.epoch}`, fact.readCount);
    if (fact.type !== "committed") return;
    for (const { id, epoch, isSuspended } of witness.live.values()) {
      const readCount = readCounts.get(`${id}/${epoch}`) ?? Infinity;
      check(!isSuspended || readCount >= (recordCounts.get(stepKey(id)) ?? 0), () => `${id} sleeps on news`);
    }
  };
};
