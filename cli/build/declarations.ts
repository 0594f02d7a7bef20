import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath, packageRoot } from "../launcher/root.js";
import type { Built } from "./part.ts";
import { runTool } from "./tool.ts";

/** The declarations of `entry` and of all that it imports, laid out under `outDir` as the sources are. */
export async function declarations(entry: string, outDir: string, scratchDir: string): Promise<Built> {
  const config = join(scratchDir, "tsconfig.json");
  const compilerOptions = {
    noEmit: false,
    noCheck: true,
    declaration: true,
    emitDeclarationOnly: true,
    jsx: "react-jsx",
    types: ["node"],
    rootDir: packageRoot,
    outDir: scratchDir,
  };
  writeFileSync(
    config,
    JSON.stringify({ extends: packagePath("tsconfig.base.json"), compilerOptions, files: [packagePath(entry)] }),
  );
  await runTool("typescript/bin/tsc", ["--project", config]);
  const files = globSync("**/*.d.ts", { cwd: scratchDir });
  return {
    inputs: [
      "tsconfig.base.json",
      ...globSync(
        files.map((file) => file.replace(/\.d\.ts$/, ".{ts,tsx}")),
        { cwd: packageRoot },
      ),
    ],
    outputs: new Map(files.map((file) => [join(outDir, file), readFileSync(join(scratchDir, file))])),
  };
}
