import { execFileSync } from "node:child_process";

export interface ProcessInfo {
  pid: number;
  parentPid: number;
  rssBytes: number;
  command: string;
}

/** Without zombies: they have ended, and only wait for a parent to notice. */
export function liveProcesses(): ProcessInfo[] {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,rss=,stat=,args="], { encoding: "utf8" });
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.*)$/gm)].map(
    ([, pid, parentPid, rssKib, command]) => ({
      pid: Number(pid),
      parentPid: Number(parentPid),
      rssBytes: Number(rssKib) * 1024,
      command: String(command),
    }),
  );
}

export function descendantsOf(pid: number, all = liveProcesses()): ProcessInfo[] {
  return all.filter(({ parentPid }) => parentPid === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);
}

/** The one descendant whose command line holds `text`. */
export function descendantRunning(pid: number, text: string): ProcessInfo {
  const [match, ...others] = descendantsOf(pid).filter(({ command }) => command.includes(text));
  if (!match || others.length > 0) throw new Error(`Process ${pid} does not have exactly one descendant "${text}".`);
  return match;
}

export function survivorsOf(processes: ProcessInfo[]): ProcessInfo[] {
  return liveProcesses().filter(({ pid }) => processes.some((known) => known.pid === pid));
}
