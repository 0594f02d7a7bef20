// Git's names are bytes. Here they are byte strings, one character a byte, which compare in git's order and come back
// unchanged whatever their encoding. Ids stay raw too, so an entry that nobody looks at costs no conversion.
import { refuse } from "../../../core/errors.ts";

export const DIRECTORY_MODE = "40000";
export const FILE_MODE = "100644";
export const EXECUTABLE_MODE = "100755";
export const SYMLINK_MODE = "120000";
export const SUBMODULE_MODE = "160000";

const RAW_ID_BYTES = 20;

export interface TreeEntry {
  mode: string;
  name: string;
  rawId: string;
}

export const toByteString = (text: string): string => Buffer.from(text).toString("latin1");
export const fromByteString = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

export function treeEntry(mode: string, name: string, id: string): TreeEntry {
  return { mode, name, rawId: Buffer.from(id, "hex").toString("latin1") };
}

export const idOf = ({ rawId }: TreeEntry): string => Buffer.from(rawId, "latin1").toString("hex");

export const isDirectory = ({ mode }: TreeEntry): boolean => mode === DIRECTORY_MODE;

/** A directory sorts as `name/`, which makes a walk give whole paths in byte order. */
export const sortKey = (entry: TreeEntry): string => (isDirectory(entry) ? `${entry.name}/` : entry.name);

export function parseTree(content: Buffer): TreeEntry[] {
  const bytes = content.toString("latin1");
  const entries: TreeEntry[] = [];
  for (let start = 0; start < bytes.length; ) {
    const space = bytes.indexOf(" ", start);
    const nul = bytes.indexOf("\0", space);
    const end = nul + 1 + RAW_ID_BYTES;
    if (space < 0 || nul < 0 || end > bytes.length)
      refuse("invalid_request", "A tree is cut off in the middle of an entry.");
    entries.push({
      mode: bytes.slice(start, space),
      name: bytes.slice(space + 1, nul),
      rawId: bytes.slice(nul + 1, end),
    });
    start = end;
  }
  return entries;
}

export function encodeTree(entries: TreeEntry[]): Buffer {
  const sorted = entries.toSorted((left, right) => (sortKey(left) < sortKey(right) ? -1 : 1));
  return Buffer.from(sorted.map(({ mode, name, rawId }) => `${mode} ${name}\0${rawId}`).join(""), "latin1");
}
