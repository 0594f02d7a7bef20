// Each parser gives back what was written, however the bytes are cut into chunks, and answers damage with a refusal.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Refusal } from "../../../core/errors.ts";
import { deltaSize, packOf, whole } from "../../../test/support/packs.ts";
import { ByteReader } from "./byte-reader.ts";
import { applyDelta } from "./delta.ts";
import { checkTree } from "./links.ts";
import { PackReader } from "./pack-reader.ts";
import { FLUSH, packetLine, readPacket } from "./packet-line.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const bytes = fc.uint8Array({ maxLength: 300, size: "max" }).map((array) => Buffer.from(array));
const chunkBytes = fc.integer({ min: 1, max: 200 });

function* inChunks(all: Buffer, size: number) {
  for (let from = 0; from < all.length; from += size) yield all.subarray(from, from + size);
}

async function acceptsOrRefuses(parse: () => unknown) {
  try {
    await parse();
  } catch (error) {
    expect(error).toBeInstanceOf(Refusal);
  }
}

describe("a pack", () => {
  const read = (pack: Buffer, size = pack.length) => Array.fromAsync(new PackReader(inChunks(pack, size)).entries());
  const packWith = (files: Buffer[]) => packOf(files.map((file) => whole("blob", file)));
  const files = fc.array(bytes, { maxLength: 8 });

  test("gives its objects", () =>
    fc.assert(
      fc.asyncProperty(files, chunkBytes, async (written, size) => {
        expect((await read(packWith(written), size)).map((entry) => "data" in entry && entry.data)).toEqual(written);
      }),
      SEEDED,
    ));

  test("is refused with any bit changed, and cut off anywhere", () =>
    fc.assert(
      fc.asyncProperty(files, fc.nat(), fc.nat(7), async (written, place, bit) => {
        const pack = packWith(written);
        const at = place % pack.length;
        await expect(read(pack.subarray(0, at), 50)).rejects.toThrow("cut off");
        pack.writeUInt8(pack.readUInt8(at) ^ (1 << bit), at);
        await expect(read(pack)).rejects.toBeInstanceOf(Refusal);
      }),
      SEEDED,
    ));
});

describe("a delta", () => {
  test("gives its copies and insertions in order", () => {
    const base = Buffer.from(Array.from({ length: 140_000 }, (_, index) => index % 251));
    const copy = fc
      .tuple(fc.nat(70_000), fc.oneof(fc.integer({ min: 1, max: 70_000 }), fc.constant(0x10000)))
      .map(([from, length]) => {
        // A byte that is zero is left out, and so is a length of 65,536.
        const operands = [
          from,
          from >> 8,
          from >> 16,
          0,
          ...(length === 0x10000 ? [0, 0, 0] : [length, length >> 8, length >> 16]),
        ].map((byte) => byte & 0xff);
        const instruction = operands.reduce((present, byte, place) => present | (byte ? 1 << place : 0), 0x80);
        return { code: [instruction, ...operands.filter(Boolean)], gives: base.subarray(from, from + length) };
      });
    const insert = fc
      .uint8Array({ minLength: 1, maxLength: 127 })
      .map((data) => ({ code: [data.length, ...data], gives: Buffer.from(data) }));
    fc.assert(
      fc.property(fc.array(fc.oneof(copy, insert)), (parts) => {
        const result = Buffer.concat(parts.map(({ gives }) => gives));
        const delta = Uint8Array.from([
          ...deltaSize(base.length),
          ...deltaSize(result.length),
          ...parts.flatMap(({ code }) => code),
        ]);
        expect(applyDelta(base, delta).equals(result)).toBe(true);
        expect(() => applyDelta(base, delta.subarray(0, -1))).toThrow(Refusal);
      }),
      SEEDED,
    );
  });

  test("of any bytes is applied or refused", () =>
    fc.assert(
      fc.asyncProperty(bytes, bytes, (base, rest) =>
        acceptsOrRefuses(() => applyDelta(base, Uint8Array.from([...deltaSize(base.length), ...rest]))),
      ),
      SEEDED,
    ));
});

describe("packet lines", () => {
  async function read(all: Buffer, size: number) {
    const reader = new ByteReader(inChunks(all, size));
    const packets = [];
    for (let packet = await readPacket(reader); packet; packet = await readPacket(reader)) packets.push(packet);
    return packets;
  }

  test("give their text and their marks", () =>
    fc.assert(
      fc.asyncProperty(fc.array(fc.option(fc.string({ unit: "grapheme" }))), chunkBytes, async (lines, size) => {
        const written = Buffer.from(lines.map((line) => (line === null ? FLUSH : packetLine(line))).join(""));
        expect(await read(written, size)).toEqual(lines.map((line) => (line === null ? { mark: FLUSH } : { line })));
      }),
      SEEDED,
    ));

  test("of any bytes are read or refused", () =>
    fc.assert(
      fc.asyncProperty(fc.nat(400), bytes, (length, rest) =>
        acceptsOrRefuses(() => read(Buffer.concat([Buffer.from(length.toString(16).padStart(4, "0")), rest]), 7)),
      ),
      SEEDED,
    ));
});

test("a tree of any bytes is accepted or refused", () =>
  fc.assert(
    fc.asyncProperty(fc.constantFrom("", "100644 ", "40000 a\0"), bytes, (start, rest) =>
      acceptsOrRefuses(() => checkTree("id", Buffer.concat([Buffer.from(start), rest]), undefined)),
    ),
    SEEDED,
  ));
