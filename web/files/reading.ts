import { MIB } from "../../core/limits.ts";
import type { OWN_DRAFT } from "../../core/operations/files.ts";
import type { Call } from "../../sdk/react/operations.ts";
import { editableTextOf } from "../editor/editable-text.ts";
import type { Version } from "./edit.ts";

export const DRAFT: typeof OWN_DRAFT = "@draft";

/** A larger file is not opened as text, nor a larger one than the second previewed. */
export const TEXT_MAX_BYTES = MIB;
export const PREVIEW_MAX_BYTES = 25 * MIB;

export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const joined = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);
export const isWithin = (path: string, folder: string): boolean => !folder || `${path}/`.startsWith(`${folder}/`);

/** The folders that lead to it, outermost first. */
export function foldersOf(path: string): string[] {
  const folder = folderOf(path);
  return folder ? [...foldersOf(folder), folder] : [];
}

export async function readBytes(call: Call, path: string, ref: string): Promise<Uint8Array<ArrayBuffer>> {
  return new Response(await call("files.read", { path, ref })).bytes();
}

export const textOfBytes = (bytes: Uint8Array): string | null => editableTextOf(bytes, TEXT_MAX_BYTES);

export async function readVersion(call: Call, path: string, known: Version): Promise<Version> {
  const { commitSha: head, item } = await call("history.find", { ref: DRAFT, path });
  if (head === known.head) return known;
  if (!head || item?.type !== "file" || Number(item.size) > TEXT_MAX_BYTES) return { head, text: null };
  return { head, text: textOfBytes(await readBytes(call, path, head)) };
}

export async function download(call: Call, path: string, ref: string): Promise<void> {
  const stream = await call("files.read", { path, ref });
  const blob = await new Response(stream, { headers: { "content-type": "application/octet-stream" } }).blob();
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: nameOf(path) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
