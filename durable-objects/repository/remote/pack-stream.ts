// Writes a selection as a pack, mostly from the stored bytes. It holds one batch at a time.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { MIB } from "../../../core/limits.ts";
import { entryHeader, packHeader, REF_DELTA, typeCodeOf } from "../format/pack.ts";
import { newReading, type ObjectStore } from "../object-store.ts";
import { Pace } from "../pace.ts";
import type { Selection } from "./selection.ts";

const BATCH_MAX_OBJECTS = 500;
const BATCH_MAX_BYTES = MIB;
const CACHE_BYTES = 2 * MIB;

/** All that is kept of a selection while a client reads, which may take long. */
export interface PackPlan {
  /** In the order of storing, which has a base before its deltas. */
  positions: Float64Array;
  /** The ids of deltas whose base the client neither has nor gets, by their position. */
  baseless: Map<number, string>;
}

export async function planOf(objects: ObjectStore, { ids, held }: Selection, isThin: boolean): Promise<PackPlan> {
  const pace = new Pace();
  const positions = new Float64Array(ids.size);
  const baseless = new Map<number, string>();
  for (let count = 0, rest = ids.values(); count < ids.size; await pace.step(BATCH_MAX_BYTES)) {
    const length = Math.min(BATCH_MAX_OBJECTS, ids.size - count);
    for (const { id, position, baseId } of objects.placesOf(
      Array.from({ length }, () => rest.next().value as string),
    )) {
      positions[count++] = position;
      if (baseId && !ids.has(baseId) && !(isThin && held.has(baseId))) baseless.set(position, id);
    }
  }
  return { positions: positions.sort(), baseless };
}

async function* entriesOf(objects: ObjectStore, { positions, baseless }: PackPlan): AsyncGenerator<Uint8Array> {
  const pace = new Pace();
  const reading = newReading(undefined, CACHE_BYTES);
  yield packHeader(positions.length);
  for (let at = 0; at < positions.length; ) {
    const entries = objects.entriesAt([...positions.subarray(at, at + BATCH_MAX_OBJECTS)], BATCH_MAX_BYTES);
    const pieces: Uint8Array[] = [];
    for (const [type, baseId, dataSize, compressed] of entries) {
      const position = positions[at++] as number;
      const baselessId = baseless.get(position);
      if (baselessId) {
        const content = await objects.content(baselessId, reading);
        yield Buffer.concat([...pieces.splice(0), entryHeader(typeCodeOf(type), content.length)]);
        yield deflateSync(content);
        await pace.step(content.length * 10);
        continue;
      }
      pieces.push(entryHeader(baseId ? REF_DELTA : typeCodeOf(type), dataSize));
      if (baseId) pieces.push(Buffer.from(baseId, "hex"));
      if (compressed) pieces.push(new Uint8Array(compressed));
      else {
        yield Buffer.concat(pieces.splice(0));
        yield* await objects.streamAt(position);
      }
    }
    yield Buffer.concat(pieces);
  }
}

export async function* packOf(objects: ObjectStore, plan: PackPlan): AsyncGenerator<Uint8Array> {
  const checksum = createHash("sha1");
  for await (const chunk of entriesOf(objects, plan)) {
    checksum.update(chunk);
    yield chunk;
  }
  yield checksum.digest();
}
