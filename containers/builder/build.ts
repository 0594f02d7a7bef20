import type { BuildResult } from "../../core/protocol/build.ts";
import { writeArchive } from "./archive.ts";
import { writeEntryModule } from "./bundle.ts";
import { startEvaluator } from "./evaluate.ts";
import { installDependencies } from "./install.ts";
import { assembleManifest } from "./manifest.ts";
import { BuildFailure, failOn } from "./problems.ts";
import { findWorkflowFiles } from "./project.ts";
import { readSettings, type Settings } from "./settings.ts";
import { SourceLocator } from "./source-locator.ts";
import { checkTypes } from "./type-check.ts";

/** Throws a `BuildFailure` for anything that the project's author must fix. */
export async function buildProject(root: string, archivePath: string): Promise<BuildResult> {
  const evaluate = startEvaluator(root);
  const files = findWorkflowFiles(root);
  const scaffolding = await installDependencies(root);

  const typeCheck = checkTypes(root, files);
  const locator = new SourceLocator(root, await writeEntryModule(root, files));
  // Pack first: code that writes files as it loads must not change the bundle.
  const bundleHash = await writeArchive(root, scaffolding, archivePath);
  let settings: Settings;
  try {
    settings = readSettings(await evaluate(locator), locator);
  } catch (error) {
    if (!(error instanceof BuildFailure)) throw error;
    throw new BuildFailure([...(await typeCheck).problems, ...error.problems]);
  }
  const { problems, schemasOf } = await typeCheck;
  failOn(problems);
  return { status: "built", manifest: await assembleManifest(settings, schemasOf), bundleHash };
}
