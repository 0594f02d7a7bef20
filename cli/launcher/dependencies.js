import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { runSetUp } from "./children.js";
import { packagePath } from "./root.js";

/** npm writes it last, so an install that was cut short has none. */
const INSTALLED_LIST = "node_modules/.package-lock.json";

/** @typedef {{ version?: string, optional?: boolean }} LockedPackage */

/** @param {string} file @returns {{ version?: string, packages: Record<string, LockedPackage> } | undefined} */
function readJson(file) {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

/** Whether node_modules holds all that the lockfile asks for. @returns {boolean} */
function isInstalled() {
  const installed = readJson(packagePath(INSTALLED_LIST))?.packages;
  if (!installed) return false;
  return Object.entries(readJson(packagePath("package-lock.json"))?.packages ?? {}).every(
    ([path, { version, optional }]) =>
      path === "" ||
      installed[path]?.version === version ||
      (optional && !installed[path]) ||
      // While `npm install` adds a package, the lockfile is ahead of the list.
      readJson(packagePath(path, "package.json"))?.version === version,
  );
}

/** @returns {Promise<boolean>} Whether they are now installed. */
export async function installDependencies() {
  if (isInstalled()) return true;
  const { withLock } = await import("./lock.js");
  mkdirSync(packagePath("dist/.build"), { recursive: true });
  return withLock(packagePath("dist/.build/install.lock"), "another install", async () => {
    if (isInstalled()) return true;
    // npm deletes the old packages in no order, and the list must not outlast them.
    rmSync(packagePath(INSTALLED_LIST), { force: true });
    console.error("Installing dependencies with npm ci…");
    return runSetUp("npm", ["ci", "--include=dev", "--no-audit", "--no-fund"]);
  });
}
