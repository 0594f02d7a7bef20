// Which files of a folder are deployed, and what git would call them.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { refuse } from "../../core/errors.ts";
import { objectId } from "../../core/git-objects.ts";
import { formatBytes, MIB, REQUEST_MAX_BYTES } from "../../core/limits.ts";
import type { FileEntry } from "../../core/operations/files.ts";
import { DATA_FOLDER, foldersUpFrom, nearestFolderWith } from "../paths.ts";
import { RECORD_FILE } from "../stack/data-folder.ts";
import { MASTER_KEY_FILE } from "../stack/master-key.ts";
import { LOCAL_FOLDER } from "./root.ts";

export const EXECUTABLE_MODE = "100755";
const PLAIN_MODE = "100644";

/** A larger file is refused: as base64 it would not fit in one request. */
export const FILE_MAX_BYTES = ((REQUEST_MAX_BYTES - MIB) * 3) / 4;

/** No .gitignore can bring these back. */
const NEVER_UPLOADED = ignore().add([".git", "node_modules", ".env*", DATA_FOLDER, LOCAL_FOLDER]);

export interface LocalFile extends FileEntry {
  bytes: number;
}

export interface Scan {
  files: LocalFile[];
  /** Symbolic links, sockets and the like. */
  skipped: string[];
}

/** One .gitignore. In a list, the innermost comes first. */
interface IgnoreFile {
  folder: string;
  rules: Ignore;
}

/** `onFolder` hears of each folder before it is read. */
export function scanFolder(root: string, onFolder?: (folder: string) => void): Scan {
  if (isDataFolder(root)) {
    refuse("invalid_request", `${root} is a server's data folder, which holds its keys. Move the project out of it.`);
  }
  const scan: Scan = { files: [], skipped: [] };
  function visit(folder: string, outer: IgnoreFile[]): void {
    onFolder?.(folder);
    const ignoreFiles = [...ignoreFileIn(folder), ...outer];
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const location = join(folder, entry.name);
      const path = gitPath(root, location);
      if (NEVER_UPLOADED.ignores(path) || isIgnored(location, entry.isDirectory(), ignoreFiles)) continue;
      if (entry.isFile()) scan.files.push(describeFile(location, path));
      else if (!entry.isDirectory()) scan.skipped.push(path);
      else if (!isDataFolder(location)) visit(location, ignoreFiles);
    }
  }
  visit(root, ignoreFilesAbove(root));
  return scan;
}

function describeFile(location: string, path: string): LocalFile {
  const { size, mode } = statSync(location);
  if (size > FILE_MAX_BYTES) {
    refuse(
      "too_large",
      `${path} is ${formatBytes(size)}, and a deployed file may be ${formatBytes(FILE_MAX_BYTES)}. ` +
        "Add it to .gitignore, or move it out of the project.",
    );
  }
  return {
    path,
    sha: objectId("blob", readFileSync(location)),
    mode: mode & 0o100 ? EXECUTABLE_MODE : PLAIN_MODE,
    bytes: size,
  };
}

function isDataFolder(folder: string): boolean {
  return [RECORD_FILE, MASTER_KEY_FILE].every((name) => existsSync(join(folder, name)));
}

function gitPath(folder: string, location: string): string {
  return relative(folder, location).split(sep).join("/");
}

function ignoreFileIn(folder: string): IgnoreFile[] {
  const path = join(folder, ".gitignore");
  if (!existsSync(path)) return [];
  return [{ folder, rules: ignore({ ignorecase: false }).add(new TextDecoder().decode(readFileSync(path))) }];
}

/** Those of the git repository around the project, unless they leave out the whole project. */
function ignoreFilesAbove(root: string): IgnoreFile[] {
  const folders = foldersUpFrom(root);
  const repository = nearestFolderWith(".git", root) ?? root;
  const ignoreFiles = folders.slice(1, folders.indexOf(repository) + 1).flatMap(ignoreFileIn);
  return isIgnored(root, true, ignoreFiles) ? [] : ignoreFiles;
}

function isIgnored(location: string, isFolder: boolean, ignoreFiles: IgnoreFile[]): boolean {
  for (const { folder, rules } of ignoreFiles) {
    const { ignored, unignored } = rules.test(gitPath(folder, location) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}
