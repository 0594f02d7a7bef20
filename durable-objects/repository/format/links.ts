// What an object points to. A pushed one is refused where `git fsck --strict` would call it broken or unsafe.
// A foreign history cannot be mended, so there it may have the quirks of old tools, which git reads without harm.
import { refuse } from "../../../core/errors.ts";
import type { ObjectType } from "../../../core/git-objects.ts";
import { quote, standsFor } from "../names.ts";
import { idBefore } from "./commit.ts";
import { TYPES } from "./pack.ts";
import {
  DIRECTORY_MODE,
  EXECUTABLE_MODE,
  FILE_MODE,
  fromByteString,
  isDirectory,
  parseTree,
  SUBMODULE_MODE,
  SYMLINK_MODE,
  sortKey,
  type TreeEntry,
} from "./tree.ts";

export interface Link {
  id: string;
  type: ObjectType;
}

const MODES = new Set([DIRECTORY_MODE, FILE_MODE, EXECUTABLE_MODE, SYMLINK_MODE, SUBMODULE_MODE]);
const NULL_RAW_ID = "\0".repeat(20);
const IDENTITY = String.raw`[^<>\n\0]* <[^<>\n\0]*> (?:0|[1-9]\d{0,17}) [+-]\d{4}\n`;
const COMMIT_HEADER = new RegExp(
  String.raw`^tree [0-9a-f]{40}\n(?:parent [0-9a-f]{40}\n)*author ${IDENTITY}committer ${IDENTITY}`,
);
const TAG_HEADER = new RegExp(
  String.raw`^object [0-9a-f]{40}\ntype (commit|tree|blob|tag)\ntag [^\n\0]+\n(?:tagger ${IDENTITY}|(?!tagger ))`,
);
const FOREIGN_COMMIT_HEADER = /^tree [0-9a-f]{40}\n(?:parent [0-9a-f]{40}\n)*author [^\n]*\n/;
const FOREIGN_TAG_HEADER = /^object [0-9a-f]{40}\ntype (commit|tree|blob|tag)\ntag [^\n\0]*\n/;

function refuseObject(type: ObjectType, id: string, fault: string): never {
  refuse("invalid_request", `The ${type} ${id} ${fault}.`);
}

export function checkCommit(id: string, content: Buffer, isForeign = false): void {
  const text = content.toString("latin1");
  const checked = isForeign ? (text.split("\n\n", 1)[0] as string) : text;
  if (checked.includes("\0") || !(isForeign ? FOREIGN_COMMIT_HEADER : COMMIT_HEADER).test(text))
    refuseObject(
      "commit",
      id,
      "is malformed: it needs a tree, an author and a committer, each with an email and a time, and no NUL",
    );
}

/** One that is stored may be foreign. */
export function targetOfTag(id: string, content: Buffer, isForeign = true): Link {
  const [, type] = (isForeign ? FOREIGN_TAG_HEADER : TAG_HEADER).exec(content.toString("latin1")) ?? [];
  return type
    ? { id: idBefore(content, content.indexOf("\n") + 1), type: TYPES.find((known) => known === type) as ObjectType }
    : refuseObject("tag", id, "is malformed");
}

function faultOfEntry(entry: TreeEntry, isForeign: boolean): string | undefined {
  const { mode, oddMode, rawId } = entry;
  const name = fromByteString(entry.name);
  if (!MODES.has(mode) || (oddMode && !isForeign)) return `has the mode ${quote(oddMode ?? mode)}`;
  if (rawId.length < NULL_RAW_ID.length || rawId === NULL_RAW_ID) return "has no id";
  if (name === "" || name === "." || name === ".." || name.includes("/")) return "is no name for a file";
  if (standsFor(name, ".git")) return 'would be taken for ".git" by a checkout';
  if ((isDirectory(entry) || mode === SUBMODULE_MODE) && standsFor(name, ".gitattributes")) return "must be a file";
  const isPlainFile = mode === FILE_MODE || mode === EXECUTABLE_MODE;
  return !isPlainFile && standsFor(name, ".gitmodules") ? "must be a plain file" : undefined;
}

/** Gives the entries that `base` lacks. It is a tree that has been checked, so what the two share needs no more. */
export function checkTree(id: string, content: Buffer, base: Buffer | undefined, isForeign = false): TreeEntry[] {
  const entries = parseTree(content);
  const known = base ? parseTree(base) : [];
  const fresh: TreeEntry[] = [];
  const names = new Set<string>();
  let previous = "";
  let at = 0;
  for (const entry of entries) {
    const key = sortKey(entry);
    while (at < known.length && sortKey(known[at] as TreeEntry) < key) at++;
    const twin = known[at];
    const isKnown =
      twin?.rawId === entry.rawId && twin.name === entry.name && twin.mode === entry.mode && !entry.oddMode;
    const fault =
      (isKnown ? undefined : faultOfEntry(entry, isForeign)) ??
      (key === previous || (isDirectory(entry) && names.has(entry.name)) ? "is there twice" : undefined) ??
      (key < previous ? "is out of order" : undefined);
    if (fault) refuseObject("tree", id, `has an entry ${quote(fromByteString(entry.name))} that ${fault}`);
    if (!isKnown) fresh.push(entry);
    names.add(entry.name);
    previous = key;
  }
  return fresh;
}
