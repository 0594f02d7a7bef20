// One step of a flow, through all its attempts. Where it stands between them is a record, so it survives a restart.
import type { AttemptContext } from "../../bundle.ts";
import { formatDuration } from "../../duration.ts";
import { backoffMs } from "../../engine/change.ts";
import { ATTEMPT_DEFAULT_TIMEOUT_MS, ATTEMPT_MAX_TIMEOUT_MS } from "../../limits.ts";
import type { RetryPolicy } from "../../manifest.ts";
import type { Bucket } from "../../protocol/calls.ts";
import type { Attempt } from "../attempt.ts";
import { valueTextOf } from "../outcome.ts";
import {
  bucketsOf,
  durationMsOf,
  fatal,
  isFatal,
  retryAfterMsOf,
  retryPolicyOf,
  timeAfter,
  withTimeout,
} from "../settings.ts";
import type { Scope } from "../step-host.ts";
import type { FlowRecord, Progress } from "./ledger.ts";

export interface StepOptions {
  retry?: unknown;
  rateLimits?: unknown;
  timeout?: unknown;
}

/** The scope of every step's callback, by which a step inside a step is known. */
export const INSIDE_STEP: Scope = {};

/** What one turn of a step leaves: a record to write, and where to go on from if the step has not ended. */
export interface Turn {
  json?: string;
  next?: Progress;
}

export class FlowStep {
  readonly name: string;
  /** For its rate budgets. */
  hasWaited = false;
  readonly #callback: (context: AttemptContext) => unknown;
  readonly #input: unknown;
  readonly #retry: RetryPolicy;
  readonly #buckets: Bucket[];
  readonly #timeoutMs: number;

  constructor(name: string, callback: unknown, options: StepOptions, subject: { input: unknown; caller: unknown }) {
    if (typeof callback !== "function") throw fatal(new TypeError(`The step "${name}" must be given a function.`));
    this.name = name;
    this.#callback = callback as (context: AttemptContext) => unknown;
    this.#input = subject.input;
    this.#retry = retryPolicyOf(options.retry, 1);
    this.#buckets = bucketsOf(options.rateLimits, subject);
    this.#timeoutMs =
      options.timeout === undefined ? ATTEMPT_DEFAULT_TIMEOUT_MS : durationMsOf(options.timeout, "timeout");
    if (this.#timeoutMs < 1 || this.#timeoutMs > ATTEMPT_MAX_TIMEOUT_MS)
      throw fatal(new RangeError(`timeout must be between 1ms and ${formatDuration(ATTEMPT_MAX_TIMEOUT_MS)}.`));
  }

  /** `signal` aborts when the flow has ended. */
  async takeTurn(host: Attempt, signal: AbortSignal, attempt: number): Promise<Turn> {
    const buckets = this.#buckets;
    const after = (waitMs: number, nextAttempt: number): Progress => ({
      attempt: nextAttempt,
      notBeforeMs: timeAfter(host.nowMs(), waitMs),
    });
    try {
      if (buckets.length > 0) {
        const { waitMs } = await host.call({ type: "reserve", buckets, hasWaited: this.hasWaited });
        this.hasWaited = waitMs > 0;
        if (waitMs > 0) return { next: after(waitMs, attempt) };
      }
      return { json: await this.#call(host, signal, attempt) };
    } catch (thrown) {
      const retryAfterMs = retryAfterMsOf(thrown);
      let next: Progress | undefined;
      if (retryAfterMs !== undefined) {
        if (buckets.length > 0) await host.call({ type: "block", buckets, retryAfterMs });
        next = after(retryAfterMs, attempt);
      } else if (!isFatal(thrown) && attempt < this.#retry.maxAttempts) {
        next = after(backoffMs(this.#retry, attempt), attempt + 1);
      }
      // `error` comes first: a retry of the run leaves out the records that start with it.
      return { json: JSON.stringify({ error: host.describeError(thrown), next } satisfies FlowRecord), next };
    }
  }

  async #call(host: Attempt, flowSignal: AbortSignal, attempt: number): Promise<string> {
    const { runId, step, caller } = host.job;
    const idempotencyKey = `${runId}-${step}-${encodeURIComponent(this.name)}`;
    const clock = { signal: flowSignal, setTimer: host.setTimer.bind(host) };
    let json = "";
    await host.traceCall({ name: this.name }, [], async () => {
      const value = await withTimeout(clock, this.#timeoutMs, (signal) =>
        host.inScope(INSIDE_STEP, () =>
          this.#callback({
            input: this.#input,
            caller,
            runId,
            attempt,
            idempotencyKey,
            signal,
            now: host.nowIn(idempotencyKey),
          }),
        ),
      );
      if (retryAfterMsOf(value) !== undefined) throw value;
      json = `{"value":${valueTextOf(value, "result")}}`;
      return value;
    });
    return json;
  }
}
