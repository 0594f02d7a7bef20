import { AsyncLocalStorage } from "node:async_hooks";
import { readFile, writeFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import type { Runtime } from "../../core/executor/runtime.ts";
import { inputPath, outputPath } from "../workspace.ts";
import { nodeIoWatch } from "./io-watch.ts";

/** Unlimited, since a string that is cut before it is masked can show half of a secret. */
export const INSPECT_OPTIONS = { maxStringLength: null };

/** Node rings a longer timer at once. */
const TIMER_MAX_MS = 2 ** 31 - 1;

/** Unreferenced, so that it does not pass for a timer that a flow awaits. */
function setTimer(delayMs: number, callback: () => void): () => void {
  // Node would make it a millisecond, which a batch would pay before each of its writes.
  if (delayMs <= 0) {
    const immediate = setImmediate(callback);
    return () => clearImmediate(immediate);
  }
  let timer: NodeJS.Timeout;
  const arm = (leftMs: number): void => {
    const ring = leftMs > TIMER_MAX_MS ? (): void => arm(leftMs - TIMER_MAX_MS) : callback;
    timer = setTimeout(ring, Math.min(leftMs, TIMER_MAX_MS)).unref();
  };
  arm(delayMs);
  return () => clearTimeout(timer);
}

export function nodeRuntime(projectRoot: string): Runtime {
  const roots = [`${pathToFileURL(projectRoot).href}/`, `${projectRoot}/`];
  const isUsers = (frame: string): boolean =>
    /^\s+at /.test(frame) && roots.some((root) => frame.includes(root)) && !frame.includes(BUNDLE_ENTRY_PATH);
  return {
    readInput: (lease) => readFile(inputPath(lease), "utf8"),
    writeOutput: (lease, text) => writeFile(outputPath(lease), text),
    createContext: () => new AsyncLocalStorage(),
    nowMs: Date.now,
    setTimer,
    nextTurn: setImmediate,
    io: nodeIoWatch,
    inspect: (value) => inspect(value, INSPECT_OPTIONS),
    tidyStack: (stack) =>
      roots.reduce((text, root) => text.replaceAll(root, ""), stack.split("\n").filter(isUsers).join("\n")),
  };
}
