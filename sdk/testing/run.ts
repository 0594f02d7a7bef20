import type { Caller } from "../../core/caller.ts";
import { correlationKeyOf } from "../../core/engine/keys.ts";
import { operate, type RunOperation } from "../../core/engine/operations.ts";
import { type Run, type Wait, wakeAtMsOf } from "../../core/engine/run.ts";
import { viewOf, viewOfLogEntry } from "../../core/engine/views.ts";
import { rowsOf, viewOfItem } from "../../core/executor/batch/item-pages.ts";
import { inputText } from "../../core/input-text.ts";
import { SIGNAL_MAX_BYTES } from "../../core/limits.ts";
import type {
  ItemView,
  LogEntryView,
  RunError,
  RunStatus,
  SignalReceipt,
  WaitView,
} from "../../core/operations/runs.ts";
import type { Project } from "./project.ts";
import { callerOf, signal } from "./requests.ts";

/** `finish` gives up on a run after this many, since one that polls in a loop never ends. */
const FINISH_MAX_WAITS = 1000;

/** The same for short waits under a lease, of which a batch may have one for each item. */
const FINISH_MAX_HELD_WAITS = 50_000;

export interface AnswerOptions {
  /** Its name in a flow, or its id. Needed only where several of its kind are open. */
  wait?: string;
  by?: Partial<Caller>;
}

/** Its properties always show the run as it stands. */
export class TestRun<Output = unknown> {
  readonly id: string;
  readonly #project: Project;
  readonly #handleOf: (runId: string) => TestRun;

  constructor(id: string, project: Project, handleOf: (runId: string) => TestRun) {
    this.id = id;
    this.#project = project;
    this.#handleOf = handleOf;
  }

  get workflowName(): string {
    return this.#run.workflowName;
  }

  get status(): RunStatus {
    return this.#run.status;
  }

  get input(): unknown {
    return this.#load(this.#run.input);
  }

  /** Undefined until it has completed. */
  get result(): Output | undefined {
    return this.status === "completed" ? this.#load(this.#run.value) : undefined;
  }

  /** Why it failed or was canceled. */
  get error(): RunError | undefined {
    const { error } = this.#run;
    return error?.whole ? this.#load(error.whole) : error;
  }

  /** Those that are open. */
  get waits(): WaitView[] {
    return viewOf(this.#run, null, null, null).waits ?? [];
  }

  /** Attempts, waits, a flow's steps and console output, oldest first. */
  get logs(): LogEntryView[] {
    return this.#project.store.tables.logs.get(this.id)?.map(viewOfLogEntry) ?? [];
  }

  /** Its batches' items that have an outcome. */
  get items(): ItemView[] {
    const pages = this.#project.store.tables.itemPages.get(this.id) ?? [];
    return pages.flatMap(({ step, items }) => rowsOf(items).map((row) => viewOfItem(step, row)));
  }

  get children(): TestRun[] {
    const children = [...this.#project.store.tables.runs.values()].filter(({ parent }) => parent?.runId === this.id);
    return children.map(({ id }) => this.#handleOf(id));
  }

  /** One that comes early waits for its pause. */
  signal(name: string, value?: unknown): Promise<SignalReceipt> {
    return signal(this.#project, this.workflowName, { runId: this.id, signal: name, value });
  }

  /** Answers an open pause, with or without a signal's name. */
  async resume(value?: unknown, { wait, by }: AnswerOptions = {}): Promise<void> {
    const text = inputText(value, SIGNAL_MAX_BYTES, "value");
    await this.#operate({ type: "resume_pause", waitId: this.#waitId("pause", wait), value: text, by: callerOf(by) });
  }

  approve(options: AnswerOptions = {}): Promise<void> {
    return this.#decide(true, options);
  }

  reject(options: AnswerOptions = {}): Promise<void> {
    return this.#decide(false, options);
  }

  cancel(reason?: string): Promise<void> {
    return this.#operate({ type: "cancel", reason });
  }

  /** Skips time until the run has ended, however it does. Rejects if time alone cannot end it. */
  async finish(): Promise<this> {
    const project = this.#project;
    await project.settle();
    let waits = 0;
    let heldWaits = 0;
    while (this.#run.endedAtMs === undefined) {
      const blockers = this.#blockersOf(this.#run);
      if (blockers) throw new Error(`Time alone cannot end the run: ${blockers.join("; ")}.`);
      if (!Number.isFinite(project.nextTimerAtMs)) throw new Error("Time alone cannot end the run: a step is stuck.");
      if (project.store.leased.size > 0 ? ++heldWaits > FINISH_MAX_HELD_WAITS : ++waits > FINISH_MAX_WAITS)
        throw new Error(
          `The run has not ended after ${waits + heldWaits - 1} waits. Use advance() to skip a set time.`,
        );
      await project.moveTo(project.nextTimerAtMs);
    }
    return this;
  }

  get #run(): Run {
    return this.#project.store.get(this.id) as Run;
  }

  #load<Value>(value: string): Value {
    return JSON.parse(this.#project.blobs.textOf(value));
  }

  async #operate(operation: RunOperation): Promise<void> {
    await this.#project.change((shard, nowMs) => operate(shard, this.id, operation, nowMs));
  }

  async #decide(approved: boolean, { wait, by }: AnswerOptions): Promise<void> {
    await this.#operate({ type: "approve", waitId: this.#waitId("approval", wait), approved, by: callerOf(by) });
  }

  #waitId(kind: Wait["kind"], wanted: string | undefined): string {
    const open = this.waits.filter((wait) => wait.kind === kind);
    const [match, another] = open.filter(({ id, name }) => wanted === undefined || wanted === id || wanted === name);
    if (match && !another) return match.id;
    if (open.length === 0) throw new Error(`${this.workflowName} is ${this.status}, and has no open ${kind}.`);
    throw new Error(`Choose the ${kind} with { wait }, from: ${open.map(({ id, name }) => name ?? id).join(", ")}.`);
  }

  /** What it needs from the test. Undefined while time may still move it on. */
  #blockersOf(run: Run | undefined): string[] | undefined {
    const { store } = this.#project;
    if (!run || wakeAtMsOf(run) !== undefined) return undefined;
    if (run.isQueued) {
      const [holder = ""] = store.keys.holdersOf(correlationKeyOf(run.workflowName, run.correlationKey ?? ""), 1);
      return this.#blockersOf(store.get(holder));
    }
    if (!run.isSuspended || !run.waits) return undefined;
    const blockers = run.waits.map((wait) =>
      wait.childRunId
        ? this.#blockersOf(store.get(wait.childRunId))
        : [`${run.workflowName} waits for ${describe(wait)}`],
    );
    return blockers.every((blocker) => blocker !== undefined) ? blockers.flat() : undefined;
  }
}

function describe({ kind, signal, title }: Wait): string {
  if (kind === "approval") return `the approval "${title}"`;
  return signal === undefined ? "a resume" : `the signal "${signal}"`;
}
