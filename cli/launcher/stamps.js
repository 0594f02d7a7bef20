// Each built part has a stamp: the files that it was made from, as they then were, and the files that it made.
// Checking one only asks the file system about those files, so every command can afford it.
import { existsSync, readFileSync, statSync } from "node:fs";
import { packagePath } from "./root.js";

export const STACK_PARTS = /** @type {const} */ ([
  "worker",
  "web",
  "postgres",
  "cli",
  "containers/daemon",
  "containers/executor",
  "containers/builder",
  "containers/agent",
  "sdk",
]);

export const PART_NAMES = /** @type {const} */ ([...STACK_PARTS, "client", "testing", "react"]);

/** @typedef {(typeof PART_NAMES)[number]} PartName */

/**
 * Paths are from the package's root.
 * @typedef {object} Stamp
 * @property {Record<string, string>} inputs The signature of each.
 * @property {string[]} outputs
 * @property {string[]} retired Outputs of the build before, kept for a process that has yet to import them.
 */

/** @param {PartName} part @returns {string} */
export function stampPath(part) {
  return `dist/.build/${part.replace("/", "-")}.v1.json`;
}

/** @param {PartName} part @returns {Stamp | undefined} */
export function readStamp(part) {
  try {
    return JSON.parse(readFileSync(packagePath(stampPath(part)), "utf8"));
  } catch {
    return undefined;
  }
}

/** @param {string} file @returns {{ signature: string, changedAtMs: number }} */
export function inspect(file) {
  const stats = statSync(packagePath(file), { throwIfNoEntry: false });
  return { signature: `${stats?.size}@${stats?.mtimeMs}`, changedAtMs: stats?.ctimeMs ?? 0 };
}

/** @param {PartName} part @returns {boolean} */
export function isStale(part) {
  const stamp = readStamp(part);
  return (
    !stamp ||
    Object.entries(stamp.inputs).some(([file, signature]) => inspect(file).signature !== signature) ||
    stamp.outputs.some((file) => !existsSync(packagePath(file)))
  );
}
