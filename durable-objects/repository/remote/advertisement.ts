// What the server says of itself and of its refs. It names only what works.
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import { FLUSH, packetLine } from "../format/packet-line.ts";
import { branchRef, NULL_ID, type Ref } from "../refs.ts";
import type { FetchRequest } from "./fetch-request.ts";

export type Service = "git-upload-pack" | "git-receive-pack";

const HEAD_REF = branchRef(DEFAULT_BRANCH);
const COMMON = ["object-format=sha1", "agent=foldwork"];

const CAPABILITIES: Record<Service, string> = {
  "git-upload-pack": `multi_ack_detailed no-done thin-pack side-band-64k shallow deepen-since deepen-not deepen-relative no-progress include-tag allow-tip-sha1-in-want allow-reachable-sha1-in-want symref=HEAD:${HEAD_REF}`,
  "git-receive-pack": "report-status delete-refs side-band-64k quiet atomic ofs-delta",
};

export const VERSION_2_ADVERTISEMENT =
  ["version 2", ...COMMON, "ls-refs=unborn", "fetch=shallow"].map(packetLine).join("") + FLUSH;

function withHead(refs: Ref[]): Ref[] {
  const main = refs.find(({ name }) => name === HEAD_REF);
  return main ? [{ ...main, name: "HEAD" }, ...refs] : refs;
}

export function advertisementOf(service: Service, refs: Ref[]): string {
  const isFetch = service === "git-upload-pack";
  const [first = `${NULL_ID} capabilities^{}`, ...rest] = (isFetch ? withHead(refs) : refs).flatMap(
    ({ name, id, peeledId }) => (isFetch && peeledId ? [`${id} ${name}`, `${peeledId} ${name}^{}`] : `${id} ${name}`),
  );
  const lines = [`${first}\0${CAPABILITIES[service]} ${COMMON.join(" ")}`, ...rest];
  return packetLine(`# service=${service}`) + FLUSH + lines.map(packetLine).join("") + FLUSH;
}

/** The answer to version 2's `ls-refs`. */
export function listingOf(refs: Ref[], { refPrefixes, flags }: FetchRequest): string {
  // A prefix is only a hint, and a client may send one for each of its refs.
  const isAsked = (name: string): boolean =>
    refPrefixes.length === 0 || refPrefixes.length > 100 || refPrefixes.some((prefix) => name.startsWith(prefix));
  const symref = flags.has("symrefs") ? ` symref-target:${HEAD_REF}` : "";
  const all = withHead(refs);
  const lines = all
    .filter(({ name }) => isAsked(name))
    .map(
      ({ name, id, peeledId }) =>
        `${id} ${name}${name === "HEAD" ? symref : ""}${peeledId && flags.has("peel") ? ` peeled:${peeledId}` : ""}`,
    );
  if (all === refs && symref && flags.has("unborn") && isAsked("HEAD")) lines.unshift(`unborn HEAD${symref}`);
  return lines.map(packetLine).join("") + FLUSH;
}
