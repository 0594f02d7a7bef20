// Loads the bundle in a process of its own, to read the settings as the executor will see them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import { KIB } from "../../core/limits.ts";
import { EVALUATOR_SCRIPT } from "./evaluator-script.ts";

/** Code that takes longer to load fails the deploy. */
export const LOAD_TIMEOUT_MS = 15_000;
/** How long a process that is out of time gets to print where it is. */
const INTERRUPT_GRACE_MS = 1000;
/** Only the end of what the process prints is kept. */
const STDERR_MAX_CHARACTERS = 16 * KIB;

export interface Evaluation {
  /** The script's report. Empty if the process ended without one. */
  output: string;
  /** After a timeout in running code, this ends with that code's stack. */
  stderr: string;
  ending: string;
  timedOut: boolean;
}

/** Starts the process now, so that it is ready by the time that the bundle is. */
export function startEvaluator(root: string): () => Promise<Evaluation> {
  const child = spawn(process.execPath, ["--trace-sigint", "--input-type=module", "--eval", EVALUATOR_SCRIPT], {
    cwd: root,
    stdio: ["pipe", "ignore", "pipe", "pipe"],
  });
  let stderr = "";
  child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
    stderr = (stderr + chunk).slice(-STDERR_MAX_CHARACTERS);
  });
  const ended = Promise.all([text(child.stdio[3] as Readable), once(child, "exit")]);

  return async () => {
    const interrupt = setTimeout(() => child.kill("SIGINT"), LOAD_TIMEOUT_MS);
    const kill = setTimeout(() => child.kill("SIGKILL"), LOAD_TIMEOUT_MS + INTERRUPT_GRACE_MS);
    child.stdin?.end(pathToFileURL(join(root, BUNDLE_ENTRY_PATH)).href);
    const [output, [code, signal]] = await ended;
    clearTimeout(interrupt);
    clearTimeout(kill);
    return { output, stderr, ending: signal ?? `status ${code}`, timedOut: child.killed };
  };
}
