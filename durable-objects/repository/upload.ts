import { MIB } from "../../core/limits.ts";

/** R2 needs all parts but the last to be equal, and at least 5 MiB. */
const PART_BYTES = 8 * MIB;

/** An object for R2 whose length is not known ahead. It holds one part in memory. */
export class Upload {
  readonly #bucket: R2Bucket;
  readonly #key: string;
  readonly #parts: R2UploadedPart[] = [];
  #multipart: R2MultipartUpload | undefined;
  #held: Uint8Array[] = [];
  #heldBytes = 0;

  constructor(bucket: R2Bucket, key: string) {
    this.#bucket = bucket;
    this.#key = key;
  }

  async write(chunk: Uint8Array): Promise<void> {
    for (let rest = chunk; rest.length > 0; ) {
      if (this.#heldBytes === PART_BYTES) await this.#sendPart();
      const piece = rest.subarray(0, PART_BYTES - this.#heldBytes);
      this.#held.push(piece);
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
    this.#heldBytes = 0;
    return Buffer.concat(this.#held.splice(0));
  }

  async #sendPart(): Promise<void> {
    this.#multipart ??= await this.#bucket.createMultipartUpload(this.#key);
    this.#parts.push(await this.#multipart.uploadPart(this.#parts.length + 1, this.#takeHeld()));
  }
}
