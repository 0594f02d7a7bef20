// One TypeScript program gives both the type errors and the workflows' schemas.
import { createRequire } from "node:module";
import { join } from "node:path";
import {
  API,
  type Diagnostic,
  flattenDiagnosticMessage,
  ModuleDetectionKind,
  ModuleKind,
  ModuleResolutionKind,
  type RawCompilerOptions,
  ScriptTarget,
} from "typescript/async";
import type { WorkflowManifest } from "../../core/manifest.ts";
import type { BuildProblem } from "../../core/protocol/build.ts";
import { findDeclarationFiles, isInstalled, projectFile, SDK_MODULES, SDK_TYPES_PATH } from "./project.ts";
import { deriveSchema } from "./schema.ts";

type Schemas = Pick<WorkflowManifest, "inputSchema" | "outputSchema">;

export interface TypeCheck {
  problems: BuildProblem[];
  schemasOf(file: string, exportName: string): Promise<Schemas>;
}

/** The checker collects no garbage below this, which halves its time on a small project. It may use more. */
const CHECKER_UNCOLLECTED_MEMORY = "256MiB";

const COMPILER_OPTIONS: RawCompilerOptions = {
  strict: true,
  useUnknownInCatchVariables: false,
  target: ScriptTarget.ESNext,
  lib: ["lib.esnext.d.ts"],
  module: ModuleKind.Preserve,
  moduleResolution: ModuleResolutionKind.Bundler,
  moduleDetection: ModuleDetectionKind.Force,
  allowImportingTsExtensions: true,
  resolveJsonModule: true,
  skipLibCheck: true,
  noEmit: true,
  types: ["node"],
  typeRoots: [join(createRequire(import.meta.url).resolve("@types/node/package.json"), "../..")],
  paths: Object.fromEntries(SDK_MODULES.map((name) => [name, [SDK_TYPES_PATH]])),
};

/**
 * These say that something is implicitly `any`: a package without types, a callback on an untyped input, an index.
 * Turning `noImplicitAny` off would instead make `const list = []` a list of `never`.
 */
function isImplicitAny({ code }: Diagnostic): boolean {
  return code >= 7000 && code < 7100;
}

/** The SDK's types put a sentence into the checker's message. Bring it to the front. */
function explain(diagnostic: Diagnostic): string {
  const message = flattenDiagnosticMessage(diagnostic, "\n");
  const [, sentence, details] = /required in type 'Problem<"(.+?)", (.*)>'\.$/m.exec(message) ?? [];
  return sentence ? `${sentence} ${details}` : message;
}

function toProblem(root: string, diagnostic: Diagnostic): BuildProblem {
  const { fileName = "", startPosition } = diagnostic;
  return {
    file: projectFile(root, fileName),
    ...(startPosition && { line: startPosition.line + 1, column: startPosition.character + 1 }),
    message: explain(diagnostic).replaceAll(`${root}/`, ""),
  };
}

/** `generated` is the path of the declarations for kinds of trigger. They come first, and so prevail over a copy. */
export async function checkTypes(root: string, files: string[], generated?: string): Promise<TypeCheck> {
  Object.assign(process.env, { GOGC: "off", GOMEMLIMIT: CHECKER_UNCOLLECTED_MEMORY });
  const rootFiles = [generated ?? [], [...files, ...findDeclarationFiles(root)].map((file) => join(root, file))].flat();
  const program = await new API({ cwd: root }).createProgram(rootFiles, COMPILER_OPTIONS);
  const { checker } = program.getProject();
  const ownFiles = (await program.getSourceFileNames()).filter((path) => {
    const file = projectFile(root, path);
    return file && !isInstalled(file);
  });
  const diagnostics = await Promise.all([
    program.getSyntacticDiagnostics(ownFiles),
    program.getSemanticDiagnostics(ownFiles),
  ]);

  return {
    problems: diagnostics
      .flat()
      .filter((diagnostic) => !isImplicitAny(diagnostic))
      .map((diagnostic) => toProblem(root, diagnostic)),

    async schemasOf(file, exportName): Promise<Schemas> {
      const module = await checker.getSymbolOfSourceFile(join(root, file));
      const exported = module && (await checker.getMemberInModuleExports(module, exportName));
      const types =
        exported && (await checker.getTypeOfPropertyOfType(await checker.getTypeOfSymbol(exported), "~types"));
      const [inputSchema = {}, outputSchema = {}] = await Promise.all(
        ["input", "output"].map(async (side) => {
          const type = types && (await checker.getTypeOfPropertyOfType(types, side));
          return type && deriveSchema(checker, type);
        }),
      );
      return { inputSchema, outputSchema };
    },
  };
}
