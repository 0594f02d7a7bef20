// The type check is the longest part, so it starts first and the rest runs beside it. The modules that need zod
// are slow to load, and wait until it is under way.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BuildResult } from "../../core/protocol/build.ts";
import { writeArchive } from "./archive.ts";
import { writeEntryModule } from "./bundle.ts";
import { startEvaluator } from "./evaluator.ts";
import { assembleManifest } from "./manifest.ts";
import { BuildFailure, failOn } from "./problems.ts";
import { findWorkflowFiles, PACKAGE_JSON } from "./project.ts";
import type { Settings } from "./settings.ts";
import { SourceLocator } from "./source-locator.ts";
import { checkTypes } from "./type-check.ts";

/** Throws a `BuildFailure` for anything that the project's author must fix. */
export async function buildProject(root: string, archivePath: string): Promise<BuildResult> {
  const evaluate = startEvaluator(root);
  const files = findWorkflowFiles(root);
  const hasPackageJson = existsSync(join(root, PACKAGE_JSON));
  const scaffolding = hasPackageJson ? await (await import("./install.ts")).installDependencies(root) : [];

  const typeCheck = checkTypes(root, files);
  const locator = new SourceLocator(root, await writeEntryModule(root, files));
  // Pack first: code that writes files as it loads must not change the bundle.
  const bundleHash = await writeArchive(root, scaffolding, archivePath);
  const [evaluation, { readDefinitions }, { readSettings }, { readMcpSettings }] = await Promise.all([
    evaluate(),
    import("./definitions.ts"),
    import("./settings.ts"),
    import("./mcp.ts"),
  ]);
  let settings: Settings;
  try {
    settings = readSettings(await readDefinitions(root, evaluation, locator), locator);
    settings.mcp = readMcpSettings(root);
  } catch (error) {
    if (!(error instanceof BuildFailure)) throw error;
    throw new BuildFailure([...(await typeCheck).problems, ...error.problems]);
  }
  const { problems, schemasOf } = await typeCheck;
  failOn(problems);
  return { status: "built", manifest: await assembleManifest(settings, schemasOf), bundleHash };
}
