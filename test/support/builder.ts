import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { extract } from "tar";
import { expect } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import { BuildResult, formatProblem } from "../../core/protocol/build.ts";
import { ensureBuilt } from "./built.ts";
import { folderWith } from "./user-folder.ts";

export type Files = Record<string, string | Uint8Array>;

const run = promisify(execFile);

ensureBuilt(["containers/builder", "sdk"]);

export const MAIN = ".work/workflows/main.ts";

/** Shares a line with the source that follows it, so that line numbers are those in the test. */
export const IMPORTS =
  'import { type BoundaryContext, defineSecrets, defineWorkflow, FatalError, trigger, type WebhookInput } from "foldwork/workflow";';

/** A workflow on one line, whose steps have the given callbacks. */
export function workflow(name: string, runs: string[], options = "") {
  const steps = runs.map((callback) => `defineBoundary({ run: ${callback} })`).join(", ");
  return `export const ${name} = defineWorkflow(({ defineBoundary }) => ({ steps: [${steps}], ${options} }));`;
}

export async function buildFolder(sourceDir: string) {
  const outDir = folderWith();
  // Nothing listens on the discard port, so a test that reaches for a registry fails.
  const npm = { npm_config_registry: "http://127.0.0.1:9", npm_config_fetch_retries: "0" };
  const env = { PATH: process.env.PATH, HOME: folderWith(), ...npm };
  await run(process.execPath, [packagePath("dist/containers/builder.js"), sourceDir, outDir], { env });
  const result = BuildResult.parse(JSON.parse(readFileSync(join(outDir, "result.json"), "utf8")));
  return { result, archive: join(outDir, "bundle.tgz") };
}

function build(project: Files | string) {
  return buildFolder(folderWith(typeof project === "string" ? { [MAIN]: IMPORTS + project } : project));
}

/** A string is the source of the one workflow file. */
export async function built(project: Files | string) {
  const { result, archive } = await build(project);
  if (result.status === "failed") throw new Error(result.problems.map(formatProblem).join("\n"));
  const workflows = Object.fromEntries(result.manifest.workflows.map((entry) => [entry.name, entry]));
  return { ...result, workflows, archive };
}

export async function problemsOf(project: Files | string) {
  const { result } = await build(project);
  if (result.status === "built") throw new Error("The project was built.");
  return result.problems;
}

export function problemAt(line: number, message: string | RegExp, file = MAIN) {
  const text = typeof message === "string" ? expect.stringContaining(message) : expect.stringMatching(message);
  return expect.objectContaining({ file, line, message: text });
}

/** Unpacks a bundle in a new place and calls the first step of each named workflow, as an executor does. */
export async function runFirstSteps(archive: string, names: string[], secrets: Record<string, string> = {}) {
  const root = folderWith();
  await extract({ file: archive, cwd: root });
  const script = `
    const [names, secrets] = JSON.parse(process.argv[1]);
    const calls = [];
    globalThis[Symbol.for("foldwork.host")] = {
      readSecret: (name) => secrets[name],
      traceCall: (label, args, body) => (calls.push({ ...label, args }), body()),
    };
    const { default: bundle } = await import("./${BUNDLE_ENTRY_PATH}");
    const results = {};
    for (const name of names) {
      try {
        results[name] = await bundle.workflows[name].steps[0].options.run({ input: null });
      } catch (error) {
        results[name] = { name: error.name, stack: error.stack, fatal: error[Symbol.for("foldwork.fatal")] };
      }
    }
    console.log(JSON.stringify({ results, calls }));
    process.exit();`;
  const args = ["--enable-source-maps", "--input-type=module", "--eval", script, JSON.stringify([names, secrets])];
  const { stdout } = await run(process.execPath, args, { cwd: root, env: {} });
  return { root, ...JSON.parse(stdout) };
}
