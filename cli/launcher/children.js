import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { packageRoot } from "./root.js";

/** @type {NodeJS.Signals[]} */
export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Ends `child` when this process ends, even by kill -9: a shell waits on a pipe that only this process holds open.
 * @param {import("node:child_process").ChildProcess} child @param {"KILL" | "QUIT"} signal @returns {void}
 */
export function tether(child, signal = "KILL") {
  if (child.pid === undefined) return;
  const script = `trap '' INT TERM HUP; read _; kill -${signal} ${child.pid}`;
  const watchdog = spawn("/bin/sh", ["-c", script], { stdio: ["pipe", "ignore", "ignore"], env: {} });
  child.once("exit", () => watchdog.kill("SIGKILL"));
}

/**
 * Runs a program in this one's stead: it gets our stop signals, and ends if we do. Gives its exit code as a shell would.
 * @param {string} command @param {string[]} args @param {import("node:child_process").SpawnOptions} options
 * @returns {Promise<number>}
 */
export async function runAttached(command, args, options = {}) {
  const child = spawn(command, args, { stdio: "inherit", ...options });
  tether(child);
  /** @param {NodeJS.Signals} signal @returns {boolean} */
  const forward = (signal) => child.kill(signal);
  for (const signal of STOP_SIGNALS) process.on(signal, forward);
  try {
    const [code, signal] = /** @type {[number | null, NodeJS.Signals]} */ (await once(child, "exit"));
    return code ?? 128 + constants.signals[signal];
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, forward);
  }
}

/**
 * Runs a step of the set-up. Its output goes to stderr, since stdout belongs to the command that was asked for.
 * A stop signal ends this process, and with it the step.
 * @param {string} command @param {string[]} args @returns {Promise<boolean>} Whether it succeeded.
 */
export async function runSetUp(command, args) {
  const child = spawn(command, args, { cwd: packageRoot, stdio: ["ignore", 2, 2] });
  tether(child);
  const [code] = await once(child, "exit");
  return code === 0;
}
