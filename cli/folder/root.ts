import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { nearestFolderWith } from "../paths.ts";

export const WORK_FOLDER = ".work";

/** What belongs to this copy of a project alone: its link and the editor's types. Never committed or uploaded. */
export const LOCAL_FOLDER = `${WORK_FOLDER}/.local`;

export function findProjectFolder(from: string): string | undefined {
  return nearestFolderWith(WORK_FOLDER, from);
}

export function createLocalFolder(root: string): string {
  const folder = join(root, LOCAL_FOLDER);
  mkdirSync(folder, { recursive: true });
  // It ignores itself, so the user's own .gitignore needs no change.
  writeFileSync(join(folder, ".gitignore"), "*\n");
  return folder;
}
