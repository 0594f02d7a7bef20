// A program that the machine lacks comes from conda-forge, through micromamba, into the user's cache folder.
import { accessSync, constants, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join } from "node:path";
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

/** @param {string} spec A package, such as "nodejs=24". @returns {string} */
function prefixOf(spec) {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "foldwork", spec.replace("=", "-"));
}

/** @param {string} spec @param {string} name @returns {string | undefined} */
export function findInCache(spec, name) {
  return [join(prefixOf(spec), "bin", name)].find(isExecutable);
}

/** @param {string} target @param {string} path @returns {boolean} False if another process was first. */
function link(target, path) {
  try {
    symlinkSync(target, path);
    return true;
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "EEXIST") return false;
    throw error;
  }
}

/** @param {string} spec @param {string} name @returns {Promise<string | undefined>} Undefined if it cannot be had. */
export async function fetchIntoCache(spec, name) {
  const [micromamba] = findOnPath("micromamba");
  if (!micromamba) return undefined;
  const prefix = prefixOf(spec);
  console.error(`Fetching ${spec} from conda-forge into ${prefix}…`);
  // An environment cannot be moved, so each attempt has its own, and a link names the first that is complete.
  mkdirSync(join(prefix, ".."), { recursive: true });
  const attempt = mkdtempSync(`${prefix}.`);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  const create = ["create", "--yes", "--quiet", "--prefix", join(attempt, "env"), ...channel, spec];
  if (!(await runSetUp(micromamba, create)) || !link(join(basename(attempt), "env"), prefix)) {
    rmSync(attempt, { recursive: true, force: true });
  }
  return findInCache(spec, name);
}
