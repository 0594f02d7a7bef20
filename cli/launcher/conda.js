// A program that the machine lacks comes from conda-forge, through micromamba, into the user's cache folder.
import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { runSetUp } from "./children.js";

/** @param {string} name @returns {string[]} Every match, in the PATH's order. */
export function findOnPath(name) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).filter(isExecutable);
}

/** @param {string} file @returns {boolean} */
export function isExecutable(file) {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** @param {string} name @returns {string} */
export function cachePath(name) {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "foldwork", name);
}

/** @param {string} spec A package, such as "nodejs=24". @returns {string} */
function prefixOf(spec) {
  return cachePath(spec.replace("=", "-"));
}

/** @param {string} spec @param {string} name @returns {string | undefined} */
export function findInCache(spec, name) {
  return [join(prefixOf(spec), "bin", name)].find(isExecutable);
}

/** @param {string} target @param {string} path @returns {boolean} False if another process was first. */
function link(target, path) {
  // The environment behind an old link may have been deleted.
  if (lstatSync(path, { throwIfNoEntry: false }) && !existsSync(path)) unlinkSync(path);
  try {
    symlinkSync(target, path);
    return true;
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "EEXIST") return false;
    throw error;
  }
}

/**
 * @param {string} spec @param {string} name
 * @param {number} retryAfterMs How long a failure is remembered, so that a machine with no network does not wait each time.
 * @returns {Promise<string | undefined>} Undefined if it cannot be had.
 */
export async function fetchIntoCache(spec, name, retryAfterMs) {
  const [micromamba] = findOnPath("micromamba");
  const prefix = prefixOf(spec);
  const failure = `${prefix}.failed`;
  const failedAtMs = statSync(failure, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (!micromamba || (retryAfterMs > 0 && Date.now() < failedAtMs + retryAfterMs)) return undefined;
  console.error(`Fetching ${spec} from conda-forge into ${prefix}…`);
  // An environment cannot be moved, so each attempt has its own, and a link names the first that is complete.
  mkdirSync(join(prefix, ".."), { recursive: true });
  const attempt = mkdtempSync(`${prefix}.`);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  const create = ["create", "--yes", "--quiet", "--prefix", join(attempt, "env"), ...channel, spec];
  const isCreated = await runSetUp(micromamba, create);
  if (!isCreated) writeFileSync(failure, "");
  if (!isCreated || !link(join(basename(attempt), "env"), prefix)) rmSync(attempt, { recursive: true, force: true });
  return findInCache(spec, name);
}
