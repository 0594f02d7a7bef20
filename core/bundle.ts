// The interface between a built bundle and the executor. A bundle carries its own copy of the SDK and is stored
// for as long as a run may need it, so a change here that an old bundle would notice needs a new version.
//
// A bundle is a gzipped tar of the commit's files, with `.work/node_modules` and the built entry module.

export const BUNDLE_INTERFACE_VERSION = 1;

/** Inside `.work`, so that Node finds the installed packages from it. */
export const BUNDLE_ENTRY_PATH = ".work/.build/bundle.mjs";

/** The default export of the entry module. */
export interface Bundle {
  interfaceVersion: number;
  workflows: Record<string, BundleWorkflow>;
}

/** The options that the author gave. `callWorkflow` gets an object whose `options` is one of these. */
export interface BundleWorkflow {
  steps: readonly BundleStep[];
  onFailure?(context: object): unknown;
}

/** `options` is what the author gave to `defineBoundary`, `defineBatch` or `defineFlow`, checked by the builder. */
export interface BundleStep {
  kind: "boundary" | "batch" | "flow";
  options: unknown;
}

export interface AttemptContext {
  input: unknown;
  caller: unknown;
  runId: string;
  attempt: number;
  idempotencyKey: string;
  signal: AbortSignal;
  now: object;
}

/** What the executor offers to the SDK. It is absent while a build evaluates the bundle, and in users' tests. */
export interface BundleHost {
  /** Undefined when it is not set. */
  readSecret(name: string): string | undefined;
  /** Whether the running code is a draft's, which gets no secret. */
  isDraft?(): boolean;
  /** Runs the body of a "use step" function and records the call. */
  traceCall<Result>(label: CallLabel, args: unknown[], body: () => Promise<Result>): Promise<Result>;
  /** A call of the function that `defineBatchStep(options)` gave. `options` is the same object every time. */
  callBatchStep(options: unknown, value: unknown): Promise<unknown>;
}

export interface CallLabel {
  name: string;
  displayName?: string;
}

/** Where on `globalThis` the executor puts its host, before it loads a bundle. */
export const BUNDLE_HOST: unique symbol = Symbol.for("foldwork.host");

/** An error that has this property skips the retries. A symbol, since classes differ between copies of the SDK. */
export const FATAL_ERROR: unique symbol = Symbol.for("foldwork.fatal");

/** On what `rateLimited` makes, whether that is thrown or returned: the milliseconds to wait. */
export const RETRY_AFTER_MS: unique symbol = Symbol.for("foldwork.retryAfterMs");

/** On what `skipBatchItem` throws: `{reason?}`. */
export const SKIPPED_ITEM: unique symbol = Symbol.for("foldwork.skipped");
