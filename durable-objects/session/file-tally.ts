import { refuse } from "../../core/errors.ts";
import { formatBytes, MIB } from "../../core/limits.ts";

/** A file past either is refused. */
const FILES_MAX_COUNT = 50_000;
const FILES_MAX_BYTES = 10 * 1024 * MIB;

const KEY = "files";

/** Before the file is stored, so a failed upload counts too. */
export function countFile(kv: SyncKvStorage, size: number): void {
  const { count, bytes } = kv.get<{ count: number; bytes: number }>(KEY) ?? { count: 0, bytes: 0 };
  if (count >= FILES_MAX_COUNT || bytes + size > FILES_MAX_BYTES)
    refuse(
      "too_large",
      `A session stores at most ${FILES_MAX_COUNT} files and ${formatBytes(FILES_MAX_BYTES)}. Fork it to go on.`,
    );
  kv.put(KEY, { count: count + 1, bytes: bytes + size });
}
