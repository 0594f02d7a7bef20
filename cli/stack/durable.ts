import { open, readdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

const FLUSHES_AT_ONCE = 64;

/** What a file or folder is called until it is complete. */
export const DRAFT_SUFFIX = ".draft";

export async function flush(path: string): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}

async function adoptDraft(path: string): Promise<void> {
  await rename(path + DRAFT_SUFFIX, path);
  await flush(dirname(path));
}

/** After a crash or a power cut, the file is the old one or the new one. Only its owner can read it. */
export async function writeDurably(path: string, contents: string): Promise<void> {
  await writeFile(path + DRAFT_SUFFIX, contents, { mode: 0o600, flush: true });
  await adoptDraft(path);
}

/** Gives a folder's draft its real name, once all of it is on disk. */
export async function adoptDraftFolder(path: string): Promise<void> {
  const draft = path + DRAFT_SUFFIX;
  const entries = ["", ...(await readdir(draft, { recursive: true }))];
  while (entries.length > 0) {
    await Promise.all(entries.splice(-FLUSHES_AT_ONCE).map((entry) => flush(join(draft, entry))));
  }
  await adoptDraft(path);
}
