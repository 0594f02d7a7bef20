// The daemon's part, in the test's own process: it gives the shard's commands to an executor and gathers its reports.
import { AsyncLocalStorage } from "node:async_hooks";
import { inspect } from "node:util";
import type { Bundle, BundleHost } from "../../core/bundle.ts";
import type { Ambient, Attempt } from "../../core/executor/attempt.ts";
import { Executor } from "../../core/executor/executor.ts";
import type { AsyncContext, Runtime } from "../../core/executor/runtime.ts";
import { withTimeout } from "../../core/executor/settings.ts";
import type { Scope } from "../../core/executor/step-host.ts";
import { type Job, type LeaseCommand, type LeaseId, leaseKey, type Secret } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { Report } from "../../core/protocol/reports.ts";
import type { StoredValue } from "../../core/values.ts";
import type { Blobs } from "./blobs.ts";
import type { Clock } from "./clock.ts";
import { within } from "./hooks.ts";
import { setImmediate } from "./real-time.ts";

interface Task {
  job: Job;
  traced: number;
  /** Known once the step has set a timer. */
  attempt?: Attempt;
  /** Of each call of a batch step that is under way. */
  gathering: (Scope | undefined)[];
  output?: StoredValue;
  onEnd?(): void;
}

export class Sandbox {
  readonly #bundle: Bundle;
  readonly #clock: Clock;
  readonly #blobs: Blobs;
  readonly #executor: Executor<Task>;
  readonly #host: BundleHost;
  readonly #ambient = new AsyncLocalStorage<Ambient | undefined>();
  readonly #tasks = new Map<string, Task>();
  readonly #reports: Report[] = [];
  #pendingTurns = 0;
  #stir = Promise.withResolvers<void>();

  constructor(bundle: Bundle, secrets: Secret[], clock: Clock, blobs: Blobs) {
    this.#bundle = bundle;
    this.#clock = clock;
    this.#blobs = blobs;
    this.#executor = new Executor<Task>(this.#runtime(), {
      onTrace: (task, entry) => this.#report({ type: "traced", ...idOf(task), from: task.traced++, entries: [entry] }),
      onCall: (task, callId, call) => this.#report({ type: "called", ...idOf(task), callId, call }),
      onEnd: (task, outcome) => {
        this.#tasks.delete(leaseKey(task.job));
        task.onEnd?.();
        this.#report({ type: "ended", ...idOf(task), outcome: withOutput(outcome, task.output) });
      },
    });
    this.#executor.secrets.replace(secrets);
    this.#host = { ...this.#executor.bundleHost, callBatchStep: (options, value) => this.#gather(options, value) };
  }

  /** It has something to say, or is about to. */
  get isStirring(): boolean {
    return this.#reports.length > 0 || this.#pendingTurns > 0 || this.#clock.nextAtMs <= this.#clock.nowMs;
  }

  /** Resolves when it next may be. */
  get stirred(): Promise<void> {
    return this.#stir.promise;
  }

  /** Whether the author's code awaits something that moving the clock would not bring. */
  get isAtWork(): boolean {
    const timed = new Set(Array.from(this.#clock.timers, ({ owner }) => owner));
    return [...this.#tasks.values()].some(
      ({ attempt, gathering }) => !attempt || !timed.has(attempt) || attempt.runningCallbacks > new Set(gathering).size,
    );
  }

  takeReports(): Report[] {
    return this.#reports.splice(0);
  }

  receive(command: LeaseCommand): void {
    const executor = this.#executor;
    within({ host: this.#host, attempt: () => executor.current }, () => {
      const task = this.#tasks.get(leaseKey(command));
      if (command.type === "job") this.#start(command);
      else if (!task) return;
      else if (command.type === "reply") executor.reply(task, command.callId, command.reply);
      else if (command.type === "notify") executor.notify(task, command.shouldYield);
      else executor.abort(task, new DOMException("The run was canceled.", "AbortError"));
    });
  }

  #start(job: Job): void {
    const task: Task = { job, traced: 0, gathering: [] };
    this.#tasks.set(leaseKey(job), task);
    // A flow and a batch time their own parts.
    if (job.cleanUp || this.#bundle.workflows[job.workflowName]?.steps[job.step]?.kind === "boundary") {
      const timing = { signal: new AbortController().signal, setTimer: this.#clock.setTimer.bind(this.#clock) };
      const untilEnd = (): Promise<void> => new Promise((resolve) => Object.assign(task, { onEnd: resolve }));
      withTimeout(timing, job.timeoutMs, untilEnd).catch((reason) => this.#executor.abort(task, reason));
    }
    this.#executor.start(task, job, this.#bundle);
  }

  async #gather(options: unknown, value: unknown): Promise<unknown> {
    const { attempt, scope } = this.#ambient.getStore() ?? {};
    const gathering = this.#taskOf(attempt?.job)?.gathering;
    gathering?.push(scope);
    try {
      return await this.#executor.bundleHost.callBatchStep(options, value);
    } finally {
      gathering?.splice(gathering.indexOf(scope), 1);
    }
  }

  #taskOf(lease: LeaseId | undefined): Task | undefined {
    return lease && this.#tasks.get(leaseKey(lease));
  }

  #report(report: Report): void {
    this.#reports.push(report);
    this.#wake();
  }

  #wake(): void {
    this.#stir.resolve();
    this.#stir = Promise.withResolvers();
  }

  #runtime(): Runtime {
    return {
      readInput: async (lease) => this.#blobs.textOf(this.#taskOf(lease)?.job.input ?? "null"),
      writeOutput: async (lease, text) => {
        const task = this.#taskOf(lease);
        if (task) task.output = this.#blobs.put(text);
      },
      inspect: (value) => inspect(value, { maxStringLength: null }),
      tidyStack: (stack) =>
        stack
          .split("\n")
          .filter((frame) => /^\s+at /.test(frame) && !/node:|node_modules/.test(frame))
          .join("\n"),
      createContext: <Value>() => this.#ambient as AsyncContext<Value>,
      nowMs: () => this.#clock.nowMs,
      setTimer: (delayMs, callback) => {
        const attempt = this.#executor.current;
        const task = this.#taskOf(attempt?.job);
        if (task) task.attempt = attempt;
        this.#wake();
        return this.#clock.setTimer(delayMs, callback, attempt);
      },
      nextTurn: (callback) => {
        this.#pendingTurns++;
        this.#wake();
        setImmediate(() => {
          this.#pendingTurns--;
          callback();
        });
      },
    };
  }
}

function idOf({ job: { runId, epoch } }: Task): LeaseId {
  return { runId, epoch };
}

function withOutput(outcome: Outcome, output: StoredValue | undefined): Outcome {
  if (output === undefined) return outcome;
  if (outcome.type === "succeeded") return { ...outcome, result: output };
  if (outcome.type === "failed") return { ...outcome, error: { ...outcome.error, whole: output } };
  return outcome.type === "waiting" ? { ...outcome, payload: output } : outcome;
}
