// One commit of a remote, without its history. The store holds no commit whose parents it lacks, so the pack's commit
// is replaced on its way in by one that names none.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { refuse } from "../../../core/errors.ts";
import { isObjectId, objectId } from "../../../core/git-objects.ts";
import { MIB } from "../../../core/limits.ts";
import { ByteReader } from "../format/byte-reader.ts";
import { CHECKSUM_BYTES, entryHeader, HEADER_BYTES, typeCodeOf } from "../format/pack.ts";
import { PackReader } from "../format/pack-reader.ts";
import { quote } from "../names.ts";
import type { StagedPack } from "../ref-log.ts";
import { type Parts, receive } from "../remote/receive-pack.ts";
import { fetchPack } from "./fetch.ts";
import { BRANCHES, type Listing, listRefs, TAGS } from "./listing.ts";
import type { Wire } from "./wire.ts";

/** A larger commit is refused. */
const COMMIT_TEXT_MAX_BYTES = MIB;

export async function findCommit(wire: Wire, ref: string): Promise<{ listing: Listing; id: string }> {
  const names = ref.startsWith("refs/") ? [ref] : [BRANCHES + ref, TAGS + ref];
  const listing = await listRefs(wire, "git-upload-pack", names);
  const named = ref === "HEAD" ? listing.headId : names.map((name) => listing.refs.get(name)).find(Boolean);
  const id = isObjectId(ref) ? ref : named;
  return { listing, id: id ?? refuse("not_found", `The repository on ${wire.host} has no ref ${quote(ref)}.`) };
}

/** Deltas name their bases by distance, and none has the only commit as its base, so the rest can stay as it is. */
async function* withStart(start: Buffer, rest: ByteReader): AsyncGenerator<Uint8Array> {
  const checksum = createHash("sha1").update(start);
  yield start;
  for (;;) {
    const held = await rest.peek(2 * CHECKSUM_BYTES);
    if (held.length <= CHECKSUM_BYTES) break;
    const chunk = held.subarray(0, -CHECKSUM_BYTES);
    rest.skip(chunk.length);
    checksum.update(chunk);
    yield chunk;
  }
  yield checksum.digest();
}

/** The pack is staged. Its checksum is a new one, but each object in it is checked against the id that names it. */
export function fetchSnapshot(
  parts: Parts,
  wire: Wire,
  { listing, id }: { listing: Listing; id: string },
): Promise<{ snapshotId: string; pack: StagedPack | undefined }> {
  return fetchPack(wire, listing, { wantedIds: [id], heldIds: [], isShallow: true }, async (chunks) => {
    const reader = new ByteReader(chunks);
    const head = await reader.peek(COMMIT_TEXT_MAX_BYTES);
    const { value: first } = await new PackReader([head]).entries().next();
    if (first?.kind !== "whole" || objectId("commit", first.data) !== id)
      refuse("invalid_request", `${id} is no commit. For an annotated tag, give the id of its commit.`);
    const text = first.data.toString("latin1").replace(/^(tree \w+\n)(parent \w+\n)*/, "$1");
    const commit = Buffer.from(text, "latin1");
    const entry = [entryHeader(typeCodeOf("commit"), commit.length), deflateSync(commit)];
    const start = Buffer.concat([head.subarray(0, HEADER_BYTES), ...entry]);
    reader.skip(first.offset + first.length);
    const pack = await receive(parts, new ByteReader(withStart(start, reader)), { isForeign: true });
    return { snapshotId: objectId("commit", commit), pack };
  });
}
