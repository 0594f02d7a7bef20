// What holds of time: timers, and the tokens that time refills.
import type { Bucket } from "../../../core/protocol/calls.ts";
import { scriptOf, stepOf } from "../scripts.ts";
import type { Checker } from "./checker.ts";

/** No wait, backoff or debounce ends early, and no wait is answered after its deadline. */
export const timers: Checker = (witness, check) => {
  const deadlines = new Map<string, { openedAtMs: number; atMs: number }>();
  const notBeforeMs = new Map<string, number>();
  return (fact) => {
    const { nowMs, scripts } = witness;
    if (fact.type === "leased" && !fact.job.cleanUp)
      check(nowMs >= (notBeforeMs.get(fact.job.runId) ?? 0), () => `${fact.job.runId} went on early`);
    if (fact.type === "started" && fact.result.areNew) {
      const run = witness.runs.get(fact.result.runIds[0] ?? "");
      const { periodMs = 0, maxWaitMs = Infinity } = scriptOf(scripts, fact.request).debounce ?? {};
      if (run) notBeforeMs.set(run.id, Math.min(nowMs + periodMs, run.createdAtMs + maxWaitMs));
    }
    if (fact.type !== "logged") return;
    const { runId, entry } = fact;
    const step = stepOf(scripts, { workflowName: witness.runs.get(runId)?.workflowName ?? "", step: entry.step });
    if (entry.type === "attempt" && entry.status === "failed") {
      const { initialMs, multiplier, maximumMs = Infinity } = step.retry;
      notBeforeMs.set(runId, nowMs + Math.min(maximumMs, initialMs * multiplier ** (entry.attempt - 1)));
    }
    if (entry.type !== "wait" || entry.wait.kind === "child") return;
    const id = `${runId}/${entry.wait.id}`;
    if (entry.status === "opened") {
      const wait =
        step.wait ?? step.stages.flatMap(({ parts }) => parts).find(({ name }) => name === entry.wait.name)?.wait;
      const timeoutMs = wait && "timeoutMs" in wait ? wait.timeoutMs : undefined;
      deadlines.set(id, { openedAtMs: nowMs, atMs: nowMs + (timeoutMs ?? Infinity) });
      return;
    }
    const { openedAtMs, atMs = Number.NaN } = deadlines.get(id) ?? {};
    check(deadlines.delete(id), () => `${id} ended twice`);
    if (entry.status === "timed_out" || entry.status === "completed") check(nowMs >= atMs, () => `${id} fired early`);
    else check(nowMs < atMs || nowMs === openedAtMs, () => `${id} was answered after its deadline`);
  };
};

/** In any span of time a bucket gives no more than its capacity and what refills, and nothing while it is blocked. */
export const budgets: Checker = (witness, check) => {
  const grantTimes = new Map<string, number[]>();
  const blockedUntilMs = new Map<string, number>();
  const keyOf = ({ globalKey, partitionKey }: Bucket) => `${globalKey}/${partitionKey}`;
  return (fact) => {
    const { nowMs } = witness;
    if (fact.type === "blocked") for (const bucket of fact.buckets) blockedUntilMs.set(keyOf(bucket), fact.untilMs);
    if (fact.type !== "granted") return;
    for (const bucket of fact.buckets) {
      const key = keyOf(bucket);
      const times = [nowMs, ...(grantTimes.get(key) ?? [])];
      grantTimes.set(key, times);
      const fits = (sinceMs: number, index: number) =>
        (index + 1) * bucket.cost <= bucket.capacity + ((nowMs - sinceMs) / 1000) * bucket.refillRatePerSecond + 1e-6;
      check(times.every(fits), () => `${key} was overdrawn`);
      check(nowMs >= (blockedUntilMs.get(key) ?? 0), () => `${key} gave tokens while it was blocked`);
    }
  };
};
