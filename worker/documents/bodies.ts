// A version's bytes. Small ones go in its row. Large ones go to R2 first, a part at a time, under a name of their own:
// a crash then leaves an unused object, where the other order leaves a version that nobody can read.
import { createHash } from "node:crypto";
import { SEARCHED_MAX_BYTES } from "../../core/documents/terms.ts";
import { refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { formatBytes, INLINE_VALUE_MAX_BYTES, MIB } from "../../core/limits.ts";
import { DOCUMENT_MAX_BYTES } from "../../core/operations/documents.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

/** The least that R2 takes for a part. */
const PART_BYTES = 5 * MIB;

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface Body {
  size: number;
  digest: string;
  /** As much as is searched. With no `objectName` it is the whole. */
  head: Buffer;
  objectName?: string;
}

/** All but the last have exactly PART_BYTES. Each overwrites the one before, so an upload holds one part's memory. */
async function* partsOf(chunks: Chunks): AsyncGenerator<Buffer> {
  let part = Buffer.alloc(0);
  let [heldBytes, size] = [0, 0];
  for await (let rest of chunks) {
    size += rest.length;
    if (size > DOCUMENT_MAX_BYTES)
      refuse("too_large", `The document is larger than the limit of ${formatBytes(DOCUMENT_MAX_BYTES)}.`);
    if (part.length < Math.min(size, PART_BYTES)) part = Buffer.concat([part], size > MIB ? PART_BYTES : 2 * size);
    while (heldBytes + rest.length > PART_BYTES) {
      part.set(rest.subarray(0, PART_BYTES - heldBytes), heldBytes);
      rest = rest.subarray(PART_BYTES - heldBytes);
      heldBytes = 0;
      yield part;
    }
    part.set(rest, heldBytes);
    heldBytes += rest.length;
  }
  yield part.subarray(0, heldBytes);
}

export async function storeBody(project: ProjectHandle, chunks: Chunks): Promise<Body> {
  const objectName = newId("doc");
  const [bucket, key] = [project.bucket(), project.key("documents", objectName)];
  const hash = createHash("sha256");
  const uploaded: R2UploadedPart[] = [];
  let upload: R2MultipartUpload | undefined;
  let head = Buffer.alloc(0);
  let size = 0;
  try {
    for await (const part of partsOf(chunks)) {
      if (size === 0) head = Buffer.from(part.subarray(0, SEARCHED_MAX_BYTES));
      size += part.length;
      hash.update(part);
      if (size >= PART_BYTES) {
        upload ??= await bucket.createMultipartUpload(key);
        uploaded.push(await upload.uploadPart(uploaded.length + 1, part));
      } else if (size > INLINE_VALUE_MAX_BYTES) await bucket.put(key, part);
    }
    await upload?.complete(uploaded);
  } catch (error) {
    // If this fails too, R2 drops the parts after a week.
    await upload?.abort().catch(() => {});
    throw error;
  }
  return { size, digest: hash.digest("hex"), head, objectName: size > INLINE_VALUE_MAX_BYTES ? objectName : undefined };
}
