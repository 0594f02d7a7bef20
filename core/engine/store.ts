import type { LogEntry, Run, WorkflowPlan } from "./run.ts";

export interface Receipt {
  /** Of the request, where a repeat with other content is a mistake. */
  digest: string | null;
  runIds: string[];
  expiresAtMs: number;
}

export interface KeyStore {
  /** The live run that has a correlation key. */
  holderOf(workflowName: string, correlationKey: string): string | undefined;
  hold(run: Run, correlationKey: string): void;
  release(run: Run, correlationKey: string): void;
  receipt(key: string): Receipt | undefined;
  saveReceipt(key: string, receipt: Receipt): void;
}

/** What a shard's rules need of its storage. Every read sees the writes before it. */
export interface ShardStore {
  /** Runs that hold a lease, which are few enough to stay in memory. */
  readonly leased: ReadonlyMap<string, Run>;
  readonly keys: KeyStore;
  get(runId: string): Run | undefined;
  save(run: Run, before: Run | undefined): void;
  log(runId: string, entry: LogEntry): void;
  /** The oldest runs that wait for a lease. */
  ready(limit: number): Run[];
  /** Runs whose timer is due. */
  due(nowMs: number, limit: number): Run[];
  plan(deploymentId: string, workflowName: string): WorkflowPlan & { commitSha: string };
}
