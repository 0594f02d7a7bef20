// A shard's storage in memory, for users' tests and the simulation. It keeps ended runs, and so is their history too.
import type { ItemPage } from "../protocol/calls.ts";
import type { StoredValue } from "../values.ts";
import { type DeploymentPlan, type LogEntry, laneOf, type PinnedPlan, type Run, wakeAtMsOf } from "./run.ts";
import type { KeyStore, Receipt, RecordStore, ShardStore, SignalStore, StoredRecord } from "./store.ts";

/** All that a store on disk would keep. Plain data, so a clone of it is a snapshot. */
export class Tables {
  readonly runs = new Map<string, Run>();
  readonly logs = new Map<string, LogEntry[]>();
  readonly itemPages = new Map<string, (ItemPage & { step: number })[]>();
  readonly holders = new Map<string, Set<string>>();
  readonly receipts = new Map<string, Receipt>();
  readonly signals = new Map<string, { signal: string; value: StoredValue }[]>();
  /** Each run's are in the order of their sequence numbers. */
  readonly records = new Map<string, Map<string, StoredRecord>>();
  readonly recordsKeptUntilMs = new Map<string, number>();
}

export class MemoryStore implements ShardStore {
  readonly tables: Tables;
  readonly leased = new Map<string, Run>();
  readonly keys: KeyStore;
  readonly signals: SignalStore;
  readonly records: RecordStore;
  readonly #deployments: DeploymentPlan[];
  readonly #ready = new Map<string, Run>();
  readonly #timers = new Map<string, Run>();

  constructor(deployments: DeploymentPlan[], tables = new Tables()) {
    this.#deployments = deployments;
    this.tables = tables;
    this.keys = keyStore(tables);
    this.signals = signalStore(tables);
    this.records = recordStore(tables);
    for (const run of tables.runs.values()) this.#index(run);
  }

  get(runId: string): Run | undefined {
    return this.tables.runs.get(runId);
  }

  save(run: Run): void {
    this.tables.runs.set(run.id, run);
    this.#index(run);
  }

  log(runId: string, entry: LogEntry): void {
    entryOf(this.tables.logs, runId, () => []).push(entry);
  }

  recordItems(runId: string, step: number, page: ItemPage): void {
    entryOf(this.tables.itemPages, runId, () => []).push({ ...page, step });
  }

  readyWorkflows(): string[] {
    return [...new Set(Array.from(this.#ready.values(), (run) => run.workflowName))];
  }

  ready(workflowName: string, limit: number): Run[] {
    const runs = [...this.#ready.values()].filter((run) => run.workflowName === workflowName);
    return runs.sort((a, b) => (a.id < b.id ? -1 : 1)).slice(0, limit);
  }

  due(nowMs: number, limit: number): Run[] {
    const runs = [...this.#timers.values()].filter((run) => Number(wakeAtMsOf(run)) <= nowMs);
    return runs.sort((a, b) => Number(wakeAtMsOf(a)) - Number(wakeAtMsOf(b))).slice(0, limit);
  }

  plan(deploymentId: string, workflowName: string): PinnedPlan | undefined {
    const deployment = this.#deployments.find(({ id }) => id === deploymentId);
    const workflow = deployment?.workflows.find(({ name }) => name === workflowName);
    return deployment && workflow && { ...workflow, commitSha: deployment.commitSha };
  }

  /** When the next timer is due, apart from the ends of leases. Infinity if there is none. */
  nextTimerAtMs(): number {
    let atMs = Number.POSITIVE_INFINITY;
    for (const run of [...this.#timers.values(), ...this.leased.values()])
      atMs = Math.min(atMs, wakeAtMsOf(run) ?? atMs);
    return atMs;
  }

  #index(run: Run): void {
    const lanes = { ready: this.#ready, leased: this.leased, timer: this.#timers };
    for (const runs of Object.values(lanes)) runs.delete(run.id);
    const lane = laneOf(run);
    if (lane) lanes[lane].set(run.id, run);
  }
}

function entryOf<Value>(map: Map<string, Value>, key: string, create: () => NoInfer<Value>): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}

function keyStore({ holders, receipts }: Tables): KeyStore {
  return {
    holdersOf: (key, limit) => [...(holders.get(key) ?? [])].slice(0, limit),
    hold: (key, runId) => void entryOf(holders, key, () => new Set()).add(runId),
    release(key, runId): void {
      holders.get(key)?.delete(runId);
      if (holders.get(key)?.size === 0) holders.delete(key);
    },
    receipt: (key) => receipts.get(key),
    saveReceipt: (key, receipt) => void receipts.set(key, receipt),
  };
}

function signalStore({ signals }: Tables): SignalStore {
  return {
    add: (runId, _position, signal, value) => void entryOf(signals, runId, () => []).push({ signal, value }),
    take(runId, signal): StoredValue | undefined {
      const pending = signals.get(runId) ?? [];
      const index = pending.findIndex((candidate) => candidate.signal === signal);
      if (index < 0) return undefined;
      if (pending.length === 1) signals.delete(runId);
      return pending.splice(index, 1)[0]?.value;
    },
    clear: (runId) => void signals.delete(runId),
  };
}

function recordStore({ records, recordsKeptUntilMs }: Tables): RecordStore {
  const recordsOf = (runId: string): StoredRecord[] => [...(records.get(runId)?.values() ?? [])];
  const store: RecordStore = {
    has: (runId, name) => records.get(runId)?.has(name) ?? false,
    put(runId, { name, sequence, value }): void {
      const byName = entryOf(records, runId, () => new Map());
      // A replaced record has a new number, and so moves to the end.
      byName.delete(name);
      byName.set(name, { name, sequence, value });
    },
    remove(runId, names): void {
      for (const name of names) records.get(runId)?.delete(name);
    },
    read(runId, afterSequence, maxBytes): ReturnType<RecordStore["read"]> {
      const later = recordsOf(runId).filter(({ sequence }) => sequence > afterSequence);
      let bytes = 0;
      const page = later.filter(({ value }) => {
        const fits = bytes < maxBytes;
        bytes += value.length;
        return fits;
      });
      return { records: page, hasMore: page.length < later.length };
    },
    clear(runId): void {
      records.delete(runId);
      recordsKeptUntilMs.delete(runId);
    },
    keepUntil: (runId, atMs) => void recordsKeptUntilMs.set(runId, atMs),
    inherit(fromRunId, runId): number | undefined {
      const kept = recordsOf(fromRunId);
      store.clear(fromRunId);
      for (const record of kept) store.put(runId, record);
      return kept.at(-1)?.sequence;
    },
  };
  return store;
}
