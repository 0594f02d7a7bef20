// Installs a harness program once for the machine. A rename puts it in place, so it is there whole or not at all.
import { execFile } from "node:child_process";
import { existsSync, globSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { folderNameOf, PROGRAMS, type Program, type ProgramName } from "../../core/agents/programs.ts";
import { messageOf } from "../../core/errors.ts";
import { tether } from "../launcher/children.js";
import { cachePath } from "../launcher/conda.js";
import { withLock } from "../launcher/lock.js";

const INSTALL_TIMEOUT_MS = 15 * 60_000;

/** No package's script runs, since this is outside any sandbox. */
const NPM_CI = ["ci", "--ignore-scripts", "--include=optional", "--no-audit", "--no-fund", "--loglevel=error"];

export function machineProgramsFolder(): string {
  return cachePath("harnesses");
}

async function fetchInto(folder: string, name: ProgramName, signal?: AbortSignal): Promise<void> {
  const { lockfile, binaries, unpackVariable }: Program = PROGRAMS[name];
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder);
  await writeFile(join(folder, "package.json"), JSON.stringify(lockfile.packages[""]));
  await writeFile(join(folder, "package-lock.json"), JSON.stringify(lockfile));
  const run = (command: string, args: string[], env = process.env): Promise<unknown> => {
    const options = { cwd: folder, env, signal, timeout: INSTALL_TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    const running = promisify(execFile)(command, args, options);
    tether(running.child);
    return running;
  };
  await run("npm", [...NPM_CI, "--prefix", folder]);
  const found = binaries.map((glob) => globSync(`node_modules/${glob}`, { cwd: folder })[0]);
  if (found.includes(undefined)) {
    throw new Error(`npm could not get its binary for ${process.platform} on ${process.arch}.`);
  }
  if (!unpackVariable) return;
  const home = join(folder, "home");
  const env = { HOME: home, [unpackVariable]: join(folder, "unpacked") };
  await run(join(folder, String(found[0])), ["--no-auto-update", "--help"], env);
  await rm(home, { recursive: true, force: true });
  // The image's programs are installed by one user and run by another.
  await run("chmod", ["-R", "a+rX", folder]);
}

/** The first of npm's lines say what went wrong. */
function causeOf(error: unknown): string {
  const { stderr, killed } = error as { stderr?: string; killed?: boolean };
  if (killed) return `npm did not finish in ${INSTALL_TIMEOUT_MS / 60_000} minutes.`;
  return (stderr || messageOf(error)).replaceAll("npm error ", "").trim().split("\n").slice(0, 4).join(" ");
}

export async function installProgram(name: ProgramName, programsFolder: string, signal?: AbortSignal): Promise<void> {
  const { title } = PROGRAMS[name];
  const folder = join(programsFolder, folderNameOf(name));
  if (existsSync(folder)) return;
  // Out of the sight of sandboxes, which could otherwise hold the lock.
  const unfinished = join(`${programsFolder}.installing`, name);
  try {
    for (const parent of [programsFolder, `${programsFolder}.installing`]) await mkdir(parent, { recursive: true });
    await withLock(`${unfinished}.lock`, `another install of ${title}`, async () => {
      if (existsSync(folder)) return;
      console.error(`Installing ${title} into ${folder}…`);
      await fetchInto(unfinished, name, signal)
        .then(() => rename(unfinished, folder))
        .finally(() => rm(unfinished, { recursive: true, force: true }));
    });
  } catch (error) {
    throw new Error(
      `${title} could not be installed. Check that the server can reach its npm registry and has 1 GB free for ${programsFolder}, then try again. ${causeOf(error)}`,
    );
  }
}
