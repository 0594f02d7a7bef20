// What comes before any command. It runs on Node 20 and before node_modules exists, so it is plain JavaScript.
import { existsSync } from "node:fs";
import { runAttached, runSetUp } from "./children.js";
import { installDependencies } from "./dependencies.js";
import { BUBBLEWRAP, isNewEnough, NODE, provide, putOnPath, SANDBOX_GIT } from "./programs.js";
import { packagePath } from "./root.js";
import { isStale } from "./stamps.js";

const NPM_CHECK_INTERVAL_MS = 100;

/** npm cannot pass on its own kill -9, so a script of this package watches for it. @returns {void} */
function endWithNpm() {
  if (process.env.npm_package_json !== packagePath("package.json")) return;
  // Our descendants were not started by npm, and may be meant to outlive their parents.
  delete process.env.npm_package_json;
  const parentPid = process.ppid;
  setInterval(() => process.ppid !== parentPid && process.kill(process.pid, "SIGKILL"), NPM_CHECK_INTERVAL_MS).unref();
}

/** Returns only on a Node that is new enough. On an older one, the whole command runs again as a child. @returns {Promise<void>} */
export async function moveToNewNode() {
  endWithNpm();
  if (isNewEnough(process.version)) return putOnPath(process.execPath, NODE.name);
  const node = await provide(NODE);
  process.exit(node ? await runAttached(node, process.argv.slice(1)) : 1);
}

/** Without them the stack still starts, and says what that means. @returns {Promise<void>} */
export async function provideSandboxPrograms() {
  if (process.platform === "linux") await provide(BUBBLEWRAP);
  await provide(SANDBOX_GIT);
}

/** @param {readonly import("./stamps.js").PartName[]} parts @returns {Promise<void>} */
export async function installAndBuild(parts) {
  // The published package has no lockfile, and comes built.
  if (!existsSync(packagePath("package-lock.json"))) return;
  if (!(await installDependencies())) process.exit(1);
  const stale = parts.filter(isStale);
  if (stale.length === 0) return;
  console.error(`Building ${stale.join(", ")}…`);
  if (!(await runSetUp(process.execPath, [packagePath("cli/build/main.ts"), ...stale]))) process.exit(1);
}
