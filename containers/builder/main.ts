// node builder.js SOURCE_DIR OUT_DIR [OPERATOR_KINDS_FILE]
// Builds the commit that is unpacked in SOURCE_DIR into OUT_DIR/result.json and, if it is sound, OUT_DIR/bundle.tgz.
// A fault of the project is a result. Any other exit status than 0 is a fault of ours.
import { mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { BuildResult } from "../../core/protocol/build.ts";
import { buildProject } from "./build.ts";
import { BuildFailure, boundProblems } from "./problems.ts";

const [sourceDir, outDir, kindsFile] = process.argv.slice(2);
if (!sourceDir || !outDir) {
  console.error("Usage: node builder.js SOURCE_DIR OUT_DIR [OPERATOR_KINDS_FILE]");
  process.exit(2);
}

mkdirSync(outDir, { recursive: true });
const archivePath = resolve(outDir, "bundle.tgz");
const operatorKinds = kindsFile ? JSON.parse(readFileSync(kindsFile, "utf8")) : [];
const result = await buildProject(realpathSync(sourceDir), archivePath, operatorKinds).catch((error): BuildResult => {
  if (!(error instanceof BuildFailure)) throw error;
  rmSync(archivePath, { force: true });
  return { status: "failed", problems: boundProblems(error.problems) };
});
writeFileSync(join(outDir, "result.json"), JSON.stringify(result));
// The checker, the bundler and an evaluator that was never used all end when their input closes.
process.exit(0);
