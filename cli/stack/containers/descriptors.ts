// What the server was started with, such as a shell's lock file or a CI runner's pipe, can stay open across exec.
// Neither Node nor bubblewrap closes it, so a container would get it too.
import { existsSync, openSync, readdirSync, readFileSync } from "node:fs";

const O_CLOEXEC = 0o2000000;
const DESCRIPTOR_INFO = "/proc/self/fdinfo";

function survivesExec(fd: number): boolean {
  try {
    const flags = /^flags:\s*(\d+)/m.exec(readFileSync(`${DESCRIPTOR_INFO}/${fd}`, "utf8"))?.[1] ?? "";
    return (Number.parseInt(flags, 8) & O_CLOEXEC) === 0;
  } catch {
    // It was closed after it was listed.
    return false;
  }
}

let found: { inherited: number[]; nullFd: number } | undefined;

/** Lengthens a child's `stdio` so that it has /dev/null in the place of each such descriptor. */
export function withoutInherited<Entry>(stdio: Entry[]): (Entry | number | "ignore")[] {
  found ??= {
    inherited: existsSync(DESCRIPTOR_INFO) ? readdirSync(DESCRIPTOR_INFO).map(Number).filter(survivesExec) : [],
    nullFd: openSync("/dev/null", "r"),
  };
  const { inherited, nullFd } = found;
  const length = Math.max(stdio.length, ...inherited.map((fd) => fd + 1));
  return Array.from({ length }, (_, fd) => stdio[fd] ?? (inherited.includes(fd) ? nullFd : "ignore"));
}
