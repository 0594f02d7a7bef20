// A container's processes form one group, which ends when its first process exits, when it is killed, and when the
// host dies in any way.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import type { Server } from "node:net";
import type { Stream, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../../core/limits.ts";
import { withoutInherited } from "./descriptors.ts";

export const LISTEN_FD = 3;
const LIFELINE_FD = 4;
export const INPUT_FD = 5;

/** For each process. Past it an allocation fails, which ends Node. */
const DATA_MAX_BYTES = 4096 * MIB;

/** A process that left an unconfined group can hold its stderr open for ever. */
const LAST_OUTPUT_WAIT_MS = 1000;

export interface Launch {
  command: string[];
  env: Record<string, string>;
  cwd: string;
  /** What the process can read from INPUT_FD, where no other process sees it. */
  input?: string;
}

export interface ProcessGroup {
  /** How the first process ended, such as "code 0" or "SIGKILL". */
  ended: Promise<string>;
  kill(): void;
}

/** Only the host holds the lifeline's other end, so reading it returns when the host lets go or dies. */
export function onLifeline(command: string[]): string[] {
  const watchdog = `{ read -r _ <&${LIFELINE_FD}; kill -9 0; } ${LISTEN_FD}<&- &`;
  return ["/bin/sh", "-c", `${watchdog} exec "$@" ${LIFELINE_FD}<&-`, "sh", ...command];
}

/** What to put before a command to bound its memory. Empty where prlimit is missing or the limit is already lower. */
export function limitsPrefix(): string[] {
  const limits = [`--data=${DATA_MAX_BYTES}`, "--core=0", "--"];
  return spawnSync("prlimit", [...limits, "true"]).status === 0 ? ["prlimit", ...limits] : [];
}

export async function startGroup(
  { command, env, cwd, input }: Launch,
  listener: Server | undefined,
  log: (text: string) => void,
): Promise<ProcessGroup> {
  const [program = "", ...args] = command;
  // Node has no public way to a server's descriptor.
  const listening = listener ? (listener as Server & { _handle: { fd: number } })._handle.fd : "ignore";
  const child = spawn(program, args, {
    env,
    cwd,
    detached: true,
    stdio: withoutInherited(["ignore", "ignore", "pipe", listening, "pipe", input === undefined ? "ignore" : "pipe"]),
  });
  // At once, or the host would accept connections that are meant for the daemon.
  listener?.close();
  await once(child, "spawn");

  const pipes: (Stream | null | undefined)[] = child.stdio;
  // A pipe breaks when the process ends before reading it, which `ended` reports.
  for (const pipe of pipes) pipe?.on("error", () => {});
  (pipes[INPUT_FD] as Writable | null)?.end(input);
  child.stderr?.setEncoding("utf8").on("data", log);

  let hasExited = false;
  const kill = (): void => {
    // Afterwards the id may be another process's.
    if (hasExited) return;
    child.stdio[LIFELINE_FD]?.destroy();
    try {
      process.kill(-Number(child.pid), "SIGKILL");
    } catch {
      // The group is already empty.
    }
  };
  const closed = once(child, "close");
  const ended = once(child, "exit").then(async ([code, signal]) => {
    kill();
    hasExited = true;
    await Promise.race([closed, sleep(LAST_OUTPUT_WAIT_MS, undefined, { ref: false })]);
    child.stderr?.destroy();
    return signal ?? `code ${code}`;
  });
  return { ended, kill };
}
