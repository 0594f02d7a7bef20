// Runs the jobs of one deployment. It takes jobs, aborts, replies and notifies, and gives traces, calls and outcomes,
// each under the id that its owner gave the job. It touches the world only through its `Runtime`.
import type { Bundle, BundleHost } from "../bundle.ts";
import { invariant } from "../errors.ts";
import type { Call, CallReply } from "../protocol/calls.ts";
import type { Job } from "../protocol/link.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { TraceEntry } from "../protocol/trace.ts";
import { type Ambient, Attempt, type Surroundings } from "./attempt.ts";
import { runBatch } from "./batch/batch.ts";
import { runBoundary, runCleanUp } from "./boundary.ts";
import { Flows } from "./flow/flows.ts";
import type { Ending } from "./outcome.ts";
import type { Runtime } from "./runtime.ts";
import { Secrets } from "./secrets.ts";
import { fatal } from "./settings.ts";

const HEARTBEAT_MAX_MS = 20_000;

export interface ExecutorOwner<Id> {
  onTrace(id: Id, entry: TraceEntry): void;
  /** Each job numbers its calls from 1. Answer with `reply`. */
  onCall(id: Id, callId: number, call: Call): void;
  /** Once for each job, also after an abort. */
  onEnd(id: Id, outcome: Outcome): void;
  /** A flow or a batch is alive, and should have a full timeout from now. */
  onHeartbeat?(id: Id): void;
  /** The attempt was ended from outside its code, which may still be running. */
  onStop?(attempt: Attempt): void;
}

export class Executor<Id> {
  readonly secrets = new Secrets();
  /** For `globalThis[BUNDLE_HOST]`. */
  readonly bundleHost: BundleHost = {
    readSecret: (name) => this.secrets.read(name),
    isDraft: () => this.current?.job.isDraft === true,
    traceCall: (label, args, body) => {
      const ambient = this.#surroundings.context.getStore();
      return ambient?.scope?.aroundCall?.(label, args, body) ?? ambient?.attempt.traceCall(label, args, body) ?? body();
    },
    callBatchStep: (options, value) =>
      this.#surroundings.context.getStore()?.scope?.callBatchStep?.(options, value) ??
      Promise.reject(fatal(new Error("A function from defineBatchStep can only be called inside a batch's process."))),
  };
  readonly #owner: ExecutorOwner<Id>;
  readonly #surroundings: Surroundings;
  readonly #flows: Flows;
  readonly #running = new Map<Id, Attempt>();

  constructor(runtime: Runtime, owner: ExecutorOwner<Id>) {
    this.#owner = owner;
    this.#surroundings = { runtime, secrets: this.secrets, context: runtime.createContext<Ambient | undefined>() };
    this.#flows = new Flows(this.#surroundings);
  }

  /** The attempt whose code is running, for its console output and its uncaught errors. */
  get current(): Attempt | undefined {
    return this.#surroundings.context.getStore()?.attempt;
  }

  /** Whether no other attempt than the current one is in flight. */
  get isCurrentAlone(): boolean {
    return this.#running.values().every((attempt) => attempt === this.current);
  }

  /** Of its timeout, counted from when it began. */
  remainingMs(id: Id): number {
    const attempt = this.#running.get(id);
    return attempt ? attempt.beganAtMs + attempt.job.timeoutMs - attempt.nowMs() : 0;
  }

  start(id: Id, job: Job, bundle: Bundle): void {
    const owner = this.#owner;
    const attempt: Attempt = new Attempt(job, this.#surroundings, {
      onTrace: (entry) => owner.onTrace(id, entry),
      onCall: (callId, call) => owner.onCall(id, callId, call),
      onStop: () => owner.onStop?.(attempt),
      onEnd: (outcome) => {
        this.#running.delete(id);
        owner.onEnd(id, outcome);
      },
    });
    this.#running.set(id, attempt);
    attempt.run((inputText) => this.#drive(id, attempt, bundle, inputText));
  }

  abort(id: Id, reason: unknown): void {
    this.#running.get(id)?.stop(reason);
  }

  reply(id: Id, callId: number, reply: CallReply): void {
    this.#running.get(id)?.reply(callId, reply);
  }

  notify(id: Id, shouldYield: boolean): void {
    this.#running.get(id)?.notify(shouldYield);
  }

  #drive(id: Id, attempt: Attempt, bundle: Bundle, inputText: string): Promise<Ending> {
    const { workflowName, step, cleanUp } = attempt.job;
    const workflow = bundle.workflows[workflowName];
    const definition = workflow?.steps[step];
    invariant(definition, `${workflowName} had a step ${step + 1} when it was built, and has none now`);
    if (cleanUp) return runCleanUp(workflow, JSON.parse(inputText), attempt);
    const { kind, options } = definition;
    if (kind === "boundary") return runBoundary(options, JSON.parse(inputText), attempt, bundle);
    this.#beatFor(id, attempt);
    const driving =
      kind === "flow"
        ? this.#flows.run(options, inputText, attempt, bundle)
        : runBatch(options, JSON.parse(inputText), attempt);
    return driving.then((result) =>
      result.type === "returned" ? attempt.endingOf(result.value) : { outcome: result },
    );
  }

  #beatFor(id: Id, attempt: Attempt): void {
    if (!this.#owner.onHeartbeat) return;
    attempt.every(Math.min(HEARTBEAT_MAX_MS, attempt.job.timeoutMs / 4), () => this.#owner.onHeartbeat?.(id));
  }
}
