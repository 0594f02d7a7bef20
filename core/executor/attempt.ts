// One lease of one step. It ends once: by returning, throwing, suspending or being stopped. What its code does after
// that is dropped.

import type { CallLabel } from "../bundle.ts";
import type { RunError } from "../operations/runs.ts";
import { Call, type CallReplies, type CallReply } from "../protocol/calls.ts";
import type { Job } from "../protocol/link.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { TraceEntry } from "../protocol/trace.ts";
import { isInline } from "../values.ts";
import { callHost, type HostRequest, inPlace, keyedIn } from "./host-calls.ts";
import { describe, type Ending, endingOfError, endingOfResult, forTrace } from "./outcome.ts";
import type { AsyncContext, Runtime } from "./runtime.ts";
import type { Secrets } from "./secrets.ts";
import { checked, fatal } from "./settings.ts";
import type { Scope, StepHost } from "./step-host.ts";
import { type LogLevel, Tracer } from "./tracer.ts";

/** What follows the author's code wherever it goes. A flow's outlives its attempt, and is given the next. */
export interface Ambient {
  attempt: Attempt;
  scope?: Scope;
  onIo?(): void;
}

export interface Surroundings {
  runtime: Runtime;
  secrets: Secrets;
  context: AsyncContext<Ambient | undefined>;
}

export interface AttemptOwner {
  onTrace(entry: TraceEntry): void;
  onCall(callId: number, call: Call): void;
  onStop(): void;
  onEnd(outcome: Outcome): void;
}

export class Attempt implements StepHost {
  readonly job: Job;
  readonly beganAtMs: number;
  /** How many of the author's callbacks have yet to return or throw. */
  runningCallbacks = 0;
  readonly #surroundings: Surroundings;
  readonly #owner: AttemptOwner;
  readonly #ambient: Ambient = { attempt: this };
  #isOver = false;
  // Made when first used: most steps need none of them, and a signal costs more than all the rest of a step.
  #controller: AbortController | undefined;
  #tracer: Tracer | undefined;
  #unanswered: Map<number, (reply: CallReply) => void> | undefined;
  #lastCallId = 0;
  #listener: ((shouldYield: boolean) => void) | undefined;
  /** A notify that came before there was a listener. */
  #unheard: boolean | undefined;
  #cancelRepeat: (() => void) | undefined;

  constructor(job: Job, surroundings: Surroundings, owner: AttemptOwner) {
    this.job = job;
    this.beganAtMs = surroundings.runtime.nowMs();
    this.#surroundings = surroundings;
    this.#owner = owner;
  }

  get signal(): AbortSignal {
    return this.#abortController().signal;
  }

  nowIn(scope: string): object {
    return inPlace(keyedIn(scope, (request) => this.callHost(request)));
  }

  /** The trace leaves out arguments and results, which may hold what a reader of the log has no access to. */
  async callHost(request: HostRequest): Promise<unknown> {
    let result: unknown;
    await this.traceCall({ name: request.label }, [], async () => {
      result = await callHost(this, request);
    });
    return result;
  }

  run(drive: (inputText: string) => Promise<Ending>): void {
    void this.#surroundings.context.run(this.#ambient, async () => {
      try {
        const { input } = this.job;
        const inputText = isInline(input) ? input : await this.#surroundings.runtime.readInput(this.job);
        if (this.#isOver) return;
        const ending = await drive(inputText);
        if (!this.#isOver) this.#end(ending);
      } catch (error) {
        this.#fail(error);
      }
    });
  }

  /** Fails the attempt from outside its callback, and tells the callback through its signal. */
  stop(reason: unknown): void {
    if (this.#isOver) return;
    // In its context, so that a listener on its signal logs and fails as part of it.
    this.#surroundings.context.run(this.#ambient, () => {
      this.#abortController().abort(reason);
      this.#fail(reason);
    });
    this.#owner.onStop();
  }

  call<Request extends Call>(request: Request): Promise<CallReplies[Request["type"]]> {
    return new Promise((resolve, reject) => {
      if (this.#isOver) return;
      // A write is the drivers' own JSON, and parsing it again would cost a batch a fifth of its time.
      const call = request.type === "write" ? request : checked(Call, request, request.type);
      this.#unanswered ??= new Map();
      this.#unanswered.set(++this.#lastCallId, (reply) => {
        if ("error" in reply) reject(fatal(new Error(reply.error)));
        else resolve(reply.value as CallReplies[Request["type"]]);
      });
      this.#owner.onCall(this.#lastCallId, call);
    });
  }

  reply(callId: number, reply: CallReply): void {
    this.#unanswered?.get(callId)?.(reply);
    this.#unanswered?.delete(callId);
  }

  onNotify(listener: (shouldYield: boolean) => void): void {
    this.#listener = listener;
    const unheard = this.#unheard;
    this.#unheard = undefined;
    if (unheard !== undefined) queueMicrotask(() => this.notify(unheard));
  }

  notify(shouldYield: boolean): void {
    if (this.#isOver) return;
    if (this.#listener) this.#surroundings.context.run(this.#ambient, () => this.#listener?.(shouldYield));
    else this.#unheard ||= shouldYield;
  }

  inScope<Result>(scope: Scope, callback: () => Result): Result {
    const result = this.#surroundings.context.run({ attempt: this, scope }, callback);
    if (result instanceof Promise) {
      const settle = (): number => this.runningCallbacks--;
      this.runningCallbacks++;
      result.then(settle, settle);
    }
    return result;
  }

  log(level: LogLevel, text: string): void {
    this.#tracing()?.log(level, text);
  }

  write(level: LogLevel, chunk: string | Uint8Array): void {
    this.#tracing()?.write(level, chunk);
  }

  trace(entry: TraceEntry): void {
    this.#tracing()?.add(entry);
  }

  traceCall<Result>(label: CallLabel, args: unknown[], body: () => Promise<Result>): Promise<Result> {
    return this.#tracing()?.call(label, args, body) ?? body();
  }

  describeError(thrown: unknown): RunError {
    const { name, message, stack } = describe(thrown, this.#surroundings.secrets, this.#surroundings.runtime);
    return { name: this.forTrace(name), message: this.forTrace(message), stack: stack && this.forTrace(stack) };
  }

  mask(text: string): string {
    return this.#surroundings.secrets.mask(text);
  }

  forTrace(text: string): string {
    return forTrace(text, this.#surroundings.secrets);
  }

  endingOf(result: unknown): Ending {
    return endingOfResult(result, this.#surroundings.secrets);
  }

  nowMs(): number {
    return this.#surroundings.runtime.nowMs();
  }

  setTimer(delayMs: number, callback: () => void): () => void {
    return this.#surroundings.runtime.setTimer(delayMs, callback);
  }

  /** Until the attempt ends. */
  every(periodMs: number, callback: () => void): void {
    this.#cancelRepeat = this.setTimer(periodMs, () => {
      this.every(periodMs, callback);
      callback();
    });
  }

  #abortController(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  #tracing(): Tracer | undefined {
    if (this.#isOver) return undefined;
    const { runtime, secrets, context } = this.#surroundings;
    // Outside the author's context, where sending the entry would pass for I/O of the author's.
    this.#tracer ??= new Tracer(runtime, secrets, (entry) => {
      if (!this.#isOver) context.run(undefined, () => this.#owner.onTrace(entry));
    });
    return this.#tracer;
  }

  #fail(error: unknown): void {
    const { runtime, secrets } = this.#surroundings;
    if (!this.#isOver) this.#end(endingOfError(error, secrets, runtime));
  }

  #end({ outcome, output }: Ending): void {
    this.#tracer?.flush();
    this.#isOver = true;
    this.#unanswered = undefined;
    this.#cancelRepeat?.();
    const { onEnd } = this.#owner;
    if (output === undefined) {
      onEnd(outcome);
      return;
    }
    this.#surroundings.runtime.writeOutput(this.job, output).then(
      () => onEnd(outcome),
      (error) =>
        onEnd({ type: "lost", reason: `its sandbox could not hold the result (${this.describeError(error).message})` }),
    );
  }
}
