import { readFile, writeFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import type { Runtime } from "../../core/executor/runtime.ts";
import { inputPath, outputPath } from "../workspace.ts";

/** Unlimited, since a string that is cut before it is masked can show half of a secret. */
export const INSPECT_OPTIONS = { maxStringLength: null };

export function nodeRuntime(projectRoot: string): Runtime {
  const roots = [`${pathToFileURL(projectRoot).href}/`, `${projectRoot}/`];
  const isUsers = (frame: string): boolean =>
    /^\s+at /.test(frame) && roots.some((root) => frame.includes(root)) && !frame.includes(BUNDLE_ENTRY_PATH);
  return {
    readInput: (lease) => readFile(inputPath(lease), "utf8"),
    writeOutput: (lease, text) => writeFile(outputPath(lease), text),
    inspect: (value) => inspect(value, INSPECT_OPTIONS),
    tidyStack: (stack) =>
      roots.reduce((text, root) => text.replaceAll(root, ""), stack.split("\n").filter(isUsers).join("\n")),
  };
}
