// Asks a remote for a pack, in one round: it is told what is wanted and what is here, and that there is no more to say.
import { refuse } from "../../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import { ByteReader } from "../format/byte-reader.ts";
import { BAND, DELIMITER, FLUSH, packetLine } from "../format/packet-line.ts";
import { Graph } from "../graph.ts";
import { branchRef } from "../refs.ts";
import { receive } from "../remote/receive-pack.ts";
import { HAVES_MAX_COUNT } from "./limits.ts";
import type { Link, Syncer, SyncParts } from "./link.ts";
import { type Listing, listRefs } from "./listing.ts";
import type { Frames, Wire } from "./wire.ts";

const FEATURES = ["thin-pack", "ofs-delta", "no-progress"];

const linesOf = (lines: string[]): string => lines.map(packetLine).join("");

interface Wanted {
  wantedIds: string[];
  heldIds: string[];
  /** Without their parents. */
  isShallow?: boolean;
}

function requestOf({ version, capabilities }: Listing, { wantedIds, heldIds, isShallow }: Wanted): string {
  const [first, ...wants] = [...wantedIds.map((id) => `want ${id}`), ...(isShallow ? ["deepen 1"] : [])];
  const ending = linesOf([...heldIds.map((id) => `have ${id}`), "done"]);
  if (version === 2)
    return packetLine("command=fetch") + DELIMITER + linesOf([...FEATURES, `${first}`, ...wants]) + ending + FLUSH;
  const band =
    ["side-band-64k", "side-band"].find((name) => capabilities.includes(name)) ??
    refuse("upstream_refused", "The remote's git is too old: it has no side-band.");
  const used = [...FEATURES, "multi_ack_detailed"].filter((name) => capabilities.includes(name));
  return linesOf([[first, band, ...used].join(" "), ...wants]) + FLUSH + ending;
}

/** Passes over the lines before the bands, each of which starts with a letter. */
export async function* dataOf(wire: Wire, frames: Frames, hear?: (text: string) => void): AsyncGenerator<Uint8Array> {
  for await (const frame of frames) {
    if (typeof frame === "string") continue;
    if (frame[0] === BAND.data) yield frame.subarray(1);
    else if (frame[0] === BAND.progress) hear?.(frame.toString("utf8", 1));
    else if (frame[0] === BAND.error)
      refuse("upstream_failed", `${wire.host} says: ${wire.quote(frame.toString("utf8", 1))}`);
  }
}

export function fetchPack<Value>(
  wire: Wire,
  listing: Listing,
  wanted: Wanted,
  take: (pack: AsyncIterable<Uint8Array>) => Promise<Value>,
): Promise<Value> {
  const request = requestOf(listing, wanted);
  return wire.post({ service: "git-upload-pack", version: listing.version }, request, (frames) =>
    take(dataOf(wire, frames)),
  );
}

/**
 * Gives the commit of the remote's default branch, which is then stored with all its history, though no ref leads to it.
 * So a sync that cannot use it does not fetch it again each time.
 */
export async function fetchDefault(
  parts: SyncParts,
  wire: Wire,
  link: Link,
  { actor }: Syncer,
): Promise<string | null> {
  const { objects, refs, log, links } = parts;
  const ref = branchRef(link.defaultBranch);
  const listing = await listRefs(wire, "git-upload-pack", [ref]);
  const id = listing.refs.get(ref) ?? null;
  if (!id || objects.commit(id)) return id;

  const heldIds = link.remoteId && objects.commit(link.remoteId) ? [link.remoteId] : [];
  const mainId = refs.target(branchRef(DEFAULT_BRANCH));
  for await (const commit of new Graph(objects).between({ from: mainId ? [mainId] : [], without: [] }))
    if (heldIds.push(commit.id) === HAVES_MAX_COUNT) break;
  const pack = await fetchPack(wire, listing, { wantedIds: [id], heldIds }, (chunks) =>
    receive(parts, new ByteReader(chunks), { isForeign: true }),
  );
  if (pack) log.keep(pack, actor);
  if (!objects.commit(id)) refuse("upstream_failed", `${wire.host} did not send the commit ${id}.`);
  links.note(link, { remoteId: id });
  return id;
}
