// Where things are, in a project and in our own package. A project's `file` is always a path from its root.
import { type Dirent, existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";

export const WORK_DIR = ".work";
const WORKFLOWS_DIR = ".work/workflows";
const TRIGGERS_DIR = ".work/triggers";
export const PACKAGE_JSON = ".work/package.json";

/** The packages that the builder supplies itself, and the modules of theirs that give the SDK. */
export const SDK_PACKAGES = ["foldwork", "@catamorphic/workflow"];
export const SDK_MODULES = ["foldwork/workflow", "@catamorphic/workflow"];

/** The builder runs as dist/containers/builder.js. */
export const SDK_RUNTIME_PATH = join(import.meta.dirname, "../sdk/workflow.js");
export const SDK_TYPES_PATH = join(import.meta.dirname, "../sdk/types/sdk/workflow/index.d.ts");

export function isInstalled(file: string): boolean {
  return file.split("/").includes("node_modules");
}

/** Undefined for a path outside the project. */
export function projectFile(root: string, path: string): string | undefined {
  return path.startsWith(`${root}/`) ? relative(root, path) : undefined;
}

/** Everything under a folder, in a fixed order. Links are listed and not followed. */
export function* walk(root: string, dir: string, enter: (dir: string) => boolean): Generator<[string, Dirent]> {
  const entries = readdirSync(join(root, dir), { withFileTypes: true });
  for (const entry of entries.sort((one, other) => (one.name < other.name ? -1 : 1))) {
    const file = join(dir, entry.name);
    yield [file, entry];
    if (entry.isDirectory() && enter(file)) yield* walk(root, file, enter);
  }
}

function findSources(root: string, dir: string): string[] {
  if (!existsSync(join(root, dir, "/"))) return [];
  return [...walk(root, dir, (inner) => !isInstalled(inner))]
    .filter(([file, entry]) => file.endsWith(".ts") && !entry.isDirectory())
    .map(([file]) => file);
}

/** The files whose exports define something. */
export interface EntryFiles {
  workflows: string[];
  triggers: string[];
}

export function findEntryFiles(root: string): EntryFiles {
  const modulesIn = (dir: string): string[] =>
    findSources(root, dir).filter((file) => !/\.(d|test|spec)\.ts$/.test(file));
  return { workflows: modulesIn(WORKFLOWS_DIR), triggers: modulesIn(TRIGGERS_DIR) };
}

/** They can declare globals and modules without being imported. Hidden folders hold the copies for an editor. */
export function findDeclarationFiles(root: string): string[] {
  return findSources(root, WORK_DIR).filter((file) => file.endsWith(".d.ts") && !file.includes("/."));
}
