// Git's pack format, version 2: a header, each object as a type, a size and a zlib stream, then a SHA-1 of all that.
import { createHash } from "node:crypto";
import { deflateSync, inflateSync } from "node:zlib";
import { invariant } from "../../../core/errors.ts";
import { type ObjectType, objectId } from "../../../core/git-objects.ts";

/** In the order of their type numbers, which start at 1. */
const TYPES: readonly ObjectType[] = ["commit", "tree", "blob"];
const SIGNATURE = Buffer.from("PACK\0\0\0\x02");
const HEADER_BYTES = SIGNATURE.length + 4;
const CHECKSUM_BYTES = 20;

export interface PackEntry {
  id: string;
  type: ObjectType;
  size: number;
  /** Where `compressed` starts in the pack. */
  offset: number;
  compressed: Uint8Array;
}

export interface Pack {
  bytes: Buffer;
  entries: PackEntry[];
}

const checksum = (bytes: Uint8Array): Buffer => createHash("sha1").update(bytes).digest();

function entryHeader(type: ObjectType, size: number): Uint8Array {
  const bytes = [];
  let byte = ((TYPES.indexOf(type) + 1) << 4) | (size & 0x0f);
  for (let rest = size >>> 4; rest > 0; rest >>>= 7) {
    bytes.push(byte | 0x80);
    byte = rest & 0x7f;
  }
  return Uint8Array.of(...bytes, byte);
}

export class PackWriter {
  readonly #entries = new Map<string, PackEntry>();
  #length = HEADER_BYTES;

  has(id: string): boolean {
    return this.#entries.has(id);
  }

  add(id: string, type: ObjectType, content: Uint8Array): void {
    const compressed = deflateSync(content);
    const offset = this.#length + entryHeader(type, content.length).length;
    this.#entries.set(id, { id, type, size: content.length, offset, compressed });
    this.#length = offset + compressed.length;
  }

  finish(): Pack {
    const bytes = Buffer.alloc(this.#length + CHECKSUM_BYTES);
    const entries = [...this.#entries.values()];
    bytes.set(SIGNATURE);
    bytes.writeUInt32BE(entries.length, SIGNATURE.length);
    for (const { type, size, offset, compressed } of entries) {
      const header = entryHeader(type, size);
      bytes.set(header, offset - header.length);
      bytes.set(compressed, offset);
    }
    bytes.set(checksum(bytes.subarray(0, this.#length)), this.#length);
    return { bytes, entries };
  }
}

/** What `inflateSync` gives for `info: true`, which its types leave out. */
interface Inflated {
  buffer: Buffer;
  engine: { bytesWritten: number };
}

export function parsePack(bytes: Buffer): PackEntry[] {
  const body = bytes.subarray(0, -CHECKSUM_BYTES);
  invariant(checksum(body).equals(bytes.subarray(-CHECKSUM_BYTES)), "a stored pack does not match its checksum");
  let offset = HEADER_BYTES;
  return Array.from({ length: body.readUInt32BE(SIGNATURE.length) }, () => {
    const type = TYPES[((body.readUInt8(offset) >> 4) & 0x07) - 1];
    invariant(type, "a stored pack holds an unknown type of object");
    while (body.readUInt8(offset++) & 0x80);
    const { buffer, engine } = inflateSync(body.subarray(offset), { info: true }) as unknown as Inflated;
    const compressed = body.subarray(offset, offset + engine.bytesWritten);
    const entry = { id: objectId(type, buffer), type, size: buffer.length, offset, compressed };
    offset += compressed.length;
    return entry;
  });
}
