import { execFile } from "node:child_process";
import { existsSync, lstatSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { MIB } from "../../core/limits.ts";
import { fail } from "./problems.ts";
import { PACKAGE_JSON, SDK_PACKAGES, WORK_DIR } from "./project.ts";

/** npm is stopped if it and the install scripts print more. */
const NPM_OUTPUT_MAX_BYTES = 64 * MIB;

const DEPENDENCY_FIELDS = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"] as const;
const LOCKFILES = ["package-lock.json", "npm-shrinkwrap.json"];

/** An editor needs these. The builder has its own, so they alone are no reason to run npm. */
const EDITOR_PACKAGES = ["typescript", "@types/node"];

const Versions = z.record(z.string(), z.string());
const PackageJson = z.looseObject(Object.fromEntries(DEPENDENCY_FIELDS.map((field) => [field, Versions.optional()])));
type PackageJson = z.infer<typeof PackageJson>;

function parsePackageJson(bytes: Uint8Array): PackageJson {
  try {
    return PackageJson.parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    return fail(`This is not a valid package.json: ${reason}`, { file: PACKAGE_JSON });
  }
}

function needsInstall(packageJson: PackageJson): boolean {
  return DEPENDENCY_FIELDS.some((field) =>
    Object.keys(packageJson[field] ?? {}).some((name) => field === "dependencies" || !EDITOR_PACKAGES.includes(name)),
  );
}

/** Leaves out the usage text and the path of a log that goes away with the sandbox. */
function npmReason(stderr: string): string {
  const lines = stderr.split("\n").map((line) => line.replace(/^npm (error|ERR!) ?/, ""));
  const end = lines.findIndex((line) => /^(Clean install a project|A complete log|Log files were)/.test(line));
  return lines
    .slice(0, end < 0 ? undefined : end)
    .filter(Boolean)
    .join("\n");
}

async function runNpm(workDir: string): Promise<void> {
  const isLocked = LOCKFILES.some((file) => existsSync(join(workDir, file)));
  const command = isLocked ? "ci" : "install";
  const flags = ["--include=dev", "--no-save", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  const reason = await new Promise<string | undefined>((resolve) => {
    const options = { cwd: workDir, maxBuffer: NPM_OUTPUT_MAX_BYTES };
    execFile("npm", [command, "--prefix", workDir, ...flags], options, (error, _stdout, stderr) =>
      resolve(error ? npmReason(stderr) || error.message : undefined),
    ).stdin?.end();
  });
  if (reason) fail(`npm ${command} could not install the dependencies:\n${reason}`, { file: PACKAGE_JSON });
}

/** Gives the files that it added for the build alone, which the bundle must leave out. */
export async function installDependencies(root: string): Promise<string[]> {
  const path = join(root, PACKAGE_JSON);
  const committed = readFileSync(path);
  const packageJson = parsePackageJson(committed);
  for (const field of DEPENDENCY_FIELDS) for (const name of SDK_PACKAGES) delete packageJson[field]?.[name];
  if (!needsInstall(packageJson)) return [];

  writeFileSync(path, JSON.stringify(packageJson));
  await runNpm(join(root, WORK_DIR));
  writeFileSync(path, committed);
  // It records where the packages came from, which differs between machines.
  rmSync(join(root, WORK_DIR, "node_modules/.package-lock.json"), { force: true });

  // Lets the checker and the bundler find the packages from files outside `.work` too.
  if (lstatSync(join(root, "node_modules"), { throwIfNoEntry: false })) return [];
  symlinkSync(join(WORK_DIR, "node_modules"), join(root, "node_modules"));
  return ["node_modules"];
}
