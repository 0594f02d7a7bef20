import type { Readable } from "node:stream";
import { extract } from "tar";

/** Unpacks a tar, gzipped or not. An entry that is damaged, or that points outside the folder, fails it. */
export async function unpack(archive: Readable, folder: string): Promise<void> {
  await extract({ input: archive, cwd: folder, strict: true, preserveOwner: false, noMtime: true });
}
