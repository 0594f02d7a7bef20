// Reads a pack from a stream, an entry at a time. It may come from anyone: a size is checked before it is allocated.
import { createHash } from "node:crypto";
import { createInflate, inflateSync } from "node:zlib";
import { messageOf, refuse } from "../../../core/errors.ts";
import type { ObjectType } from "../../../core/git-objects.ts";
import { formatBytes, KIB } from "../../../core/limits.ts";
import { OBJECT_MAX_BYTES, PACK_MAX_OBJECTS, WHOLE_OBJECT_MAX_BYTES } from "../limits.ts";
import { ByteReader } from "./byte-reader.ts";
import { refuseLargeDelta } from "./delta.ts";
import { CHECKSUM_BYTES, HEADER_BYTES, OFFSET_DELTA, REF_DELTA, SIGNATURE, TYPES } from "./pack.ts";

/** A type and a size, and a base's id or offset. */
const ENTRY_HEADER_MAX_BYTES = 32;
const STREAMED_PIECE_BYTES = 64 * KIB;

interface Placed {
  /** Where its header starts, by which a delta names it. */
  start: number;
  /** Where its zlib stream starts, and how long that is. */
  offset: number;
  length: number;
  /** Of what that inflates to. */
  size: number;
}

export type RawEntry = Placed &
  (
    | { kind: "whole"; type: ObjectType; data: Buffer; compressed: Buffer }
    | { kind: "delta"; base: string | number; data: Buffer; compressed: Buffer }
    /** A file that is too large to hold. */
    | { kind: "streamed"; id: string }
  );

function refusePack(fault: string): never {
  refuse("invalid_request", `The pack ${fault}.`);
}

function refuseStream(error: unknown, start: number): never {
  const message = messageOf(error);
  if (/unexpected end/.test(message)) refusePack("is cut off");
  const isLarger = error instanceof RangeError || /larger|memory limit/i.test(message);
  refusePack(
    `has an object at byte ${start} that ${isLarger ? "inflates past its declared size" : `is damaged (${message})`}`,
  );
}

function parseHeader(
  bytes: Buffer,
  start: number,
): { code: number; size: number; base?: string | number; length: number } {
  let at = 0;
  let last = 0;
  const byte = (): number => {
    last = bytes[at++] ?? refusePack("is cut off");
    if (at > ENTRY_HEADER_MAX_BYTES) refusePack(`has a header without end at byte ${start}`);
    return last;
  };
  const code = (byte() >> 4) & 0x07;
  let size = last & 0x0f;
  for (let scale = 0x10; last & 0x80; scale *= 0x80) size += (byte() & 0x7f) * scale;
  if (code === REF_DELTA) return { code, size, base: bytes.toString("hex", at, at + 20), length: at + 20 };
  if (code !== OFFSET_DELTA) return { code, size, length: at };
  let distance = byte() & 0x7f;
  while (last & 0x80) distance = (distance + 1) * 0x80 + (byte() & 0x7f);
  return { code, size, base: start - distance, length: at };
}

/** What `inflateSync` gives for `info: true`, which its types leave out. */
interface Inflated {
  buffer: Buffer;
  engine: { bytesWritten: number };
}

export class PackReader {
  readonly #reader: ByteReader;
  readonly #checksum = createHash("sha1");

  constructor(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>) {
    this.#reader = new ByteReader(chunks);
  }

  /** It ends only once the checksum has matched. */
  async *entries(): AsyncGenerator<RawEntry> {
    const header = await this.#reader.peek(HEADER_BYTES);
    if (header.length < HEADER_BYTES) refusePack("is cut off");
    if (!SIGNATURE.equals(header.subarray(0, SIGNATURE.length))) refusePack("is not a git pack of version 2");
    const count = header.readUInt32BE(SIGNATURE.length);
    if (count > PACK_MAX_OBJECTS)
      refuse(
        "too_large",
        `The pack has ${count} objects, and the limit is ${PACK_MAX_OBJECTS}. Push an earlier commit first.`,
      );
    this.#take(header, HEADER_BYTES);
    for (let index = 0; index < count; index++) yield await this.#entry();
    const trailer = await this.#reader.peek(CHECKSUM_BYTES + 1);
    if (trailer.length < CHECKSUM_BYTES) refusePack("is cut off");
    if (!this.#checksum.digest().equals(trailer.subarray(0, CHECKSUM_BYTES))) refusePack("does not match its checksum");
    if (trailer.length > CHECKSUM_BYTES) refusePack("goes on after its checksum");
  }

  #take(bytes: Buffer, length: number): void {
    if (length > bytes.length) refusePack("is cut off");
    this.#checksum.update(bytes.subarray(0, length));
    this.#reader.skip(length);
  }

  async #entry(): Promise<RawEntry> {
    const start = this.#reader.position;
    const head = await this.#reader.peek(ENTRY_HEADER_MAX_BYTES + 20);
    const { code, size, base, length: headerLength } = parseHeader(head, start);
    this.#take(head, headerLength);
    const offset = start + headerLength;
    const type = TYPES[code - 1];
    if (!type && base === undefined) refusePack(`has an object of an unknown type at byte ${start}`);
    if (size > WHOLE_OBJECT_MAX_BYTES) {
      if (!type) refuseLargeDelta();
      const limit = type === "blob" ? OBJECT_MAX_BYTES : WHOLE_OBJECT_MAX_BYTES;
      if (size > limit)
        refuse("too_large", `The pack has a ${type} of ${formatBytes(size)}, and the limit is ${formatBytes(limit)}.`);
      const id = await this.#hashFile(size, start);
      return { kind: "streamed", id, start, offset, size, length: this.#reader.position - offset };
    }
    // More than any zlib makes of data of that size.
    const bound = size + Math.ceil(size / 7) + KIB;
    const window = (await this.#reader.peek(bound)).subarray(0, bound);
    let inflated: Inflated;
    try {
      const options = { info: true, maxOutputLength: size + 1, chunkSize: Math.max(size + 1, 64) };
      inflated = inflateSync(window, options) as unknown as Inflated;
    } catch (error) {
      refuseStream(error, start);
    }
    const { buffer: data, engine } = inflated;
    if (data.length !== size) refusePack(`has an object at byte ${start} that is not of its declared size`);
    const length = engine.bytesWritten;
    this.#take(window, length);
    const compressed = window.subarray(0, length);
    return type
      ? { kind: "whole", type, start, offset, length, size, data, compressed }
      : { kind: "delta", base: base as string | number, start, offset, length, size, data, compressed };
  }

  async #hashFile(size: number, start: number): Promise<string> {
    const hash = createHash("sha1").update(`blob ${size}\0`);
    const inflate = createInflate({ chunkSize: STREAMED_PIECE_BYTES });
    const outcome = (async () => {
      let inflatedBytes = 0;
      for await (const piece of inflate) {
        inflatedBytes += piece.length;
        if (inflatedBytes > size) throw new RangeError("larger than declared");
        hash.update(piece);
      }
      return inflatedBytes;
    })().catch((error) => refuseStream(error, start));
    // The stream has ended once it leaves a part of its input unused.
    for (let isInside = true; isInside; ) {
      const piece = (await this.#reader.peek(1)).subarray(0, STREAMED_PIECE_BYTES);
      if (piece.length === 0) break;
      const usedBefore = inflate.bytesWritten;
      await Promise.race([outcome, new Promise((resolve) => inflate.write(piece, resolve))]);
      const used = inflate.bytesWritten - usedBefore;
      this.#take(piece, used);
      isInside = used === piece.length;
    }
    inflate.end();
    if ((await outcome) !== size) refusePack(`has an object at byte ${start} that is not of its declared size`);
    return hash.digest("hex");
  }
}
