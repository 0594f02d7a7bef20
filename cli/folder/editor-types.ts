// What an editor needs to check a project with no install: the SDK's types and Node's, copied from this package.

import { cpSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { writeFileSync } from "atomically";
import type { Operations, OutputOf } from "../../core/operations/index.ts";
import { DECLARATIONS_FILE, declareTriggerKinds } from "../../core/triggers/declarations.ts";
import { packagePath, packageRoot } from "../launcher/root.js";
import { createLocalFolder } from "./root.ts";

const SDK_TYPES = ["./.local/types/foldwork/sdk/workflow/index.d.ts"];

/** For `.work/tsconfig.json`. */
export const EDITOR_TSCONFIG = {
  compilerOptions: {
    target: "esnext",
    lib: ["esnext"],
    module: "preserve",
    moduleResolution: "bundler",
    moduleDetection: "force",
    allowImportingTsExtensions: true,
    strict: true,
    useUnknownInCatchVariables: false,
    skipLibCheck: true,
    noEmit: true,
    typeRoots: ["./node_modules/@types", "./.local/types"],
    types: ["node"],
    paths: {
      "foldwork/workflow": SDK_TYPES,
      "@catamorphic/workflow": SDK_TYPES,
      "undici-types": ["./.local/types/undici-types/index.d.ts"],
    },
  },
  include: ["**/*", `.local/${DECLARATIONS_FILE}`],
};

export function writeEditorTypes(root: string): void {
  const nodeTypes = folderOfPackage("@types/node", packageRoot);
  const sources = {
    foldwork: packagePath("dist/sdk/types"),
    node: nodeTypes,
    "undici-types": folderOfPackage("undici-types", nodeTypes),
  };
  const types = join(createLocalFolder(root), "types");
  rmSync(types, { recursive: true, force: true });
  for (const [name, source] of Object.entries(sources)) cpSync(source, join(types, name), { recursive: true });
}

export function refreshTriggerTypes(
  root: string,
  { operator, project }: OutputOf<Operations["triggerKinds"]["get"]>,
): void {
  writeFileSync(join(createLocalFolder(root), DECLARATIONS_FILE), declareTriggerKinds(operator, project, "../.."));
}

function folderOfPackage(name: string, dependent: string): string {
  return dirname(createRequire(join(dependent, "package.json")).resolve(`${name}/package.json`));
}
