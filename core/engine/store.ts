import type { ItemPage } from "../protocol/calls.ts";
import type { StoredValue } from "../values.ts";
import type { LogEntry, PinnedPlan, Run } from "./run.ts";

export interface Receipt {
  /** Of the request, where a repeat with other content is a mistake. */
  digest: string | null;
  /** As JSON. */
  answer: string;
  expiresAtMs: number;
}

export interface KeyStore {
  /** The oldest runs that have a key, in the order that they took it. */
  holdersOf(key: string, limit: number): string[];
  hold(key: string, runId: string): void;
  release(key: string, runId: string): void;
  receipt(key: string): Receipt | undefined;
  saveReceipt(key: string, receipt: Receipt): void;
}

/** Signals that came before their pause. */
export interface SignalStore {
  add(runId: string, position: number, signal: string, value: StoredValue): void;
  /** Removes and gives the oldest of that name. */
  take(runId: string, signal: string): StoredValue | undefined;
  clear(runId: string): void;
}

export interface StoredRecord {
  name: string;
  sequence: number;
  value: StoredValue;
}

/** The records of each run's current step. */
export interface RecordStore {
  has(runId: string, name: string): boolean;
  put(runId: string, record: StoredRecord): void;
  remove(runId: string, names: string[]): void;
  /** By sequence number. It stops once it has about `maxBytes`, counting what its values refer to. */
  read(runId: string, afterSequence: number, maxBytes: number): { records: StoredRecord[]; hasMore: boolean };
  clear(runId: string): void;
  /** For a step that was given up. They are cleared at that time. */
  keepUntil(runId: string, atMs: number): void;
  /** Hands kept records to another run. Gives the last sequence. */
  inherit(fromRunId: string, runId: string): number | undefined;
}

/** What a shard's rules need of its storage. Every read sees the writes before it. */
export interface ShardStore {
  /** Runs that hold a lease, which are few enough to stay in memory. */
  readonly leased: ReadonlyMap<string, Run>;
  readonly keys: KeyStore;
  readonly signals: SignalStore;
  readonly records: RecordStore;
  get(runId: string): Run | undefined;
  save(run: Run, before: Run | undefined): void;
  log(runId: string, entry: LogEntry): void;
  recordItems(runId: string, step: number, page: ItemPage): void;
  /** Every workflow that has a run waiting for a lease, and maybe some that no longer do. */
  readyWorkflows(): string[];
  /** Its oldest runs that wait for a lease. */
  ready(workflowName: string, limit: number): Run[];
  /** Runs without a lease whose timer is due. */
  due(nowMs: number, limit: number): Run[];
  /** Undefined where the deployment has no such workflow. */
  plan(deploymentId: string, workflowName: string): PinnedPlan | undefined;
}
