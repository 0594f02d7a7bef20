// The programs that an agent runs. Each leads a session of processes, and what it leaves in the background lives on
// until its turn is interrupted, its harness is closed or the sandbox stops.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** A process in the background can hold the output open for ever. */
const LAST_OUTPUT_WAIT_MS = 500;

/** Ends the group with the daemon, even where no namespace would, and keeps its id from being used again. */
export const WATCHDOG = "({ read -r _ <&3; kill -9 0; } >/dev/null &); exec 3<&-";
// `cat` makes the output a pipe: Node gives a socket, on which /dev/stderr cannot be opened.
const WRAPPER = `${WATCHDOG}; exec > >(exec cat) 2>&1; exec "$@"`;

/** Nobody is at a terminal. */
export const UNATTENDED = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_EDITOR: "true",
  PAGER: "cat",
  npm_config_update_notifier: "false",
};

export interface CommandOptions {
  cwd: string;
  timeoutMs: number;
  signal: AbortSignal;
  onOutput(text: string): void;
}

/**
 * Those in its session, as `timeout` is with a group of its own, those with `variable` in their environment, and the
 * descendants of both. Only Linux tells.
 */
export function processesOf(leader: number, variable?: string): number[] {
  const all = globSync("/proc/[0-9]*").flatMap((folder) => {
    try {
      const stat = readFileSync(`${folder}/stat`, "latin1");
      const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      const isOwn = Number(session) === leader || (variable && readFileSync(`${folder}/environ`).includes(variable));
      return state === "Z" ? [] : [{ id: Number.parseInt(stat, 10), parent: Number(parent), isOwn }];
    } catch {
      return [];
    }
  });
  const found = new Set(all.filter(({ isOwn }) => isOwn).map(({ id }) => id));
  for (const member of found) for (const { id, parent } of all) if (parent === member) found.add(id);
  return [...found];
}

export function signalAll(ids: number[], signal: NodeJS.Signals): void {
  for (const id of ids) {
    try {
      process.kill(id, signal);
    } catch {
      // It has gone already.
    }
  }
}

export class Commands {
  readonly #enders = new Set<() => void>();

  /** Gives undefined if it succeeded, and otherwise how it ended. */
  async run(argv: string[], { cwd, timeoutMs, signal, onOutput }: CommandOptions): Promise<string | undefined> {
    signal.throwIfAborted();
    const child = spawn("bash", ["-c", WRAPPER, "bash", ...argv], {
      cwd,
      env: { ...process.env, ...UNATTENDED },
      detached: true,
      stdio: ["ignore", "pipe", "ignore", "pipe"],
    });
    await once(child, "spawn");
    const leader = Number(child.pid);
    const end = (): void => {
      if (!this.#enders.delete(end)) return;
      signal.removeEventListener("abort", end);
      signalAll([...processesOf(leader), -leader], "SIGKILL");
    };
    this.#enders.add(end);
    signal.addEventListener("abort", end);
    if (signal.aborted) end();
    // With the watchdog gone, the id may soon be another's.
    child.stdio[3]?.on("error", () => {}).on("close", end);
    const output = child.stdout?.setEncoding("utf8").on("data", onOutput);
    const drained = new Promise((resolve) => output?.on("close", resolve));

    let hasTimedOut = false;
    const timer = setTimeout(() => {
      hasTimedOut = true;
      end();
    }, timeoutMs);
    const [code, endedBy] = await once(child, "exit");
    clearTimeout(timer);
    await Promise.race([drained, sleep(LAST_OUTPUT_WAIT_MS)]);
    output?.off("data", onOutput).resume();
    if (processesOf(leader).length <= 1) end();

    if (hasTimedOut) return `It was stopped after ${timeoutMs / 1000} seconds.`;
    if (code === 0) return undefined;
    if (signal.aborted) return "It was stopped, since the turn was interrupted.";
    return endedBy ? `It was ended by ${endedBy}.` : `Exit code ${code}.`;
  }

  endAll(): void {
    for (const end of this.#enders) end();
  }
}
