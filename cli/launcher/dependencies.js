import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runSetUp } from "./children.js";
import { packageRoot } from "./root.js";

/** @typedef {{ version?: string, optional?: boolean }} LockedPackage */

/** @param {string} file @returns {{ version?: string, packages: Record<string, LockedPackage> } | undefined} */
function readJson(file) {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

/** Whether node_modules holds all that the lockfile asks for. @param {string} root @returns {boolean} */
export function isInstalled(root) {
  // npm writes this list last, so an install that was cut short has none.
  const installed = readJson(join(root, "node_modules/.package-lock.json"))?.packages;
  if (!installed) return false;
  return Object.entries(readJson(join(root, "package-lock.json"))?.packages ?? {}).every(
    ([path, { version, optional }]) =>
      path === "" ||
      installed[path]?.version === version ||
      (optional && !installed[path]) ||
      // While `npm install` adds a package, the lockfile is ahead of the list.
      readJson(join(root, path, "package.json"))?.version === version,
  );
}

/** @returns {Promise<boolean>} Whether they are now installed. */
export async function installDependencies() {
  if (isInstalled(packageRoot)) return true;
  const { withLock } = await import("./lock.js");
  mkdirSync(join(packageRoot, "dist/.build"), { recursive: true });
  return withLock(join(packageRoot, "dist/.build/install.lock"), "another install", async () => {
    if (isInstalled(packageRoot)) return true;
    console.error("Installing dependencies with npm ci…");
    return runSetUp("npm", ["ci", "--include=dev", "--no-audit", "--no-fund"], { cwd: packageRoot });
  });
}
