// Writes a selection as a pack, mostly from the stored bytes. It holds one batch at a time.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { MIB } from "../../../core/limits.ts";
import { entryHeader, packHeader, REF_DELTA, typeCodeOf } from "../format/pack.ts";
import type { ObjectStore } from "../object-store.ts";
import { Pace } from "../pace.ts";
import type { Selection } from "./selection.ts";

const BATCH_MAX_OBJECTS = 500;
const BATCH_MAX_BYTES = MIB;

async function* entriesOf(
  objects: ObjectStore,
  { ids, held, reading }: Selection,
  isThin: boolean,
): AsyncGenerator<Uint8Array> {
  const pace = new Pace();
  const positions = new Float64Array(ids.size);
  let count = 0;
  for (const rest = ids.values(); count < ids.size; await pace.step(BATCH_MAX_BYTES)) {
    const batch = Array.from(
      { length: Math.min(BATCH_MAX_OBJECTS, ids.size - count) },
      () => rest.next().value as string,
    );
    positions.set(objects.positionsOf(batch), count);
    count += batch.length;
  }
  // In the order of storing, which has a base before its deltas.
  positions.sort();
  yield packHeader(count);
  for (let at = 0; at < count; ) {
    const rows = objects.rowsAt([...positions.subarray(at, at + BATCH_MAX_OBJECTS)], BATCH_MAX_BYTES);
    at += rows.length;
    const pieces: Uint8Array[] = [];
    for (const row of rows) {
      const { id, type, size, baseId, dataSize, compressed } = row;
      if (baseId && !ids.has(baseId) && !(isThin && held.has(baseId))) {
        pieces.push(entryHeader(typeCodeOf(type), size), deflateSync(await objects.content(id, reading)));
        if (size > BATCH_MAX_BYTES / 16) yield Buffer.concat(pieces.splice(0));
        await pace.step(size * 10);
        continue;
      }
      pieces.push(entryHeader(baseId ? REF_DELTA : typeCodeOf(type), dataSize));
      if (baseId) pieces.push(Buffer.from(baseId, "hex"));
      if (compressed) pieces.push(new Uint8Array(compressed));
      else {
        yield Buffer.concat(pieces.splice(0));
        yield* await objects.streamOf(row);
      }
    }
    yield Buffer.concat(pieces);
  }
}

export async function* packOf(objects: ObjectStore, selection: Selection, isThin: boolean): AsyncGenerator<Uint8Array> {
  const checksum = createHash("sha1");
  for await (const chunk of entriesOf(objects, selection, isThin)) {
    checksum.update(chunk);
    yield chunk;
  }
  yield checksum.digest();
}
