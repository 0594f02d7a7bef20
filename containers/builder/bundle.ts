// Joins the project's own code and the SDK into one module. Nothing in it depends on where the project is on disk.
import { readFileSync, rmSync } from "node:fs";
import type { SourceMapPayload } from "node:module";
import { dirname, join } from "node:path";
import { build, type BuildFailure as EsbuildFailure, type Message, type Plugin } from "esbuild";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import type { BuildProblem } from "../../core/protocol/build.ts";
import { packagesPlugin } from "./packages.ts";
import { BuildFailure } from "./problems.ts";
import { type EntryFiles, projectFile, SDK_MODULES, SDK_RUNTIME_PATH } from "./project.ts";
import { ENTRY_PREAMBLE, transformSource } from "./transform.ts";

const sdkPlugin: Plugin = {
  name: "sdk",
  setup(bundler): void {
    bundler.onResolve({ filter: new RegExp(`^(${SDK_MODULES.join("|")})$`) }, () => ({
      namespace: "foldwork",
      path: "workflow",
    }));
    bundler.onLoad({ namespace: "foldwork", filter: /^/ }, () => ({ contents: readFileSync(SDK_RUNTIME_PATH) }));
  },
};

function sourcesPlugin(root: string): Plugin {
  return {
    name: "sources",
    setup(bundler): void {
      bundler.onLoad({ namespace: "file", filter: /^/ }, ({ path }) => {
        const file = projectFile(root, path);
        if (!file)
          return { errors: [{ text: "This import leads out of the project. Commit the file that it names." }] };
        return /\.[cm]?[jt]sx?$/.test(file) ? transformSource(file, readFileSync(path, "utf8")) : undefined;
      });
    },
  };
}

function entrySource({ workflows, triggers }: EntryFiles): string {
  const files = [...workflows, ...triggers];
  const modules = files.map((file, index) => `[${JSON.stringify(file)}, file${index}],`);
  return [
    'import { internal } from "foldwork/workflow";',
    ...files.map((file, index) => `import * as file${index} from ${JSON.stringify(`./${file}`)};`),
    "export const definitions = internal.listDefinitions([",
    ...modules.slice(0, workflows.length),
    "], [",
    ...modules.slice(workflows.length),
    "]);",
    "export default internal.createBundle(definitions);",
  ].join("\n");
}

function toProblem({ text, location }: Message): BuildProblem {
  if (!location) return { message: text };
  return { file: location.file, line: location.line, column: location.column + 1, message: text };
}

/** Rethrows anything but the bundler's verdict on its input. */
export function bundlerProblems(error: unknown): BuildProblem[] {
  if (!(error instanceof Error && "errors" in error)) throw error;
  return (error as EsbuildFailure).errors.map(toProblem);
}

/** Writes the module and its source map into the project, and gives the map. */
export async function writeEntryModule(root: string, files: EntryFiles): Promise<SourceMapPayload> {
  const outfile = join(root, BUNDLE_ENTRY_PATH);
  rmSync(dirname(outfile), { recursive: true, force: true });
  await build({
    stdin: { contents: entrySource(files), resolveDir: root, sourcefile: "<entry>" },
    absWorkingDir: root,
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node24",
    // Pick the file of a package that Node would pick.
    mainFields: ["main"],
    conditions: ["module-sync", "node-addons"],
    // The checker reads no tsconfig.json either, and the two must agree.
    tsconfigRaw: {},
    keepNames: true,
    sourcemap: "linked",
    sourcesContent: false,
    banner: { js: ENTRY_PREAMBLE },
    logLevel: "silent",
    plugins: [sdkPlugin, packagesPlugin(root), sourcesPlugin(root)],
  }).catch((error) => {
    throw new BuildFailure(bundlerProblems(error));
  });
  return JSON.parse(readFileSync(`${outfile}.map`, "utf8"));
}
