// One try at one step. It ends once: by returning, throwing or being stopped. What its code does after that is dropped.
import type { AttemptContext, Bundle, CallLabel } from "../bundle.ts";
import { invariant } from "../errors.ts";
import { toJsonText } from "../json.ts";
import { TRACE_MAX_CHARACTERS, TRACE_MAX_ENTRIES } from "../limits.ts";
import type { Job } from "../protocol/link.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { TraceEntry } from "../protocol/trace.ts";
import { blobOf } from "../values.ts";
import { describe, type Ending, endingOfError, endingOfResult, forTrace } from "./outcome.ts";
import type { Runtime } from "./runtime.ts";
import type { Secrets } from "./secrets.ts";

export type LogLevel = Extract<TraceEntry, { type: "log" }>["level"];

export interface AttemptOwner {
  runtime: Runtime;
  secrets: Secrets;
  onTrace(entry: TraceEntry): void;
  onEnd(outcome: Outcome): void;
}

export class Attempt {
  /** Whether the step's callback has returned or thrown. */
  isSettled = false;
  readonly #job: Job;
  readonly #owner: AttemptOwner;
  #controller: AbortController | undefined;
  #isOver = false;
  #tracedEntries = 0;
  #tracedCharacters = 0;

  constructor(job: Job, owner: AttemptOwner) {
    this.#job = job;
    this.#owner = owner;
  }

  async run(bundle: Bundle): Promise<void> {
    const { workflowName, step, input } = this.#job;
    try {
      const definition = bundle.workflows[workflowName]?.steps[step];
      invariant(definition, `${workflowName} had a step ${step + 1} when it was built, and has none now`);
      const context = this.#contextOf(
        JSON.parse(blobOf(input) ? await this.#owner.runtime.readInput(this.#job) : input),
      );
      const result = await definition.run(context);
      if (!this.#isOver) this.#end(endingOfResult(result, this.#owner.secrets));
    } catch (error) {
      this.#fail(error);
    }
    this.isSettled = true;
  }

  /** Fails the attempt from outside its callback, and tells the callback through its signal. */
  stop(reason: unknown): void {
    if (this.#isOver) return;
    this.#abortController().abort(reason);
    this.#fail(reason);
  }

  log(level: LogLevel, text: string): void {
    if (!this.#isTracing()) return;
    const shown = forTrace(text, this.#owner.secrets);
    this.#trace({ type: "log", atMs: Date.now(), level, text: shown }, shown.length);
  }

  async traceCall<Result>(label: CallLabel, args: unknown[], body: () => Promise<Result>): Promise<Result> {
    if (!this.#isTracing()) return body();
    const { secrets, runtime } = this.#owner;
    const call = { type: "call", ...label, atMs: Date.now(), arguments: this.#show(args) } as const;
    const startedMs = performance.now();
    const record = (ending: { result: string } | { error: string }): void => {
      const durationMs = Math.round((performance.now() - startedMs) * 1000) / 1000;
      this.#trace({ ...call, durationMs, ...ending }, call.arguments.length + Object.values(ending).join("").length);
    };
    try {
      const result = await body();
      record({ result: this.#show(result) });
      return result;
    } catch (error) {
      const { name, message } = describe(error, runtime);
      record({ error: forTrace(`${name}: ${message}`, secrets) });
      throw error;
    }
  }

  #contextOf(input: unknown): AttemptContext {
    const { runId, step, attempt, caller } = this.#job;
    const signalOf = (): AbortSignal => this.#abortController().signal;
    return {
      input,
      caller,
      runId,
      attempt,
      idempotencyKey: `${runId}-${step}`,
      // Few steps use it, and it costs more than all the rest.
      get signal(): AbortSignal {
        return signalOf();
      },
    };
  }

  #abortController(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  #show(value: unknown): string {
    try {
      return forTrace(toJsonText(value, "value"), this.#owner.secrets);
    } catch {
      return forTrace(this.#owner.runtime.inspect(value), this.#owner.secrets);
    }
  }

  #isTracing(): boolean {
    return !this.#isOver && this.#tracedEntries < TRACE_MAX_ENTRIES && this.#tracedCharacters < TRACE_MAX_CHARACTERS;
  }

  #trace(entry: TraceEntry, characters: number): void {
    if (!this.#isTracing()) return;
    this.#owner.onTrace(entry);
    this.#tracedEntries++;
    this.#tracedCharacters += characters;
    if (this.#isTracing()) return;
    const text = "This attempt's log has reached its limit. The attempt goes on, and the rest of its log is dropped.";
    this.#owner.onTrace({ type: "log", atMs: Date.now(), level: "warn", text });
  }

  #fail(error: unknown): void {
    if (!this.#isOver) this.#end(endingOfError(error, this.#owner.secrets, this.#owner.runtime));
  }

  #end({ outcome, output }: Ending): void {
    this.#isOver = true;
    const { runtime, onEnd } = this.#owner;
    if (output === undefined) {
      onEnd(outcome);
      return;
    }
    runtime.writeOutput(this.#job, output).then(
      () => onEnd(outcome),
      (error) =>
        onEnd({ type: "lost", reason: `its sandbox could not hold the result (${describe(error, runtime).message})` }),
    );
  }
}
