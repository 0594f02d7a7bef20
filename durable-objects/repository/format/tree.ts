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
  /** As an old git wrote it, such as `040000` or `100664`. `mode` is then what git reads that as. */
  oddMode?: string;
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

/** One that git would not read as any kind stays as it is. */
function plainModeOf(written: string): string {
  const bits = /^[0-7]{5,7}$/.test(written) ? Number.parseInt(written, 8) : 0;
  const kind = (bits & ~0o7777).toString(8);
  if (kind === "100000") return bits & 0o100 ? EXECUTABLE_MODE : FILE_MODE;
  return [DIRECTORY_MODE, SYMLINK_MODE, SUBMODULE_MODE].includes(kind) ? kind : written;
}

export function parseTree(content: Buffer): TreeEntry[] {
  const bytes = content.toString("latin1");
  const entries: TreeEntry[] = [];
  for (let start = 0; start < bytes.length; ) {
    const space = bytes.indexOf(" ", start);
    const nul = bytes.indexOf("\0", space);
    const end = nul + 1 + RAW_ID_BYTES;
    if (space < 0 || nul < 0 || end > bytes.length)
      refuse("invalid_request", "A tree is cut off in the middle of an entry.");
    const written = bytes.slice(start, space);
    const mode = written === FILE_MODE || written === DIRECTORY_MODE ? written : plainModeOf(written);
    const entry = { mode, name: bytes.slice(space + 1, nul), rawId: bytes.slice(nul + 1, end) };
    entries.push(mode === written ? entry : { ...entry, oddMode: written });
    start = end;
  }
  return entries;
}

export function encodeTree(entries: TreeEntry[]): Buffer {
  const sorted = entries.toSorted((left, right) => (sortKey(left) < sortKey(right) ? -1 : 1));
  return Buffer.from(sorted.map(({ mode, name, rawId }) => `${mode} ${name}\0${rawId}`).join(""), "latin1");
}
