import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** The folder that holds package.json. This file and the bundles that include it, in dist/cli, are equally deep. */
export const packageRoot = resolve(fileURLToPath(import.meta.url), "../../..");

/** @param {string[]} segments @returns {string} */
export function packagePath(...segments) {
  return join(packageRoot, ...segments);
}
