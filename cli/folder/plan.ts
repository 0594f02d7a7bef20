// Compares three versions of each file: the folder's, the server's, and the base, which they last agreed on.
// A file that the server changed since the base is replaced or deleted only by force.
import type { FileEntry } from "../../core/operations/files.ts";
import type { LocalFile } from "./scan.ts";

export interface Change {
  path: string;
  /** Absent for a deletion. */
  file?: LocalFile;
}

export interface Plan {
  /** Deletions come first, since a file may give way to a folder of its name. */
  changes: Change[];
  /** Changed on both sides. */
  conflicts: string[];
  /** Changed on the server alone, and left so. */
  kept: string[];
  /** The base before any of the changes is made. */
  base: Map<string, FileEntry>;
}

export interface Versions {
  local: LocalFile[];
  server: FileEntry[];
  base: FileEntry[];
}

export function planChanges(versions: Versions, { force }: { force: boolean }): Plan {
  const local = byPath(versions.local);
  const server = byPath(versions.server);
  const plan: Plan = { changes: [], conflicts: [], kept: [], base: byPath(versions.base) };
  const deletedPaths = [...plan.base.keys()].filter((path) => !local.has(path));
  for (const path of [...deletedPaths, ...local.keys()]) {
    const change = { path, file: local.get(path) };
    const base = plan.base.get(path);
    if (isSame(change.file, server.get(path))) recordChange(plan.base, change);
    else if (force || isSame(base, server.get(path))) plan.changes.push(change);
    else if (isSame(base, change.file)) plan.kept.push(path);
    else plan.conflicts.push(path);
  }
  return plan;
}

export function recordChange(base: Map<string, FileEntry>, { path, file }: Change): void {
  if (file) base.set(path, { path, sha: file.sha, mode: file.mode });
  else base.delete(path);
}

function byPath<Entry extends FileEntry>(entries: Entry[]): Map<string, Entry> {
  return new Map(entries.map((entry) => [entry.path, entry]));
}

function isSame(one: FileEntry | undefined, other: FileEntry | undefined): boolean {
  return one?.sha === other?.sha && one?.mode === other?.mode;
}
