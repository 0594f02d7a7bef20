import { isUtf8 } from "node:buffer";
import { MIB } from "../../../core/limits.ts";
import { SUBMODULE_MODE } from "../format/tree.ts";
import type { ObjectStore, Reading } from "../object-store.ts";

/** A larger file is neither compared nor searched. */
const TEXT_MAX_BYTES = MIB;

export async function textOf(
  objects: ObjectStore,
  { sha, mode }: { sha: string; mode: string },
  reading: Reading,
): Promise<string | { omitted: "binary" | "too_large" }> {
  const about = mode === SUBMODULE_MODE ? undefined : objects.about(sha);
  if (about?.type !== "blob") return { omitted: "binary" };
  if (about.size > TEXT_MAX_BYTES) return { omitted: "too_large" };
  const content = await objects.content(sha, reading);
  return isUtf8(content) && !content.includes(0) ? content.toString() : { omitted: "binary" };
}
