// A shard's runs. Every change goes to the journal. A run that is working, or has just ended, is otherwise only in
// memory: it reaches the table when it starts to wait, when its journal rows are about to go, or when memory is full.
// So a short run never has a row, and a reset recovers by replaying the journal onto the table.
import { sizeOf } from "../../core/engine/rows.ts";
import { type LogEntry, laneOf, type PinnedPlan, type Run } from "../../core/engine/run.ts";
import type { ShardStore } from "../../core/engine/store.ts";
import { MIB } from "../../core/limits.ts";
import type { ItemPage } from "../../core/protocol/calls.ts";
import type { Change, Journal } from "./journal.ts";
import { Keys } from "./keys.ts";
import { isLive, LiveCount } from "./live-count.ts";
import type { Plans } from "./plans.ts";
import { Records } from "./records.ts";
import { RunTable } from "./run-table.ts";
import { Signals } from "./signals.ts";

/** Past this, as when history is away, all that is in memory goes to the table. */
const UNWRITTEN_MAX_CHARACTERS = 8 * MIB;

interface Unwritten {
  run: Run;
  /** What the table has of it. */
  written: Run | undefined;
  /** The first journal row that it depends on. */
  sinceId: number;
  characters: number;
}

/** Such a run is looked up by its lane, so the table must be right about it at once. */
function isWaiting(run: Run | undefined): boolean {
  const lane = run && laneOf(run);
  return lane === "ready" || lane === "timer";
}

export class RunStore implements ShardStore {
  readonly leased = new Map<string, Run>();
  readonly keys: Keys;
  readonly signals: Signals;
  readonly records: Records;
  readonly table: RunTable;
  readonly liveCount: LiveCount;
  /** Workflows of which the table may hold runs that wait for a lease. */
  readonly #backlog = new Set<string>();
  /** By workflow, the runs that came to wait for a lease in this transaction, and are not in the table yet. */
  readonly #newlyReady = new Map<string, Map<string, Run>>();
  readonly #plans: Plans;
  readonly #journal: Journal;
  readonly #unwritten = new Map<string, Unwritten>();
  #unwrittenCharacters = 0;
  /** In this transaction. */
  #changes = new Map<string, Change>();

  constructor(sql: SqlStorage, plans: Plans, journal: Journal) {
    this.keys = new Keys(sql);
    this.signals = new Signals(sql);
    this.records = new Records(sql);
    this.table = new RunTable(sql);
    this.liveCount = new LiveCount(sql, () => this.#countLive());
    this.#plans = plans;
    this.#journal = journal;
    this.#replay();
    for (const run of this.table.leased()) this.leased.set(run.id, run);
    for (const workflowName of this.table.readyWorkflows()) this.#backlog.add(workflowName);
  }

  get hasBacklog(): boolean {
    return this.#backlog.size > 0;
  }

  get(runId: string): Run | undefined {
    return this.#unwritten.get(runId)?.run ?? this.leased.get(runId) ?? this.table.get(runId);
  }

  save(run: Run, before: Run | undefined): void {
    const unwritten = this.#unwritten.get(run.id);
    if (unwritten) unwritten.run = run;
    else this.#unwritten.set(run.id, { run, written: before, sinceId: this.#journal.lastId + 1, characters: 0 });
    const change = this.#changes.get(run.id);
    if (change) change.run = run;
    else this.#changes.set(run.id, { run, before, entries: [], itemPages: [] });
    this.liveCount.note(run, before);
    if (run.lease) this.leased.set(run.id, run);
    else this.leased.delete(run.id);
    const ready = this.#newlyReady.get(run.workflowName);
    if (laneOf(run) === "ready") this.#newlyReady.set(run.workflowName, (ready ?? new Map()).set(run.id, run));
    else ready?.delete(run.id);
  }

  log(runId: string, entry: LogEntry): void {
    this.#changes.get(runId)?.entries.push(entry);
  }

  recordItems(runId: string, step: number, page: ItemPage): void {
    this.#changes.get(runId)?.itemPages.push({ step, ...page });
  }

  readyWorkflows(): string[] {
    return [...new Set([...this.#backlog, ...this.#newlyReady.keys()])];
  }

  ready(workflowName: string, limit: number): Run[] {
    if (!this.#backlog.has(workflowName))
      return this.#newlyReady.get(workflowName)?.values().take(limit).toArray() ?? [];
    this.#writeWaiting(workflowName);
    const runs = this.table.ready(workflowName, limit);
    if (runs.length === 0) this.#backlog.delete(workflowName);
    return runs;
  }

  due(nowMs: number, limit: number): Run[] {
    this.#writeWaiting();
    return this.table.due(nowMs, limit);
  }

  plan(deploymentId: string, workflowName: string): PinnedPlan | undefined {
    return this.#plans.get(deploymentId, workflowName);
  }

  /** Those that a run in the shard is pinned to. */
  deploymentIds(): string[] {
    return [...this.table.deploymentIds(), ...Array.from(this.#unwritten.values(), ({ run }) => run.deploymentId)];
  }

  /** Ends a transaction's work, and gives what it changed. */
  finish(): Change[] {
    const changed: Change[] = [];
    this.#writeWaiting();
    for (const change of this.#changes.values()) {
      const { run } = change;
      changed.push(change);
      this.#journal.add(change);
      const unwritten = this.#unwritten.get(run.id);
      if (!unwritten) continue;
      const characters = sizeOf(run);
      this.#unwrittenCharacters += characters - unwritten.characters;
      unwritten.characters = characters;
    }
    this.#journal.write();
    this.liveCount.save();
    this.#changes = new Map();
    this.#newlyReady.clear();
    if (this.#unwrittenCharacters > UNWRITTEN_MAX_CHARACTERS) {
      for (const unwritten of this.#unwritten.values()) this.#write(unwritten);
      this.#journal.markApplied();
    }
    return changed;
  }

  /** For runs that have ended, once history has them. */
  evict(runIds: string[]): void {
    const inTable = runIds.filter((runId) => {
      const unwritten = this.#unwritten.get(runId);
      if (unwritten) this.#forget(unwritten);
      return !unwritten || unwritten.written;
    });
    this.table.delete(inTable);
  }

  /** Deletes the journal up to a row, once nothing depends on it. */
  trimJournal(throughId: number): void {
    for (const unwritten of this.#unwritten.values()) if (unwritten.sinceId <= throughId) this.#write(unwritten);
    this.#journal.remove(throughId);
  }

  #countLive(): number {
    let count = this.table.liveCount();
    for (const { run, written } of this.#unwritten.values()) count += Number(isLive(run)) - Number(isLive(written));
    return count;
  }

  #replay(): void {
    let hasReplayed = false;
    for (const { id, revision, applyTo } of this.#journal.unapplied()) {
      const written = this.table.get(id);
      // A patch finds no run when history has taken it, and these are the last rows that speak of it.
      const run = (written?.revision ?? 0) < revision && applyTo(written);
      if (!run) continue;
      this.table.put(run);
      hasReplayed = true;
    }
    if (hasReplayed) this.#journal.markApplied();
  }

  #writeWaiting(ofWorkflow?: string): void {
    for (const { run } of this.#changes.values()) {
      const unwritten = run.workflowName === (ofWorkflow ?? run.workflowName) && this.#unwritten.get(run.id);
      if (unwritten && (isWaiting(unwritten.run) || isWaiting(unwritten.written))) this.#write(unwritten);
    }
  }

  #write(unwritten: Unwritten): void {
    this.table.put(unwritten.run);
    const { id, workflowName } = unwritten.run;
    if (laneOf(unwritten.run) === "ready") this.#backlog.add(workflowName);
    this.#newlyReady.get(workflowName)?.delete(id);
    this.#forget(unwritten);
  }

  #forget({ run, characters }: Unwritten): void {
    this.#unwritten.delete(run.id);
    this.#unwrittenCharacters -= characters;
  }
}
