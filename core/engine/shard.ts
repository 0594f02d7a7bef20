// Applies events to the runs of one shard, and carries out the effects that reach other runs or its storage.
// It has no clock and does no I/O. Its owner calls it inside a transaction, and sends `commands` after the commit.
// Starts, signals, operations and the giving of leases are built on it, each in a file of its own.
import { invariant } from "../errors.ts";
import { isDraftRun, slotOfRun } from "../ids.ts";
import type { Job, LeaseCommand, LeaseId } from "../protocol/link.ts";
import type { Report } from "../protocol/reports.ts";
import { advance, debouncedUntilMs } from "./advance.ts";
import type { Effect, RunEvent, WaitAnswer } from "./events.ts";
import { keepForRetry } from "./kept-records.ts";
import { correlationKeyOf, debounceKeyOf } from "./keys.ts";
import { LeaseLoad } from "./lease-load.ts";
import { jobInputOf, type NewRun, type PinnedPlan, type Run, wakeAtMsOf } from "./run.ts";
import type { ShardStore } from "./store.ts";

/** How many timers fire in one commit. */
const TICK_MAX_RUNS = 256;

export class Shard {
  readonly store: ShardStore;
  readonly load = new LeaseLoad();
  readonly newRunId: (slot: number, nowMs: number) => string;
  /** Why no child may start now, if there is a reason. */
  childRefusal: () => string | undefined = () => undefined;
  #commands: LeaseCommand[] = [];
  /** Events that others caused. A queue, since a family can be deeper than the stack. */
  #followUps: (() => void)[] = [];
  #isSettling = false;

  constructor(store: ShardStore, newRunId: (slot: number, nowMs: number) => string) {
    this.store = store;
    this.newRunId = newRunId;
    for (const run of store.leased.values()) this.load.add(run, 1);
  }

  planOf({ deploymentId, workflowName }: Pick<Run, "deploymentId" | "workflowName">): PinnedPlan {
    const plan = this.store.plan(deploymentId, workflowName);
    invariant(plan, `${deploymentId} has no workflow ${workflowName}`);
    return plan;
  }

  apply(runId: string, event: RunEvent, nowMs: number): void {
    const before = this.store.get(runId);
    if (before) this.applyTo(before, event, nowMs);
  }

  /** `before` must be the run as it stands. */
  applyTo(before: Run, event: RunEvent, nowMs: number): void {
    const newChildId = (): string => this.newRunId(slotOfRun(before.id) ?? 0, nowMs);
    const transition = advance(before, event, { plan: this.planOf(before), nowMs, newChildId });
    if (!transition) return;
    const { run, effects } = transition;
    this.load.add(before, -1);
    this.load.add(run, 1);
    this.store.save(run, before);
    for (const effect of effects) this.#carryOut(effect, run, before, nowMs);
    this.#letGo(run, before, nowMs);
    if (event.type === "waiting" || event.type === "wrote") this.#fireIfDue(run, nowMs);
    this.#settle();
  }

  /** Takes what a sandbox reported. Calls other than `write` need I/O, and are the owner's to answer. */
  report(report: Report, nowMs: number): void {
    const { runId, epoch } = report;
    if (report.type === "ended") this.apply(runId, { ...report.outcome, epoch }, nowMs);
    else if (report.type !== "called") this.apply(runId, report, nowMs);
    // Noted before it is made, so that a repeat is known for one after a reset.
    else if (report.call.type === "host") this.apply(runId, { type: "called", epoch, callId: report.callId }, nowMs);
    else if (report.call.type === "write") {
      // A flow that is replayed may open a wait whose end it has not read yet.
      const open = report.call.open?.filter(({ name }) => !this.store.records.has(runId, name));
      this.apply(runId, { type: "wrote", epoch, callId: report.callId, write: { ...report.call, open } }, nowMs);
      if (this.holderOf(report))
        this.#commands.push({ type: "reply", runId, epoch, callId: report.callId, reply: { value: {} } });
    }
  }

  holderOf({ runId, epoch }: LeaseId): Run | undefined {
    const run = this.store.leased.get(runId);
    return run?.epoch === epoch ? run : undefined;
  }

  /** Settles what the shard and a daemon that has just connected each believe to be leased. */
  reconcile(held: LeaseId[], nowMs: number): void {
    const confirmed = new Set<string>();
    for (const { runId, epoch } of held) {
      const run = this.holderOf({ runId, epoch });
      if (run) confirmed.add(runId);
      else this.#commands.push({ type: "abort", runId, epoch });
      // The last socket may have taken such a command with it.
      if (run?.recordSequence !== undefined || run?.lease?.isAskedToYield) {
        this.#commands.push({ type: "notify", runId, epoch, shouldYield: run.lease?.isAskedToYield ?? false });
      }
    }
    for (const { id, epoch } of [...this.store.leased.values()]) {
      if (!confirmed.has(id)) this.apply(id, { type: "lost", epoch, reason: "its sandbox stopped" }, nowMs);
    }
  }

  /** Fires a bounded number of due timers and expires leases. Tells whether a lease expired. */
  tick(nowMs: number): boolean {
    const leased = [...this.store.leased.values()];
    for (const { id } of [...leased, ...this.store.due(nowMs, TICK_MAX_RUNS)]) this.apply(id, { type: "tick" }, nowMs);
    return leased.some(({ lease }) => lease && lease.expiresAtMs <= nowMs);
  }

  create(id: string, request: NewRun, nowMs: number): void {
    const plan = this.planOf(request);
    const { workflowName, deploymentId, source, caller, input, value = input, step = 0 } = request;
    const run: Run = {
      id,
      revision: 1,
      workflowName,
      deploymentId,
      commitSha: plan.commitSha,
      source,
      caller,
      status: "pending",
      createdAtMs: nowMs,
      input,
      value,
      step,
      attempt: 1,
      losses: 0,
      epoch: 0,
      sequence: 0,
      lease: undefined,
      endedAtMs: undefined,
    };
    const { correlationKey, debounceKey, enabledAs, parent, retryOf } = request;
    if (enabledAs) run.enabledAs = enabledAs;
    if (request.toolName) run.toolName = request.toolName;
    if (parent) run.parent = parent;
    if (retryOf) {
      run.retryOf = retryOf;
      if (retryOf.failedItemsOfStep === undefined) run.recordSequence = this.store.records.inherit(retryOf.runId, id);
    }
    if (correlationKey !== undefined) {
      const key = correlationKeyOf(workflowName, correlationKey);
      run.correlationKey = correlationKey;
      if (this.store.keys.holdersOf(key, 1).length > 0) run.isQueued = true;
      this.store.keys.hold(key, id);
    }
    if (debounceKey !== undefined) {
      Object.assign(run, { debounceKey, isSuspended: true, notBeforeMs: debouncedUntilMs(plan, nowMs, nowMs) });
      this.store.keys.hold(debounceKeyOf(run), id);
    }
    this.store.save(run, undefined);
  }

  takeCommands(): LeaseCommand[] {
    return this.#commands.splice(0);
  }

  #later(runId: string, event: RunEvent, nowMs: number): void {
    this.#followUps.push(() => this.apply(runId, event, nowMs));
  }

  #settle(): void {
    if (this.#isSettling || this.#followUps.length === 0) return;
    this.#isSettling = true;
    // The loop also meets those that are added on the way.
    for (const followUp of this.#followUps) followUp();
    this.#followUps = [];
    this.#isSettling = false;
  }

  /** A wait of no length needs no alarm. A signal that was there first still wins, since it is taken before this. */
  #fireIfDue(run: Run, nowMs: number): void {
    if ((wakeAtMsOf(run) ?? Number.POSITIVE_INFINITY) <= nowMs) this.#later(run.id, { type: "tick" }, nowMs);
  }

  #carryOut(effect: Effect, run: Run, before: Run, nowMs: number): void {
    const { id: runId, epoch } = run;
    const { store } = this;
    switch (effect.type) {
      case "log":
        store.log(runId, effect.entry);
        return;
      case "dispatch":
        this.#commands.push(jobOf(run, before, effect.timeoutMs));
        return;
      case "abort":
        this.#commands.push({ type: "abort", runId, epoch: effect.epoch });
        return;
      case "notify":
        this.#commands.push({ type: "notify", runId, epoch, shouldYield: effect.shouldYield });
        return;
      case "put_record":
        store.records.put(runId, effect);
        return;
      case "remove_records":
        store.records.remove(runId, effect.names);
        return;
      case "close_records":
        // A batch that is retried starts over, since its earlier items' outcomes belong to the earlier run.
        if (effect.keep && this.planOf(before).steps[before.step]?.kind === "flow")
          keepForRetry(store.records, run, nowMs);
        else store.records.clear(runId);
        return;
      case "record_items":
        store.recordItems(runId, effect.step, effect.page);
        return;
      case "take_signal": {
        const value = run.waits?.some(({ id }) => id === effect.waitId)
          ? store.signals.take(runId, effect.signal)
          : undefined;
        if (value === undefined) return;
        this.#later(runId, { type: "count_signals", received: 0, pending: -1 }, nowMs);
        this.#later(runId, { type: "answer", waitId: effect.waitId, answer: { status: "resumed", value } }, nowMs);
        return;
      }
      case "start_child":
        this.#startChild(run, effect, nowMs);
        return;
      case "cancel_child":
        this.#later(effect.runId, { type: "cancel", reason: `Its parent, ${runId}, no longer waits for it.` }, nowMs);
        return;
    }
  }

  #startChild(run: Run, { runId, workflowName, input }: Extract<Effect, { type: "start_child" }>, nowMs: number): void {
    const { deploymentId, caller, enabledAs } = run;
    const message = this.store.plan(deploymentId, workflowName)
      ? this.childRefusal()
      : `The deployment has no workflow ${workflowName} to call.`;
    if (message === undefined) {
      const parent = { runId: run.id, rootId: run.parent?.rootId ?? run.id, depth: (run.parent?.depth ?? 0) + 1 };
      this.create(runId, { workflowName, deploymentId, source: "workflow", caller, enabledAs, input, parent }, nowMs);
    } else {
      this.#answerParent(run.id, runId, { status: "failed", error: { name: "Error", message } }, nowMs);
    }
  }

  #answerParent(parentId: string, childRunId: string, answer: WaitAnswer, nowMs: number): void {
    this.#followUps.push(() => {
      const parent = this.store.get(parentId);
      const wait = parent?.waits?.find((open) => open.childRunId === childRunId);
      if (parent && wait) this.applyTo(parent, { type: "answer", waitId: wait.id, answer }, nowMs);
    });
  }

  /** Frees what a run held, as it stops needing each thing. */
  #letGo(run: Run, before: Run, nowMs: number): void {
    const { keys, signals } = this.store;
    if (before.debounceKey !== undefined && run.debounceKey === undefined) keys.release(debounceKeyOf(before), run.id);
    const hasEnded = run.endedAtMs !== undefined;
    if ((hasEnded || run.ending) && !before.ending && run.signals?.pending) signals.clear(run.id);
    // Not before `onFailure` has run, or it could undo the work of the next run with that key.
    if (hasEnded && run.correlationKey !== undefined) {
      const key = correlationKeyOf(run.workflowName, run.correlationKey);
      keys.release(key, run.id);
      for (const next of keys.holdersOf(key, 1)) this.#later(next, { type: "dequeue" }, nowMs);
    }
    if (hasEnded && run.parent) this.#answerParent(run.parent.runId, run.id, answerOfChild(run), nowMs);
  }
}

function answerOfChild({ id, workflowName, status, value, error }: Run): WaitAnswer {
  if (!error) return { status: "completed", result: value };
  // A failure that passes up through many parents is told once.
  const how = status === "canceled" ? "was canceled" : "failed";
  const message =
    error.name === "ChildWorkflowError" ? error.message : `${workflowName} ${how} in ${id}: ${error.message}`;
  return { status: "failed", error: { name: "ChildWorkflowError", message, stack: error.stack } };
}

function jobOf(run: Run, before: Run, timeoutMs: number): Job {
  const { id: runId, epoch, deploymentId, workflowName, step, attempt, caller, recordSequence, ending, error } = run;
  const job: Job = {
    type: "job",
    runId,
    epoch,
    deploymentId,
    workflowName,
    step,
    attempt,
    caller,
    input: jobInputOf(run),
    timeoutMs,
  };
  if (recordSequence !== undefined) job.recordSequence = recordSequence;
  if (before.hasWaited) job.hasWaited = true;
  if (isDraftRun(runId)) job.isDraft = true;
  if (run.retryOf?.failedItemsOfStep === step) job.failedItemsOnly = true;
  if (ending && error)
    job.cleanUp = { status: ending, error: { name: error.name, message: error.message, stack: error.stack } };
  return job;
}
