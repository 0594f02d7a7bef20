import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { invariant } from "../core/errors.ts";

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

/** The installed package or the checkout, whether this module runs from source or from the bundle. */
export function packageRoot(): string {
  const root = nearestFolderWith("packs", import.meta.dirname);
  invariant(root, "the foldwork package has no packs folder");
  return root;
}

export function starterFolder(): string {
  return join(packageRoot(), "packs", "starter");
}
