// The type check is the longest part, so it starts first and the rest runs beside it. The modules that need zod
// are slow to load, and wait until it is under way.

import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ProjectKind } from "../../core/manifest.ts";
import type { BuildResult } from "../../core/protocol/build.ts";
import { DECLARATIONS_FILE, declareTriggerKinds, type OperatorKind } from "../../core/triggers/declarations.ts";
import { writeArchive } from "./archive.ts";
import { writeEntryModule } from "./bundle.ts";
import { startEvaluator } from "./evaluator.ts";
import { assembleManifest } from "./manifest.ts";
import { BuildFailure, failOn } from "./problems.ts";
import { findEntryFiles, PACKAGE_JSON } from "./project.ts";
import type { Settings } from "./settings.ts";
import { SourceLocator } from "./source-locator.ts";
import { checkTypes, type TypeCheck } from "./type-check.ts";

/** Throws a `BuildFailure` for anything that the project's author must fix. */
export async function buildProject(
  root: string,
  archivePath: string,
  operatorKinds: OperatorKind[],
): Promise<BuildResult> {
  const evaluate = startEvaluator(root);
  const files = findEntryFiles(root);
  const hasPackageJson = existsSync(join(root, PACKAGE_JSON));
  const scaffolding = hasPackageJson ? await (await import("./install.ts")).installDependencies(root) : [];

  const checkWith = (projectKinds: ProjectKind[]): Promise<TypeCheck> => {
    const generated = join(dirname(archivePath), DECLARATIONS_FILE);
    writeFileSync(generated, declareTriggerKinds(operatorKinds, projectKinds, root));
    return checkTypes(root, [...files.workflows, ...files.triggers], generated);
  };
  // The names of the project's own kinds are values, so with any the check must wait until the code has loaded.
  let typeCheck = files.triggers.length === 0 ? checkWith([]) : undefined;
  const locator = new SourceLocator(root, await writeEntryModule(root, files));
  // Pack first: code that writes files as it loads must not change the bundle.
  const bundleHash = await writeArchive(root, scaffolding, archivePath);
  const [evaluation, { readDefinitions }, { readSettings }, { readMcpSettings }, { readProjectKinds }, { drawGraphs }] =
    await Promise.all([
      evaluate(),
      import("./definitions.ts"),
      import("./settings.ts"),
      import("./mcp.ts"),
      import("./trigger-kinds.ts"),
      import("./graph/graphs.ts"),
    ]);
  let settings: Settings;
  let graphs: string;
  try {
    const definitions = await readDefinitions(root, evaluation, locator);
    const { kinds, resolveBindings } = readProjectKinds(definitions, operatorKinds, locator);
    typeCheck ??= checkWith(kinds);
    resolveBindings();
    settings = { ...readSettings(definitions, locator), triggerKinds: kinds.length > 0 ? kinds : undefined };
    settings.mcp = readMcpSettings(root);
    graphs = drawGraphs(root, definitions, settings.workflows, locator);
  } catch (error) {
    if (!(error instanceof BuildFailure)) throw error;
    throw new BuildFailure([...((await typeCheck)?.problems ?? []), ...error.problems]);
  }
  const { problems, schemasOf } = await typeCheck;
  failOn(problems);
  return { status: "built", manifest: await assembleManifest(settings, schemasOf), bundleHash, graphs };
}
