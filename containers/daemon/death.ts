// Why an executor process ended, and what that means for an attempt that had the process to itself.
import { formatDuration } from "../../core/duration.ts";
import { formatBytes, MIB } from "../../core/limits.ts";
import type { Job } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import { STDERR_KEPT_CHARACTERS } from "./child.ts";

export const HEAP_MAX_BYTES = 512 * MIB;

/** Buffers live outside the heap, so the daemon also watches the whole process. */
export const MEMORY_MAX_BYTES = 1024 * MIB;

export const LOAD_TIMEOUT_MS = 30_000;

export type Death =
  | { cause: "stalled" | "memory" | "slow_load" }
  | { cause: "exited"; code: number | null; signal: NodeJS.Signals | null; stderr: string };

function failure(name: string, message: string): Outcome {
  return { type: "failed", error: { name, message }, fatal: false };
}

export function outcomeOfDeath(death: Death, job: Job, mask: (text: string) => string): Outcome {
  if (death.cause === "slow_load") {
    return failure(
      "TimeoutError",
      `The project's code did not finish loading within ${formatDuration(LOAD_TIMEOUT_MS)}.`,
    );
  }
  if (death.cause === "stalled") {
    return failure(
      "TimeoutError",
      `The step timed out after ${formatDuration(job.timeoutMs)} without yielding: it is in an endless loop or a blocking call.`,
    );
  }
  if (
    death.cause !== "exited" ||
    /heap out of memory|Fatal process out of memory|invalid (array|table) size/i.test(death.stderr)
  ) {
    const limits = `${formatBytes(HEAP_MAX_BYTES)} of heap and ${formatBytes(MEMORY_MAX_BYTES)} in all`;
    return failure("OutOfMemoryError", `The step ran out of memory. Its process may use ${limits}.`);
  }
  const { code, signal, stderr } = death;
  if (signal === "SIGKILL" || signal === "SIGTERM")
    return { type: "lost", reason: `its process was killed by ${signal}` };
  const how = signal ? `crashed with ${signal}` : `exited with code ${code}`;
  // A line that has lost its start could begin inside a secret, where no mask would fit.
  const lines = stderr.length < STDERR_KEPT_CHARACTERS ? stderr : stderr.replace(/^[^\n]*/, "");
  return failure("ProcessExitError", `The step's process ${how}. ${mask(lines).trim().slice(-1000)}`.trim());
}
