import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { getPriority, setPriority } from "node:os";
import { join } from "node:path";
import { QUEUE_WEIGHT_MAX } from "../../core/limits.ts";

export const STDERR_KEPT_CHARACTERS = 8192;

export interface Child {
  process: ChildProcess;
  /** The end of what it wrote to its standard error. */
  stderr(): string;
  /** Ends it with all that it started. */
  kill(): void;
}

/** Starts one of the scripts that are built beside the daemon, in a process group of its own. */
export function startScript(name: string, nodeFlags: string[], args: string[], options: SpawnOptions): Child {
  const script = join(import.meta.dirname, `${name}.js`);
  const child = spawn(process.execPath, [...nodeFlags, script, ...args], { ...options, detached: true });
  let stderr = "";
  child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
    stderr = (stderr + chunk).slice(-STDERR_KEPT_CHARACTERS);
  });
  child.on("error", (error) => {
    stderr += error.message;
    if (child.pid === undefined) child.emit("exit", 1, null);
  });
  const kill = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The whole group has gone already.
    }
  };
  child.on("exit", kill);
  if (child.pid !== undefined) endWithDaemon(child);
  return { process: child, stderr: () => stderr, kill };
}

/** Each step of niceness gives a process 1.25 times less of a busy processor. */
export function weigh({ process: { pid } }: Child, queueWeight: number): void {
  const steps = Math.round(Math.log(QUEUE_WEIGHT_MAX / queueWeight) / Math.log(1.25));
  if (pid !== undefined) setPriority(pid, Math.min(19, getPriority() + steps));
}

/** An unconfined sandbox has no namespace that ends with the daemon, and a child that loops would never notice. */
function endWithDaemon(child: ChildProcess): void {
  const watchdog = spawn("/bin/sh", ["-c", `read -r _; kill -9 -${child.pid}`], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  }).on("error", console.error);
  child.on("exit", () => watchdog.kill());
}
