// What a remote or a bundle says that it holds.
import { refuse } from "../../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import { DELIMITER, FLUSH, packetLine } from "../format/packet-line.ts";
import { branchRef, NULL_ID } from "../refs.ts";
import type { Service } from "../remote/advertisement.ts";
import { REF_LIST_MAX_BYTES } from "./limits.ts";
import type { Frames, Wire } from "./wire.ts";

export const BRANCHES = branchRef("");
export const TAGS = "refs/tags/";

/** What an entry takes in memory beside its name. */
const REF_BYTES = 100;

export class Listing {
  version: 0 | 2 = 0;
  capabilities: string[] = [];
  /** By full name. */
  readonly refs = new Map<string, string>();
  headId: string | undefined;
  /** The ref that HEAD names, which may not exist. */
  headRef: string | undefined;
  #bytes = 0;

  add(name: string, id: string): void {
    this.#bytes += name.length + REF_BYTES;
    if (this.#bytes > REF_LIST_MAX_BYTES) refuse("too_large", "The repository has too many branches and tags to list.");
    if (name === "HEAD") this.headId = id;
    else this.refs.set(name, id);
  }

  /** A bundle and an old server give only HEAD's id, and a bare repository's HEAD may name a branch that it never had. */
  defaultBranch(): string | undefined {
    const branches = [...this.refs.keys()].filter((name) => name.startsWith(BRANCHES));
    const usual = [branchRef(DEFAULT_BRANCH), branchRef("master")].filter((name) => this.refs.has(name));
    const candidates = [...usual, ...branches];
    const chosen =
      branches.find((name) => name === this.headRef) ??
      candidates.find((name) => this.refs.get(name) === this.headId) ??
      candidates[0] ??
      this.headRef;
    return chosen?.slice(BRANCHES.length);
  }
}

export function checkObjectFormat(capability: string): void {
  if (capability.startsWith("object-format=") && capability !== "object-format=sha1")
    refuse("invalid_request", "The repository names its objects by SHA-256, and only SHA-1 is served.");
}

/** Up to the flush that ends them. A list that was cut short would look like one with fewer refs. */
async function* linesOf(wire: Wire, frames: Frames): AsyncGenerator<string> {
  let isHeading = false;
  for await (const frame of frames) {
    if (typeof frame === "string" && !isHeading) return;
    const line = frame.toString().replace(/\n$/, "");
    isHeading = line.startsWith("# service=");
    if (typeof frame !== "string" && !isHeading) yield line;
  }
  refuse("upstream_failed", `The answer of ${wire.host} was cut off. Try again.`);
}

/** HEAD, and the refs that start with one of `prefixes`. */
export async function listRefs(wire: Wire, service: Service, prefixes: string[]): Promise<Listing> {
  const listing = new Listing();
  const take = (line: string): void => {
    const [, id, name] = /^([0-9a-f]{40}) (.+)$/s.exec(line) ?? [];
    if (!id || !name || id === NULL_ID || name.endsWith("^{}")) return;
    if (name === "HEAD" || prefixes.some((prefix) => name.startsWith(prefix))) listing.add(name, id);
  };
  await wire.advertisement(service, async (frames) => {
    for await (const line of linesOf(wire, frames)) {
      if (line === "version 2") listing.version = 2;
      else if (listing.version === 0) {
        const [ref = "", capabilities] = line.split("\0");
        if (capabilities) listing.capabilities = capabilities.split(" ");
        take(ref);
      } else if (/^(ls-refs|object-format)\b/.test(line) && listing.capabilities.length < 2)
        listing.capabilities.push(line);
    }
  });
  for (const capability of listing.capabilities) {
    checkObjectFormat(capability);
    listing.headRef ??= /^symref=HEAD:(refs\/heads\/.+)$/.exec(capability)?.[1];
  }
  if (listing.version === 0) return listing;

  const unborn = listing.capabilities.some((line) => /^ls-refs=.*\bunborn\b/.test(line)) ? ["unborn"] : [];
  const asked = ["symrefs", ...unborn, ...["HEAD", ...prefixes].map((prefix) => `ref-prefix ${prefix}`)];
  const request = packetLine("command=ls-refs") + DELIMITER + asked.map(packetLine).join("") + FLUSH;
  await wire.post({ service, version: 2 }, request, async (frames) => {
    for await (const line of linesOf(wire, frames)) {
      listing.headRef ??= /^\S+ HEAD symref-target:(refs\/heads\/[^ ]+)/.exec(line)?.[1];
      take(line.split(" ", 2).join(" "));
    }
  });
  return listing;
}
