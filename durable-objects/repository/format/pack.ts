// Git's pack format, version 2: a header, each object as a type, a size and a zlib stream, then a SHA-1 of all that.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import type { ObjectType } from "../../../core/git-objects.ts";

/** In the order of their type numbers, which start at 1. */
export const TYPES: readonly ObjectType[] = ["commit", "tree", "blob", "tag"];
export const OFFSET_DELTA = 6;
export const REF_DELTA = 7;
export const SIGNATURE = Buffer.from("PACK\0\0\0\x02");
export const HEADER_BYTES = SIGNATURE.length + 4;
export const CHECKSUM_BYTES = 20;

export const typeCodeOf = (type: ObjectType): number => TYPES.indexOf(type) + 1;

export function packHeader(count: number): Buffer {
  const header = Buffer.concat([SIGNATURE], HEADER_BYTES);
  header.writeUInt32BE(count, SIGNATURE.length);
  return header;
}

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

export function entryHeader(typeCode: number, size: number): Uint8Array {
  const bytes = [];
  let byte = (typeCode << 4) | (size & 0x0f);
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
    const offset = this.#length + entryHeader(typeCodeOf(type), content.length).length;
    this.#entries.set(id, { id, type, size: content.length, offset, compressed });
    this.#length = offset + compressed.length;
  }

  finish(): Pack {
    const bytes = Buffer.alloc(this.#length + CHECKSUM_BYTES);
    const entries = [...this.#entries.values()];
    bytes.set(packHeader(entries.length));
    for (const { type, size, offset, compressed } of entries) {
      const header = entryHeader(typeCodeOf(type), size);
      bytes.set(header, offset - header.length);
      bytes.set(compressed, offset);
    }
    bytes.set(checksum(bytes.subarray(0, this.#length)), this.#length);
    return { bytes, entries };
  }
}
