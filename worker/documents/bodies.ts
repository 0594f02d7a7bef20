// A version's bytes. Small ones go in its row. Large ones go to R2 first, a part at a time, under a name of their own:
// a crash then leaves an unused object, where the other order leaves a version that nobody can read.
import { createHash } from "node:crypto";
import { SEARCHED_MAX_BYTES } from "../../core/documents/terms.ts";
import { refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { formatBytes, INLINE_VALUE_MAX_BYTES } from "../../core/limits.ts";
import { DOCUMENT_MAX_BYTES } from "../../core/operations/documents.ts";
import { Upload } from "../../core/upload.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface Body {
  size: number;
  digest: string;
  /** As much as is searched. With no `objectName` it is the whole. */
  head: Buffer;
  objectName?: string;
}

export async function storeBody(project: ProjectHandle, chunks: Chunks): Promise<Body> {
  const objectName = newId("doc");
  const upload = new Upload(project.bucket(), project.key("documents", objectName));
  const hash = createHash("sha256");
  const start: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of chunks) {
      if (size < SEARCHED_MAX_BYTES) start.push(chunk.subarray(0, SEARCHED_MAX_BYTES - size));
      size += chunk.length;
      if (size > DOCUMENT_MAX_BYTES)
        refuse("too_large", `The document is larger than the limit of ${formatBytes(DOCUMENT_MAX_BYTES)}.`);
      hash.update(chunk);
      await upload.write(chunk);
    }
    if (size > INLINE_VALUE_MAX_BYTES) await upload.finish();
  } finally {
    await upload.abandon();
  }
  const head = Buffer.concat(start);
  return { size, digest: hash.digest("hex"), head, objectName: size > INLINE_VALUE_MAX_BYTES ? objectName : undefined };
}
