import type { LeaseId } from "../protocol/link.ts";

/** A value that follows a callback through its awaits and timers, as with Node's `AsyncLocalStorage`. */
export interface AsyncContext<Value> {
  run<Result>(value: Value, callback: () => Result): Result;
  getStore(): Value | undefined;
}

/** What the executor's core needs of the runtime that it is in. */
export interface Runtime {
  /** For values that are too large for a message. */
  readInput(lease: LeaseId): Promise<string>;
  writeOutput(lease: LeaseId, text: string): Promise<void>;
  /** A readable form of any value, for what JSON cannot show. */
  inspect(value: unknown): string;
  /** Keeps the frames of the user's code, with paths from the project's root. */
  tidyStack(stack: string): string;
  createContext<Value>(): AsyncContext<Value>;
  /** In whole milliseconds. */
  nowMs(): number;
  /** Gives the function that cancels it. */
  setTimer(delayMs: number, callback: () => void): () => void;
  /** Calls back once every promise that can go on has done so, as `setImmediate` does. No time need pass. */
  nextTurn(callback: () => void): void;
  /** Without it, a flow that awaits both a wait and I/O outside its steps goes on only when the wait ends. */
  io?: IoWatch;
}

export interface IoWatch {
  /** From now on, the listener is called in the async context of whatever starts a timer or I/O. */
  onStart(listener: () => void): void;
  /** Whether any code in the process still waits for some. */
  isPending(): boolean;
}
