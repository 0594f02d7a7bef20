// A bundle is lines of text that name its refs, an empty line, and a pack.
import { refuse } from "../../../core/errors.ts";
import { KIB } from "../../../core/limits.ts";
import type { ByteReader } from "../format/byte-reader.ts";
import { checkObjectFormat, Listing } from "./listing.ts";

const SIGNATURE = /^# v[23] git bundle\n/;
const SIGNATURE_BYTES = "# v2 git bundle\n".length;
const LINE_MAX_BYTES = 8 * KIB;

function refuseBundle(fault: string): never {
  refuse("invalid_request", `The bundle ${fault}. Make one with: git bundle create FILE HEAD --branches --tags`);
}

/** Leaves the reader at the pack. */
export async function readBundleHeader(reader: ByteReader): Promise<Listing> {
  if (!SIGNATURE.test((await reader.peek(SIGNATURE_BYTES)).toString("latin1", 0, SIGNATURE_BYTES)))
    refuseBundle("does not start as a git bundle of version 2 or 3 does");
  reader.skip(SIGNATURE_BYTES);
  const listing = new Listing();
  for (;;) {
    const bytes = (await reader.peek(LINE_MAX_BYTES)).subarray(0, LINE_MAX_BYTES);
    const end = bytes.indexOf("\n");
    if (end < 0) refuseBundle("is cut off or damaged in its list of refs");
    reader.skip(end + 1);
    const line = bytes.toString("utf8", 0, end);
    if (line === "") return listing;
    if (line.startsWith("-")) refuseBundle("has prerequisites: it holds only a part of a history");
    if (line.startsWith("@")) checkObjectFormat(line.slice(1));
    if (line.startsWith("@filter")) refuseBundle("was made with a filter, so it lacks objects");
    if (line === "@object-format=sha1" && listing.capabilities.push(line) === 1) continue;
    const [, id, name] = /^([0-9a-f]{40}) (.+)$/s.exec(line) ?? [];
    if (!id || !name) refuseBundle("has a line that is neither a ref nor a known capability");
    listing.add(name, id);
  }
}
