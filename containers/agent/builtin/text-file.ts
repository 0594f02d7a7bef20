// A model sees every file as plain text with \n. What it does not change keeps its bytes, and what it adds takes on
// the file's encoding and line endings.
import { isUtf8 } from "node:buffer";
import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { formatBytes, MIB } from "../../../core/limits.ts";

const FILE_MAX_BYTES = 32 * MIB;
const MARK = "\ufeff";

export interface TextFile {
  /** With its own line endings, and without a byte-order mark. */
  text: string;
  encoding: "utf8" | "latin1" | "utf16le";
  hasMark: boolean;
}

export const NEW_FILE: TextFile = { text: "", encoding: "utf8", hasMark: false };

export async function readTextFile(path: string): Promise<TextFile> {
  const stats = await stat(path);
  // Reading a pipe or a device might never end.
  if (!stats.isFile()) throw new Error(`${path} is not a file.`);
  if (stats.size > FILE_MAX_BYTES) throw new Error(`${path} is over ${formatBytes(FILE_MAX_BYTES)}. Use the shell.`);
  const bytes = await readFile(path);
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe && bytes.length % 2 === 0;
  if (!isUtf16 && bytes.includes(0)) throw new Error(`${path} is not text. Use the shell.`);
  // Latin-1 gives back any bytes as they were, so it is safe for other one-byte encodings too.
  const encoding = isUtf16 ? "utf16le" : isUtf8(bytes) ? "utf8" : "latin1";
  const text = bytes.toString(encoding);
  const hasMark = text.startsWith(MARK);
  return { text: hasMark ? text.slice(1) : text, encoding, hasMark };
}

export async function writeTextFile(path: string, { text, encoding, hasMark }: TextFile): Promise<void> {
  const [foreign] = (encoding === "latin1" && /[\u0100-\u{10ffff}]/u.exec(text)) || [];
  if (foreign) throw new Error(`${path} is not UTF-8, and cannot hold "${foreign}". Nothing was changed.`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, hasMark && !text.startsWith(MARK) ? MARK + text : text, encoding);
}

/** Gives `text` the line ending that most of `model`'s lines have. */
export function withEndingsOf(model: string, text: string): string {
  const isCrlf = model.split("\r\n").length - 1 > (model.split("\n").length - 1) / 2;
  return isCrlf ? text.replace(/\r?\n/g, "\r\n") : text;
}

export function replaceIn(text: string, old: string, replacement: string, isAll: boolean): string {
  const lines = old.split(/\r?\n/).map((line) => line.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(lines.join("\\r?\\n"), "g");
  const count = text.match(pattern)?.length ?? 0;
  if (count === 0) throw new Error("oldText is not in the file. Read the file, and copy the text exactly.");
  if (count > 1 && !isAll)
    throw new Error(`oldText is in the file ${count} times. Give more of it, or set replaceAll.`);
  const usual = withEndingsOf(text, replacement);
  return text.replace(pattern, (found) => (found.includes("\n") ? withEndingsOf(found, replacement) : usual));
}
