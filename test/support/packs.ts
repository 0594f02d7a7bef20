// Packs that git would not write.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { type ObjectType, objectId } from "../../core/git-objects.ts";
import { entryHeader, packHeader, REF_DELTA, typeCodeOf } from "../../durable-objects/repository/format/pack.ts";

export interface Entry {
  id: string;
  bytes: Buffer;
}

export function whole(type: ObjectType, content: string | Buffer, declaredSize?: number): Entry {
  const data = Buffer.from(content);
  return {
    id: objectId(type, data),
    bytes: Buffer.concat([entryHeader(typeCodeOf(type), declaredSize ?? data.length), deflateSync(data)]),
  };
}

export function deltaOn(baseId: string, delta: Uint8Array): Pick<Entry, "bytes"> {
  return {
    bytes: Buffer.concat([entryHeader(REF_DELTA, delta.length), Buffer.from(baseId, "hex"), deflateSync(delta)]),
  };
}

export function deltaSize(size: number): number[] {
  return size < 0x80 ? [size] : [(size % 0x80) | 0x80, ...deltaSize(Math.floor(size / 0x80))];
}

export function treeOf(...entries: [mode: string, name: string, id: string][]): Entry {
  return whole(
    "tree",
    Buffer.concat(entries.flatMap(([mode, name, id]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, "hex")])),
  );
}

export function commitOf(treeId: string, author = "Test <test@example.com> 1700000000 +0000"): Entry {
  return whole("commit", `tree ${treeId}\nauthor ${author}\ncommitter ${author}\n\nChange\n`);
}

export function packOf(entries: Pick<Entry, "bytes">[]): Buffer {
  const body = Buffer.concat([packHeader(entries.length), ...entries.map(({ bytes }) => bytes)]);
  return Buffer.concat([body, createHash("sha1").update(body).digest()]);
}
