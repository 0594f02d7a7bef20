// A container's disk is a folder of its own, new at each start. Only the folders inside it are the container's to write.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);

export function createDisk(parent: string): string {
  const disk = mkdtempSync(join(parent, "disk-"));
  for (const folder of ["workspace", "home", "tmp", "shm"]) mkdirSync(join(disk, folder));
  return disk;
}

/** `fs.rm` gives up on what user code can leave behind: read-only folders, and paths longer than PATH_MAX. */
export async function erase(folder: string): Promise<void> {
  await run("/bin/sh", ["-c", 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwX -- "$0"; rm -rf -- "$0"; }', folder]);
}
