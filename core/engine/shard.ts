// The engine's rules across the runs of one shard: receipts, correlation keys, and who gets a lease next.
// It has no clock and does no I/O. Its owner calls it inside a transaction, and sends `commands` after the commit.
import { refuse } from "../errors.ts";
import { MIB, RECEIPT_LIFETIME_MS } from "../limits.ts";
import type { LeaseCommand, LeaseId } from "../protocol/link.ts";
import { blobOf } from "../values.ts";
import { advance, type RunEvent } from "./advance.ts";
import type { NewRun, Run } from "./run.ts";
import type { ShardStore } from "./store.ts";

/** Past either of these, runs wait their turn as `pending`. */
export const LEASES_MAX_COUNT = 512;
const LEASES_MAX_BYTES = 96 * MIB;

/** How many rows are read at a time, each of which may hold two full inline values. */
const READ_MAX_RUNS = 64;

/** Runs that start together or not at all. */
export interface StartRequest {
  slot: number;
  runs: NewRun[];
  onConflict: "ignore" | "error" | "restart";
  receipt?: { key: string; digest: string | null };
}

export interface StartResult {
  runIds: string[];
  /** False where a receipt or a correlation key gave runs that were there before. */
  areNew: boolean;
}

/** Inline values count more, since the shard's small isolate holds them, and the sandbox only the rest. */
function weightOf(run: Run): number {
  return 4 * (run.input.length + run.value.length) + (blobOf(run.value)?.bytes ?? 0);
}

export class Shard {
  readonly #store: ShardStore;
  readonly #newRunId: (slot: number, nowMs: number) => string;
  #leasedBytes = 0;
  #commands: LeaseCommand[] = [];

  constructor(store: ShardStore, newRunId: (slot: number, nowMs: number) => string) {
    this.#store = store;
    this.#newRunId = newRunId;
    for (const run of store.leased.values()) this.#leasedBytes += weightOf(run);
  }

  /** It refuses before it changes anything. */
  start({ slot, runs, onConflict, receipt }: StartRequest, nowMs: number): StartResult {
    const earlier = receipt && this.#store.keys.receipt(receipt.key);
    if (earlier && earlier.expiresAtMs > nowMs) {
      if (earlier.digest === receipt.digest) return { runIds: earlier.runIds, areNew: false };
      refuse("key_reused", `That idempotency key started ${earlier.runIds[0]} with another input. Use a new key.`);
    }
    const holders = runs.map(({ workflowName, correlationKey }) =>
      correlationKey === undefined ? undefined : this.#store.keys.holderOf(workflowName, correlationKey),
    );
    const conflict = holders.find((holder) => holder !== undefined);
    if (conflict && onConflict === "error") {
      refuse("run_conflict", `${conflict} is still live with that correlation key.`, { runId: conflict });
    }
    const runIds = runs.map((run, index) => {
      const holder = holders[index];
      if (holder && onConflict === "ignore") return holder;
      if (holder) this.apply(holder, { type: "cancel", reason: "A new run with its key replaced it." }, nowMs);
      return this.#create(run, slot, nowMs);
    });
    if (receipt) {
      this.#store.keys.saveReceipt(receipt.key, {
        digest: receipt.digest,
        runIds,
        expiresAtMs: nowMs + RECEIPT_LIFETIME_MS,
      });
    }
    return { runIds, areNew: runIds.some((runId, index) => runId !== holders[index]) };
  }

  apply(runId: string, event: RunEvent, nowMs: number): void {
    const before = this.#store.get(runId);
    if (before) this.#advance(before, event, nowMs);
  }

  /** Settles what the shard and a daemon that has just connected each believe to be leased. */
  reconcile(held: LeaseId[], nowMs: number): void {
    const confirmed = new Set<string>();
    for (const { runId, epoch } of held) {
      if (this.#store.leased.get(runId)?.epoch === epoch) confirmed.add(runId);
      else this.#commands.push({ type: "abort", runId, epoch });
    }
    for (const run of [...this.#store.leased.values()]) {
      if (confirmed.has(run.id)) continue;
      this.#advance(run, { type: "lost", epoch: run.epoch, reason: "its sandbox stopped" }, nowMs);
    }
  }

  /** Fires a bounded number of due timers and expires leases. Tells whether a lease expired. */
  tick(nowMs: number): boolean {
    const expired = [...this.#store.leased.values()].filter(({ lease }) => lease && lease.expiresAtMs <= nowMs);
    for (const run of [...expired, ...this.#store.due(nowMs, READ_MAX_RUNS)]) {
      this.#advance(run, { type: "tick" }, nowMs);
    }
    return expired.length > 0;
  }

  /** Leases as many waiting runs as there is room for. Only for a shard whose sandbox is listening. */
  dispatch(nowMs: number): void {
    while (this.#hasRoom()) {
      const limit = Math.min(READ_MAX_RUNS, LEASES_MAX_COUNT - this.#store.leased.size);
      const runs = this.#store.ready(limit);
      if (runs.length === 0) return;
      for (const run of runs) if (this.#hasRoom()) this.#advance(run, { type: "lease" }, nowMs);
    }
  }

  takeCommands(): LeaseCommand[] {
    return this.#commands.splice(0);
  }

  #hasRoom(): boolean {
    return this.#store.leased.size < LEASES_MAX_COUNT && this.#leasedBytes < LEASES_MAX_BYTES;
  }

  #create(request: NewRun, slot: number, nowMs: number): string {
    const run: Run = {
      id: this.#newRunId(slot, nowMs),
      revision: 1,
      workflowName: request.workflowName,
      deploymentId: request.deploymentId,
      commitSha: this.#store.plan(request.deploymentId, request.workflowName).commitSha,
      source: request.source,
      caller: request.caller,
      correlationKey: request.correlationKey,
      status: "pending",
      createdAtMs: nowMs,
      endedAtMs: undefined,
      input: request.input,
      value: request.input,
      step: 0,
      attempt: 1,
      losses: 0,
      epoch: 0,
      lease: undefined,
      wakeAtMs: undefined,
      error: undefined,
      sequence: 0,
    };
    this.#store.save(run, undefined);
    if (run.correlationKey !== undefined) this.#store.keys.hold(run, run.correlationKey);
    return run.id;
  }

  #advance(before: Run, event: RunEvent, nowMs: number): void {
    const transition = advance(before, event, this.#store.plan(before.deploymentId, before.workflowName), nowMs);
    if (!transition) return;
    const { run, effects } = transition;
    this.#leasedBytes += (run.lease ? weightOf(run) : 0) - (before.lease ? weightOf(before) : 0);
    this.#store.save(run, before);
    if (run.correlationKey !== undefined && run.endedAtMs !== undefined)
      this.#store.keys.release(run, run.correlationKey);
    for (const effect of effects) {
      if (effect.type === "log") this.#store.log(run.id, effect.entry);
      else if (effect.type === "abort") this.#commands.push({ type: "abort", runId: run.id, epoch: effect.epoch });
      else this.#commands.push(jobOf(run, effect.timeoutMs));
    }
  }
}

function jobOf(run: Run, timeoutMs: number): LeaseCommand {
  const { id: runId, epoch, deploymentId, workflowName, step, attempt, caller, value: input } = run;
  return { type: "job", runId, epoch, deploymentId, workflowName, step, attempt, caller, input, timeoutMs };
}
