// A run is one execution of a workflow at one commit: a step index and a value. An attempt is one try at that
// step, made under one lease or, for a step that suspends, several. Once a step has a result, that result never
// changes, and nor does a run that has ended.
import { type Caller, standsForProject } from "../caller.ts";
import type { StepManifest, WorkflowManifest } from "../manifest.ts";
import type { LogEntryView, RunError, RunStatus, RunView, WaitView } from "../operations/runs.ts";
import type { BatchProgress } from "../protocol/calls.ts";
import type { StoredValue } from "../values.ts";

export interface StoredError extends RunError {
  /** The whole error, where its text here is cut. */
  whole?: StoredValue;
}

export interface Lease {
  startedAtMs: number;
  expiresAtMs: number;
  /** How many trace entries and which calls have been taken, so that a repeated report adds nothing. */
  traced: number;
  lastCallId: number;
  isAskedToYield?: true;
}

export interface Wait extends Omit<WaitView, "until"> {
  untilMs?: number;
  /** What a boundary hands on to the next step beside the wait's answer. */
  state?: StoredValue;
}

/** Every field is set or undefined, never null, which the journal uses for a field that was unset. */
export interface Run {
  id: string;
  /** Rises with every change, so that history can take its deliveries in any order. */
  revision: number;
  workflowName: string;
  deploymentId: string;
  commitSha: string;
  source: RunView["source"];
  /** For a tool call. */
  toolName?: string;
  caller: Caller;
  /** Follows from the other fields. */
  status: RunStatus;
  createdAtMs: number;
  input: StoredValue;
  /** The current step's input, or the result. */
  value: StoredValue;
  step: number;
  attempt: number;
  /** How often this step's sandbox was lost since it last got anywhere. */
  losses: number;
  /** Counts its leases. A report under an earlier one is dropped. */
  epoch: number;
  /** The number of its last log entry. */
  sequence: number;
  lease?: Lease;
  endedAtMs?: number;
  error?: StoredError;
  correlationKey?: string;
  /** For a run that a trigger began, and its family: the enabled workflow, whose declaration bounds their access. */
  enabledAs?: string;
  /** A family shares one shard, so a child's end and a parent's cancel each take one commit. */
  parent?: { runId: string; rootId: string; depth: number };
  /** With `failedItemsOfStep`, that batch takes only the items that failed in the run `itemsRunId`. */
  /** `copiedValue` is the value in R2 that it began with, which only this names once it has gone on. */
  retryOf?: {
    runId: string;
    copiedValue?: StoredValue;
    failedItemsOfStep?: number;
    itemsRunId?: string;
    /** Its records or items may refer to what these stored, so they are not purged while it is live. */
    earlierRunIds?: string[];
  };
  /** It takes no lease until one of its waits ends or `notBeforeMs` has come. */
  isSuspended?: true;
  notBeforeMs?: number;
  hasWaited?: true;
  /** By an operator. */
  isPaused?: true;
  /** Behind another run with its correlation key. */
  isQueued?: true;
  /** Set while later starts with this key still join it. A limited caller's has that caller's id beside it. */
  debounceKey?: string | { key: string; callerId: string };
  waits?: Wait[];
  /** The number of the current step's latest record. */
  recordSequence?: number;
  signals?: { received: number; pending: number };
  /** Of its latest batch, with what a retry of that batch's failed items starts from. */
  batch?: { step: number; input: StoredValue; progress: BatchProgress };
  /** How it will end, once `onFailure` has run. */
  ending?: "failed" | "canceled";
}

export type NewRun = Pick<
  Run,
  | "workflowName"
  | "deploymentId"
  | "source"
  | "toolName"
  | "caller"
  | "input"
  | "correlationKey"
  | "debounceKey"
  | "enabledAs"
  | "parent"
  | "retryOf"
> &
  Partial<Pick<Run, "step" | "value">>;

type Unplaced<Entry> = Entry extends unknown
  ? Omit<Entry, "at" | "sequence" | "step" | "attempt"> & { atMs: number }
  : never;

export type NewLogEntry = Unplaced<LogEntryView>;
export type LogEntry = NewLogEntry & { sequence: number; step: number; attempt: number };

export type StepPlan = Pick<StepManifest, "kind" | "fingerprint" | "retry" | "timeoutMs">;

export interface WorkflowPlan extends Pick<WorkflowManifest, "name" | "concurrency" | "debounce" | "hasOnFailure"> {
  steps: StepPlan[];
}

export interface PinnedPlan extends WorkflowPlan {
  commitSha: string;
}

/** What the engine needs to know of a deployment. */
export interface DeploymentPlan {
  id: string;
  commitSha: string;
  workflows: WorkflowPlan[];
}

export function planOf({ name, concurrency, debounce, hasOnFailure, steps }: WorkflowManifest): WorkflowPlan {
  const stepPlans = steps.map(({ kind, fingerprint, retry, timeoutMs }) => ({ kind, fingerprint, retry, timeoutMs }));
  return { name, concurrency, debounce, hasOnFailure, steps: stepPlans };
}

/** Whether a token or a member asked for it. Those count in limits and usage, and what follows from them does not. */
export function isHoldersCall({ caller, source }: Pick<Run, "caller" | "source">): boolean {
  return !standsForProject(caller) && (source === "api" || source === "tool" || source === "webhook");
}

/** When its next timer is due, apart from its lease's. */
export function wakeAtMsOf({ notBeforeMs, waits }: Run): number | undefined {
  let atMs = notBeforeMs;
  for (const { untilMs } of waits ?? []) if (untilMs !== undefined) atMs = Math.min(atMs ?? untilMs, untilMs);
  return atMs;
}

/** How its shard finds it again. One that has ended, or waits only for others, is in no lane. */
export type Lane = "ready" | "leased" | "timer";

export function laneOf(run: Run): Lane | undefined {
  if (run.endedAtMs !== undefined) return undefined;
  if (run.lease) return "leased";
  if (!run.isSuspended && !run.isPaused && !run.isQueued) return "ready";
  return wakeAtMsOf(run) === undefined ? undefined : "timer";
}

/** What its next or current job gets. */
export function jobInputOf(run: Run): StoredValue {
  return run.ending ? run.input : run.value;
}
