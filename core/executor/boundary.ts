// A boundary is one callback, retried as a whole. The waits on its context make tokens, which do nothing until returned.

import type { AttemptContext, Bundle, BundleWorkflow } from "../bundle.ts";
import { exceedsBytes } from "../json.ts";
import { INLINE_VALUE_MAX_BYTES } from "../limits.ts";
import type { Bucket, WaitRequest } from "../protocol/calls.ts";
import { IN_SANDBOX } from "../protocol/link.ts";
import type { Attempt } from "./attempt.ts";
import { type HostRequest, keyedIn, type Surface, surfaceOf } from "./host-calls.ts";
import { type Ending, valueTextOf } from "./outcome.ts";
import { bucketsOf, retryAfterMsOf, timeAfter } from "./settings.ts";
import { approvalOf, childOf, pauseOf, sleepOf, type WaitOptions } from "./waits.ts";

interface BoundaryOptions {
  run(context: AttemptContext): unknown;
  rateLimits?: unknown;
}

interface MadeWait {
  token: object;
  /** The function that made it. */
  maker: string;
  end(): Ending | Promise<Ending>;
}

export async function runBoundary(given: unknown, input: unknown, attempt: Attempt, bundle: Bundle): Promise<Ending> {
  const options = given as BoundaryOptions;
  const { caller, hasWaited = false } = attempt.job;
  const buckets = bucketsOf(options.rateLimits, { input, caller });
  if (buckets.length > 0) {
    const { waitMs } = await attempt.call({ type: "reserve", buckets, hasWaited });
    if (waitMs > 0) return suspension(attempt, waitMs);
  }
  const made: MadeWait[] = [];
  let result: unknown;
  attempt.runningCallbacks++;
  try {
    result = await options.run(contextOf(input, attempt, bundle, made));
  } catch (error) {
    if (retryAfterMsOf(error) === undefined) throw error;
    result = error;
  } finally {
    attempt.runningCallbacks--;
  }
  const retryAfterMs = retryAfterMsOf(result);
  if (retryAfterMs !== undefined) return backOff(attempt, buckets, retryAfterMs);
  if (made.length === 0) return attempt.endingOf(result);
  const stray = made.find(({ token }) => token !== result);
  if (stray) throw notReturned(stray.maker);
  return (made[0] as MadeWait).end();
}

export async function runCleanUp(workflow: BundleWorkflow, input: unknown, attempt: Attempt): Promise<Ending> {
  const { runId, caller, cleanUp } = attempt.job;
  const context = {
    input,
    ...cleanUp,
    runId,
    caller,
    signal: attempt.signal,
    now: attempt.nowIn(`${runId} onFailure`),
  };
  await attempt.inScope({}, async () => workflow.onFailure?.(context));
  return attempt.endingOf(null);
}

function contextOf(input: unknown, attempt: Attempt, bundle: Bundle, made: MadeWait[]): AttemptContext {
  const { runId, step, caller } = attempt.job;
  const waitFor = (maker: string, wait: WaitRequest, options: WaitOptions): object => {
    const ending = endingOfWait(wait, options);
    return tokenFor(made, maker, () => ending);
  };
  const returned = (surface: Surface): object =>
    surfaceOf(surface, (request, options) =>
      tokenFor(made, request.label, () => endingOfCall(attempt, request, options)),
    );
  let now: object | undefined;
  const context = {
    input,
    caller,
    runId,
    attempt: attempt.job.attempt,
    idempotencyKey: `${runId}-${step}`,
    pause: (options: WaitOptions = {}) => waitFor("pause", pauseOf(options, "pause"), options),
    sleep: (duration: unknown, options: WaitOptions = {}) => waitFor("sleep", sleepOf(duration), options),
    approval: (options: WaitOptions = {}) => waitFor("approval", approvalOf(options, attempt), options),
    callWorkflow: (child: unknown, options: WaitOptions = {}) =>
      waitFor("callWorkflow", childOf(child, bundle), options),
    // Few steps use these, and they cost more than all the rest.
    get signal(): AbortSignal {
      return attempt.signal;
    },
    get host(): object {
      return returned("host");
    },
    get documents(): object {
      return returned("documents");
    },
    get connections(): object {
      return returned("connections");
    },
    get now(): object {
      now ??= attempt.nowIn(`${runId}-${step}`);
      return now;
    },
  };
  return context;
}

async function endingOfCall(attempt: Attempt, request: HostRequest, options: unknown): Promise<Ending> {
  const { state } = Object(options) as WaitOptions;
  const { runId, step } = attempt.job;
  const result = await keyedIn(`${runId}-${step} returned`, (keyed) => attempt.callHost(keyed))(request);
  return attempt.endingOf(state === undefined ? result : { result, state });
}

function tokenFor(made: MadeWait[], maker: string, end: MadeWait["end"]): object {
  // Code that awaits a token and reads its result stops there, before it acts on an answer that nobody gave.
  const token = new Proxy(
    {},
    {
      get: (_, key): undefined => {
        if (typeof key === "string" && key !== "then") throw notReturned(maker);
      },
    },
  );
  made.push({ token, maker, end });
  return token;
}

function endingOfWait(wait: WaitRequest, { input, state }: WaitOptions): Ending {
  const isChild = wait.kind === "child";
  const stateText =
    state === undefined ? undefined : valueTextOf(state, "state", isChild ? INLINE_VALUE_MAX_BYTES : undefined);
  const payload = isChild ? valueTextOf(input, "input") : stateText;
  const outcome = { type: "waiting", wait, payload, state: isChild ? stateText : undefined } as const;
  if (payload === undefined || !exceedsBytes(payload, INLINE_VALUE_MAX_BYTES)) return { outcome };
  return { outcome: { ...outcome, payload: IN_SANDBOX }, output: payload };
}

function notReturned(maker: string): Error {
  const awaited = maker.includes(".") ? `call now.${maker}(…)` : "use defineFlow";
  return new Error(
    `${maker}() was called and not returned, so it took no effect. A boundary must return it by itself, not await it ` +
      `or nest it: write \`return ${maker}(…)\`, and read its result in the next step. To await one, ${awaited}.`,
  );
}

async function backOff(attempt: Attempt, buckets: Bucket[], retryAfterMs: number): Promise<Ending> {
  if (buckets.length > 0) await attempt.call({ type: "block", buckets, retryAfterMs });
  attempt.log("info", `The step was rate limited, and starts again in ${retryAfterMs} ms.`);
  return suspension(attempt, retryAfterMs);
}

function suspension(attempt: Attempt, waitMs: number): Ending {
  return { outcome: { type: "suspended", untilMs: timeAfter(attempt.nowMs(), waitMs) } };
}
