// `foldwork/testing`: runs workflows inside a test, on the engine and the executor that run them in production.
import { TestEngine, type TestEngineOptions } from "./engine.ts";

export type { StartOptions } from "./engine.ts";
export type { SignalOptions } from "./requests.ts";
export type { AnswerOptions, TestRun } from "./run.ts";
export type { TestEngine, TestEngineOptions };

/** Each engine has its own runs, clock, secrets and rate budgets, and needs no closing. */
export function createTestEngine(options: TestEngineOptions): TestEngine {
  return new TestEngine(options);
}
