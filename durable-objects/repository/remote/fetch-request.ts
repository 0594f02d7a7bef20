// What a client asks of upload-pack. The two versions of the protocol say the same things in different places.
import { refuse } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import { ByteReader } from "../format/byte-reader.ts";
import { readPacket } from "../format/packet-line.ts";

export interface FetchRequest {
  /** Version 2 names it. */
  command: string;
  wants: Set<string>;
  haves: Set<string>;
  shallows: Set<string>;
  depth?: number;
  sinceSeconds?: number;
  excludedRefs: string[];
  refPrefixes: string[];
  /** Capabilities and lone words, such as "thin-pack" and "done". */
  flags: Set<string>;
  /** In version 0, whether anything follows the wants. */
  isNegotiating: boolean;
}

function refuseLine(line: string): never {
  refuse("invalid_request", `This server does not understand the line ${JSON.stringify(cut(line, 100))}.`);
}

function take(request: FetchRequest, line: string): void {
  const [word = "", value = "", ...more] = line.split(" ");
  const id = (): string => (/^[0-9a-f]{40}$/i.test(value) ? value.toLowerCase() : refuseLine(line));
  const number = (): number => (/^\d{1,15}$/.test(value) ? Number(value) : refuseLine(line));
  if (word === "want") {
    request.wants.add(id());
    for (const capability of more) request.flags.add(capability);
  } else if (word === "have") request.haves.add(id());
  else if (word === "shallow") request.shallows.add(id());
  else if (word === "deepen") request.depth = number() || refuseLine(line);
  else if (word === "deepen-since") request.sinceSeconds = number();
  else if (word === "deepen-not") request.excludedRefs.push(value);
  else if (word === "ref-prefix") request.refPrefixes.push(value);
  else if (word.startsWith("command=")) request.command = word.slice("command=".length);
  else if (
    word.startsWith("object-format=") ? word === "object-format=sha1" : value === "" || word.startsWith("agent=")
  )
    request.flags.add(word);
  else refuseLine(line);
}

export async function parseFetchRequest(body: Uint8Array): Promise<FetchRequest> {
  const request: FetchRequest = {
    command: "",
    wants: new Set(),
    haves: new Set(),
    shallows: new Set(),
    excludedRefs: [],
    refPrefixes: [],
    flags: new Set(),
    isNegotiating: false,
  };
  const reader = new ByteReader([body]);
  let isPastWants = false;
  for (let packet = await readPacket(reader); packet; packet = await readPacket(reader)) {
    request.isNegotiating = isPastWants;
    if ("line" in packet) take(request, packet.line);
    else isPastWants = true;
  }
  return request;
}
