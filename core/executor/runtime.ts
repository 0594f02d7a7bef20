import type { LeaseId } from "../protocol/link.ts";

/** What the executor's core needs of the runtime that it is in. */
export interface Runtime {
  /** For values that are too large for a message. */
  readInput(lease: LeaseId): Promise<string>;
  writeOutput(lease: LeaseId, text: string): Promise<void>;
  /** A readable form of any value, for what JSON cannot show. */
  inspect(value: unknown): string;
  /** Keeps the frames of the user's code, with paths from the project's root. */
  tidyStack(stack: string): string;
}
