import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { packagePath } from "./launcher/root.js";

export const STARTER_FOLDER = packagePath("packs", "starter");

/** The default data folder's name. */
export const DATA_FOLDER = ".foldwork";

/** In a data folder: the URL and the token of its server. */
export const LOCAL_FILE = "local.json";

/** The folder itself, then each one above it. */
export function foldersUpFrom(folder: string): string[] {
  const start = resolve(folder);
  return dirname(start) === start ? [start] : [start, ...foldersUpFrom(dirname(start))];
}

export function nearestFolderWith(entry: string, from: string): string | undefined {
  return foldersUpFrom(from).find((folder) => existsSync(join(folder, entry)));
}
