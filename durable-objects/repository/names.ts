// A name is refused here if `git fsck --strict`, a clone or a checkout would reject it. History cannot be mended later.
import { refuse } from "../../core/errors.ts";
import { isObjectId } from "../../core/git-objects.ts";
import { DEFAULT_BRANCH, OWN_DRAFT } from "../../core/operations/files.ts";
import { BRANCH_MAX_BYTES, NAME_MAX_BYTES, PATH_MAX_BYTES, PATH_MAX_DEPTH } from "./limits.ts";

const QUOTED_MAX_CHARACTERS = 200;

export function quote(name: string): string {
  return JSON.stringify(name.length > QUOTED_MAX_CHARACTERS ? `${name.slice(0, QUOTED_MAX_CHARACTERS)}…` : name);
}

/** Each with the short names that NTFS may give it. */
const GIT_NAMES = {
  ".git": /^(\.git|git~1)$/i,
  ".gitmodules": /^(\.gitmodules|gitmod~[1-4]|(?=.{8}$)(gi7eba|gi7eb|gi7e|gi7|gi|g)?~[1-9]\d*)$/i,
  ".gitattributes": /^(\.gitattributes|gitatt~[1-4]|(?=.{8}$)(gi7d29|gi7d2|gi7d|gi7|gi|g)?~[1-9]\d*)$/i,
};

const IGNORED_BY_HFS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
/** NTFS ignores trailing dots and spaces and all from a colon on. Git's check for HFS+ also stops at U+FFFE and U+FFFF. */
const STEM = /^\.?[^. :\ufffe\uffff]+(?=[. ]*($|[:\ufffe\uffff]))/;

/** Whether macOS or Windows would take `name` for one of git's own files. */
export function standsFor(name: string, gitName: keyof typeof GIT_NAMES): boolean {
  if (!/[g~]/i.test(name)) return false;
  const parts = name.replace(IGNORED_BY_HFS, "").split("\\");
  return parts.some((part) => GIT_NAMES[gitName].test(STEM.exec(part)?.[0] ?? ""));
}

function faultOfName(name: string, isDirectory: boolean): string | undefined {
  if (name === "") return 'has an empty part. Remove any "/" that is leading, trailing or doubled';
  if (name === "." || name.split("\\").includes("..")) {
    return 'has a "." or ".." part. Give the path from the root of the repository';
  }
  if (Buffer.byteLength(name) > NAME_MAX_BYTES) return `has a part of more than ${NAME_MAX_BYTES} bytes. Shorten it`;
  if (standsFor(name, ".git")) return 'has a part that a checkout would take for ".git". Rename it';
  if (isDirectory && (standsFor(name, ".gitmodules") || standsFor(name, ".gitattributes"))) {
    return `has a directory ${quote(name)}, which git needs to be a file. Rename it`;
  }
  return undefined;
}

function faultOfPath(path: string): string | undefined {
  if (Buffer.byteLength(path) > PATH_MAX_BYTES) return `is longer than ${PATH_MAX_BYTES} bytes. Shorten it`;
  if (path.includes("\0")) return "holds a NUL character. Remove it";
  if (!path.isWellFormed()) return "holds half a surrogate pair, which UTF-8 cannot store. Remove it";
  const names = path.split("/");
  if (names.length > PATH_MAX_DEPTH) return `is more than ${PATH_MAX_DEPTH} levels deep. Move the file up`;
  return names.map((name, index) => faultOfName(name, index < names.length - 1)).find(Boolean);
}

export function checkPath(path: string): void {
  const fault = faultOfPath(path);
  if (fault) refuse("invalid_request", `The path ${quote(path)} ${fault}.`);
}

function faultOfRef(name: string): string | undefined {
  if (Buffer.byteLength(name) > BRANCH_MAX_BYTES) return `it is longer than ${BRANCH_MAX_BYTES} bytes`;
  if (!name.isWellFormed()) return "it holds half a surrogate pair";
  const [forbidden] = /[^!-~\x80-\uffff]|[~^:?*[\\]|\.\.|@\{/.exec(name) ?? [];
  if (forbidden) return `git does not allow ${quote(forbidden)} in one`;
  if (name.split("/").some((part) => /^$|^\.|\.lock$/.test(part))) {
    return 'no part between slashes may be empty, start with "." or end in ".lock"';
  }
  return /^-|\.$/.test(name) ? 'it may not start with "-" or end in "."' : undefined;
}

function faultOfBranch(branch: string): string | undefined {
  if (/^(@$|HEAD($|\/)|refs\/)/.test(branch) || isObjectId(branch)) return "git would read it as something else";
  if (branch === OWN_DRAFT) return "it stands for your draft";
  if (branch.startsWith(`${DEFAULT_BRANCH}/`)) return `git cannot keep it beside ${quote(DEFAULT_BRANCH)}`;
  return undefined;
}

export function checkBranch(branch: string): void {
  const fault = faultOfRef(branch) ?? faultOfBranch(branch);
  if (fault) refuse("invalid_request", `${quote(branch)} cannot name a branch: ${fault}. Choose another name.`);
}

/** `ref` is in full. */
export function checkRefName(ref: string): void {
  const [, kind, name] = /^refs\/(heads|tags|notes)\/(.*)$/s.exec(ref) ?? [];
  if (name === undefined) refuse("invalid_request", "Only branches, tags and notes can be pushed.");
  if (kind === "heads") checkBranch(name);
  const fault = faultOfRef(name);
  if (fault) refuse("invalid_request", `${quote(ref)} cannot name a ref: ${fault}. Choose another name.`);
}
