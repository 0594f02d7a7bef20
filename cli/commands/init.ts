import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { writeFileSync } from "atomically";
import { EDITOR_TSCONFIG, writeEditorTypes } from "../folder/editor-types.ts";
import { LOCAL_FOLDER, WORK_FOLDER } from "../folder/root.ts";
import { scanFolder } from "../folder/scan.ts";
import { formatJson, indent, show } from "../output.ts";
import { STARTER_FOLDER } from "../paths.ts";
import type { SharedOptions } from "../projects.ts";

export function init(folder: string, options: SharedOptions): void {
  const root = resolve(folder);
  // A project that has workflows gets no samples, so those that its author deleted stay deleted.
  const isProject = existsSync(join(root, WORK_FOLDER, "workflows"));
  const wanted = isProject ? new Map<string, string | Buffer>() : starterFiles();
  wanted.set(`${WORK_FOLDER}/tsconfig.json`, `${formatJson(EDITOR_TSCONFIG)}\n`);
  const missing = [...wanted].filter(([path]) => !existsSync(join(root, path)));
  for (const [path, content] of missing) writeFileSync(join(root, path), content);
  writeEditorTypes(root);

  const created = missing.map(([path]) => path);
  const nextSteps = `Next, in that folder:\n  foldwork deploy\n  foldwork run greet '{"name": "Ada"}'`;
  const lines = [
    created.length > 0 && `Created in ${root}:\n${indent(created.join("\n"))}`,
    `The types for your editor in ${LOCAL_FOLDER} are up to date.`,
    !isProject && nextSteps,
  ];
  show(options, { folder: root, created }, lines.filter(Boolean).join("\n"));
}

function starterFiles(): Map<string, string | Buffer> {
  return new Map(scanFolder(STARTER_FOLDER).files.map(({ path }) => [path, readFileSync(join(STARTER_FOLDER, path))]));
}
