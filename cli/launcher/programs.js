// The programs that Foldwork and its tests need, and where each is looked for.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { runSetUp } from "./children.js";
import { fetchIntoCache, findInCache, findOnPath, isExecutable } from "./conda.js";

const NODE_MAJOR_MIN = 24;
/** The first with `merge-tree --write-tree`. */
const GIT_MINOR_MIN = 38;
const DEBIAN_POSTGRES_DIR = "/usr/lib/postgresql";

/**
 * @typedef {object} Program
 * @property {string} name
 * @property {string} spec Its package on conda-forge.
 * @property {() => Promise<boolean>} [install] For a program that conda-forge lacks.
 * @property {() => string | undefined} findInstalled
 * @property {string} ifMissing
 * @property {number} [retryAfterMs] For a program that Foldwork can start without.
 */

/** @param {string} version Such as "v24.1.0". @returns {boolean} */
export function isNewEnough(version) {
  return Number.parseInt(version.slice(1), 10) >= NODE_MAJOR_MIN;
}

/** @type {Program} */
export const NODE = {
  name: "node",
  spec: `nodejs=${NODE_MAJOR_MIN}`,
  findInstalled: () =>
    findOnPath("node")
      .filter((file) => realpathSync(file) !== process.execPath)
      .find((file) => isNewEnough(spawnSync(file, ["--version"], { encoding: "utf8" }).stdout ?? "")),
  ifMissing: `Foldwork needs Node ${NODE_MAJOR_MIN} or later, and this is ${process.version}. Install it, or install micromamba so that Foldwork can fetch it from conda-forge.`,
};

/** @type {Program} */
export const BUBBLEWRAP = {
  name: "bwrap",
  spec: "bubblewrap",
  findInstalled: () => findOnPath("bwrap")[0],
  ifMissing: "Confining workflows needs bubblewrap. Install it with: sudo apt-get install bubblewrap",
  retryAfterMs: 60 * 60 * 1000,
};

/** @param {string} file @returns {boolean} */
function canMerge(file) {
  // A confined container sees nothing else of what is installed.
  if (process.platform === "linux" && !/^\/(usr|bin)\//.test(realpathSync(file))) return false;
  const [, major, minor] = /(\d+)\.(\d+)/.exec(spawnSync(file, ["--version"], { encoding: "utf8" }).stdout ?? "") ?? [];
  return Number(major) > 2 || (Number(major) === 2 && Number(minor) >= GIT_MINOR_MIN);
}

/** @type {Program} */
export const SANDBOX_GIT = {
  name: "git",
  spec: "git",
  findInstalled: () => findOnPath("git").find(canMerge),
  ifMissing: `Merging two changes to one file needs git 2.${GIT_MINOR_MIN} or later. Install it with: sudo apt-get install git`,
  retryAfterMs: BUBBLEWRAP.retryAfterMs,
};

/** @param {string} name @param {string} [spec] @param {string} [debianPackage] @returns {Program} */
function testProgram(name, spec = name, debianPackage = spec) {
  const ifMissing = `The tests need ${name}. Install it with: sudo apt-get install ${debianPackage}`;
  return { name, spec, findInstalled: () => findOnPath(name)[0], ifMissing };
}

export const GIT = testProgram("git");
export const SHELL_TOOLS = [testProgram("curl"), testProgram("openssl"), testProgram("ps", "procps-ng", "procps")];

/** @type {Program} */
export const POSTGRES = {
  name: "initdb",
  spec: "postgresql",
  findInstalled: () => {
    const versions = existsSync(DEBIAN_POSTGRES_DIR) ? readdirSync(DEBIAN_POSTGRES_DIR) : [];
    const debian = versions.map((version) => join(DEBIAN_POSTGRES_DIR, version, "bin/initdb"));
    return [...findOnPath("initdb"), ...debian.reverse()].find(isExecutable);
  },
  ifMissing: "The tests need a Postgres server. Install it with: sudo apt-get install postgresql",
};

/** Only root installs it, as in CI. Anyone else is told how. @returns {Promise<boolean>} */
async function installChromium() {
  const [apt] = findOnPath("apt-get");
  if (!apt || process.getuid?.() !== 0) return false;
  console.error("Installing Debian's chromium…");
  return (
    (await runSetUp(apt, ["update", "-qq"])) && runSetUp(apt, ["install", "-qq", "--no-install-recommends", "chromium"])
  );
}

/** @type {Program} */
export const CHROMIUM = {
  ...testProgram("chromium"),
  findInstalled: () => ["chromium", "chromium-browser", "google-chrome"].flatMap(findOnPath)[0],
  install: installChromium,
};

/** @param {Program} program @returns {string | undefined} */
export function find({ name, spec, findInstalled }) {
  return findInstalled() ?? findInCache(spec, name);
}

/**
 * Finds or fetches a program, and puts it on the PATH that children get.
 * @param {Program} program @returns {Promise<string | undefined>} Undefined, after saying what to install, if it cannot.
 */
export async function provide(program) {
  if (!find(program))
    await (program.install?.() ?? fetchIntoCache(program.spec, program.name, program.retryAfterMs ?? 0));
  const file = find(program);
  if (file) putOnPath(file, program.name);
  else console.error(program.ifMissing);
  return file;
}

/** @param {string} file @param {string} name @returns {void} */
export function putOnPath(file, name) {
  const [first] = findOnPath(name);
  if (first && realpathSync(first) === realpathSync(file)) return;
  // Last, unless it has to hide another: its folder also holds programs that the user did not ask for.
  const folders = first ? [dirname(file), process.env.PATH] : [process.env.PATH, dirname(file)];
  process.env.PATH = folders.filter(Boolean).join(delimiter);
}
