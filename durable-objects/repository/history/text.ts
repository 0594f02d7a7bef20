import { isUtf8 } from "node:buffer";
import { MIB } from "../../../core/limits.ts";
import { SUBMODULE_MODE } from "../format/tree.ts";
import type { ObjectStore, Reading } from "../object-store.ts";

/** A larger file is neither compared nor searched. */
const TEXT_MAX_BYTES = MIB;

export interface Text {
  /** Empty where it is omitted. */
  text: string;
  omitted?: "binary" | "too_large";
  /** Also of a file that proved to be no text. */
  readBytes: number;
}

export const NO_TEXT: Text = { text: "", readBytes: 0 };

export async function textOf(
  objects: ObjectStore,
  { sha, mode }: { sha: string; mode: string },
  reading: Reading,
): Promise<Text> {
  const about = mode === SUBMODULE_MODE ? undefined : objects.about(sha);
  if (about?.type !== "blob") return { ...NO_TEXT, omitted: "binary" };
  if (about.size > TEXT_MAX_BYTES) return { ...NO_TEXT, omitted: "too_large" };
  const content = await objects.content(sha, reading);
  const readBytes = content.length;
  return isUtf8(content) && !content.includes(0)
    ? { text: content.toString(), readBytes }
    : { text: "", omitted: "binary", readBytes };
}
