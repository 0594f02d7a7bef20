import { MIB } from "./limits.ts";

/** R2 needs all parts but the last to be equal, and at least 5 MiB. */
const PART_BYTES = 5 * MIB;

/** An object for R2 whose length is not known ahead. It holds one part in memory. */
export class Upload {
  readonly #bucket: R2Bucket;
  readonly #key: string;
  readonly #parts: R2UploadedPart[] = [];
  #multipart: R2MultipartUpload | undefined;
  /** Each part overwrites the one before. */
  #part = Buffer.alloc(0);
  #heldBytes = 0;

  constructor(bucket: R2Bucket, key: string) {
    this.#bucket = bucket;
    this.#key = key;
  }

  async write(chunk: Uint8Array): Promise<void> {
    for (let rest = chunk; rest.length > 0; ) {
      if (this.#heldBytes === PART_BYTES) await this.#sendPart();
      const piece = rest.subarray(0, PART_BYTES - this.#heldBytes);
      const needed = this.#heldBytes + piece.length;
      if (needed > this.#part.length) this.#part = Buffer.concat([this.#part], needed > MIB ? PART_BYTES : 2 * needed);
      this.#part.set(piece, this.#heldBytes);
      this.#heldBytes += piece.length;
      rest = rest.subarray(piece.length);
    }
  }

  /** Gives its bytes, if they were few enough to be held. */
  async finish(): Promise<Buffer | undefined> {
    const multipart = this.#multipart;
    if (!multipart) {
      const whole = this.#takeHeld();
      await this.#bucket.put(this.#key, whole);
      return whole;
    }
    await this.#sendPart();
    await multipart.complete(this.#parts);
    this.#multipart = undefined;
    return undefined;
  }

  /** Does nothing once it has finished. R2 itself drops what this fails to, after a week. */
  async abandon(): Promise<void> {
    await this.#multipart?.abort().catch(() => {});
  }

  #takeHeld(): Buffer {
    const held = this.#part.subarray(0, this.#heldBytes);
    this.#heldBytes = 0;
    return held;
  }

  async #sendPart(): Promise<void> {
    this.#multipart ??= await this.#bucket.createMultipartUpload(this.#key);
    this.#parts.push(await this.#multipart.uploadPart(this.#parts.length + 1, this.#takeHeld()));
  }
}
