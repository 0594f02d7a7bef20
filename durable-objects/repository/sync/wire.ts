// The HTTP under git's smart protocol. Each request, also after a redirect, passes the guard on private addresses, and
// carries the credential only under the URL that it was given for. What the host says is masked before it is repeated.
import type { Proof } from "../../../core/connections/credential.ts";
import { isUnder } from "../../../core/connections/request.ts";
import { failureOf, Mask, readBody, USER_AGENT } from "../../../core/connections/upstream.ts";
import { refuse } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import { MIB } from "../../../core/limits.ts";
import { fetchOutside, type Reach } from "../../../core/outbound.ts";
import { ByteReader } from "../format/byte-reader.ts";
import { readFrame } from "../format/packet-line.ts";
import type { Service } from "../remote/advertisement.ts";
import { byteStream } from "../streams.ts";
import { REDIRECTS_MAX_COUNT } from "./limits.ts";
import { Watchdog } from "./watchdog.ts";

/** Made for one call, and never stored. */
export interface Destination extends Reach {
  /** With no slash at its end. */
  url: string;
  credential?: { gitUrl: string; proof: Proof };
}

/** An answer's packets. A string is a mark, such as the flush. */
export type Frames = AsyncIterable<Buffer | string>;

/** Some hosts serve the smart protocol only to an agent that starts like git's. */
export const AGENT = `git/2.0 (${USER_AGENT})`;
/** As with git, a smaller request goes with its length, since some servers take no other. */
const WHOLE_BODY_MAX_BYTES = MIB;
const REFS_PATH = "/info/refs";

export class Wire {
  readonly host: string;
  readonly #destination: Destination;
  readonly #mask: Mask;
  /** As with git, it follows the first request's redirects. */
  #url: string;

  constructor(destination: Destination) {
    this.host = new URL(destination.url).host;
    this.#destination = destination;
    this.#mask = new Mask().add(destination.credential?.proof.secrets ?? []);
    this.#url = destination.url;
  }

  quote(said: string): string {
    return cut(this.#mask.text(said).replace(/\s+/g, " ").trim(), 1000);
  }

  async advertisement<Value>(service: Service, read: (frames: Frames) => Promise<Value>): Promise<Value> {
    using watchdog = new Watchdog();
    const headers = { "git-protocol": service === "git-upload-pack" ? "version=2" : "version=0" };
    for (let hops = 0; ; hops++) {
      const url = new URL(`${this.#url}${REFS_PATH}?service=${service}`);
      const response = await this.#fetch(url, { signal: watchdog.signal }, headers);
      const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get("location");
      if (!location) return await read(await this.#framesOf(url, response, `${service}-advertisement`, watchdog));
      await response.body?.cancel();
      const next = URL.parse(location, url.href);
      if (!next?.pathname.endsWith(REFS_PATH)) this.#refuseNoRepository();
      if (hops === REDIRECTS_MAX_COUNT) refuse("upstream_refused", `${this.host} redirects without end.`);
      if (next.protocol !== "https:" && next.protocol !== url.protocol)
        refuse("upstream_refused", `${this.host} redirects to an address that is not https.`);
      this.#url = next.origin + next.pathname.slice(0, -REFS_PATH.length);
    }
  }

  async post<Value>(
    { service, version }: { service: Service; version: 0 | 2 },
    content: string | AsyncIterable<Uint8Array>,
    read: (frames: Frames) => Promise<Value>,
  ): Promise<Value> {
    using watchdog = new Watchdog();
    async function* watched(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        watchdog.touch();
        yield chunk;
      }
    }
    const url = new URL(`${this.#url}/${service}`);
    const reader = new ByteReader(typeof content === "string" ? [Buffer.from(content)] : content);
    const start = await reader.peek(WHOLE_BODY_MAX_BYTES);
    const body = start.length < WHOLE_BODY_MAX_BYTES ? start : byteStream(watched(reader.rest()));
    const headers = {
      "content-type": `application/x-${service}-request`,
      accept: `application/x-${service}-result`,
      "git-protocol": `version=${version}`,
    };
    const response = await this.#fetch(url, { method: "POST", body, signal: watchdog.signal }, headers);
    return await read(await this.#framesOf(url, response, `${service}-result`, watchdog));
  }

  #proofFor(url: URL): Proof | undefined {
    const { credential } = this.#destination;
    return credential && isUnder(credential.gitUrl, url) ? credential.proof : undefined;
  }

  #fetch(url: URL, init: RequestInit, own: Record<string, string>): Promise<Response> {
    const proof = this.#proofFor(url);
    const headers = { ...own, "user-agent": AGENT, ...(proof && { [proof.name]: proof.value }) };
    return fetchOutside(url, { ...init, headers }, this.#destination);
  }

  async #framesOf(url: URL, response: Response, type: string, watchdog: Watchdog): Promise<Frames> {
    if (!response.ok) await this.#refuseStatus(url, response);
    if (!response.body || !response.headers.get("content-type")?.startsWith(`application/x-${type}`))
      this.#refuseNoRepository();
    return this.#frames(new ByteReader(watchdog.read(response.body, "upstream_failed", `The answer of ${this.host}`)));
  }

  async *#frames(reader: ByteReader): Frames {
    const fail = (fault: string): never => refuse("upstream_failed", `The answer of ${this.host} ${fault}.`);
    for (let frame = await readFrame(reader, fail); frame; frame = await readFrame(reader, fail)) {
      if (typeof frame !== "string" && frame.toString("latin1", 0, 4) === "ERR ")
        refuse("upstream_refused", `${this.host} says: ${this.quote(frame.toString("utf8", 4))}`);
      yield frame;
    }
  }

  async #refuseStatus(url: URL, response: Response): Promise<never> {
    const { status, headers } = response;
    if (status === 401 && this.#proofFor(url))
      refuse("upstream_refused", `${this.host} did not accept the connection's credential.`, { status });
    if (status === 401 && this.#destination.credential)
      refuse("upstream_refused", `${this.host} redirects out of the connection's gitUrl, where no credential goes.`);
    if (status === 401 && url.href.endsWith("git-receive-pack"))
      refuse(
        "upstream_refused",
        `${this.host} takes no push without a credential. Link the remote again, with a connection.`,
      );
    if (status === 401)
      refuse(
        "upstream_refused",
        `${this.host} asks for authentication: the repository is private, or is not there. Name a connection for it.`,
        { status },
      );
    if (status === 404)
      this.#refuseNoRepository(" If it is that, the repository was deleted or moved, or the account may not see it.");
    const isPlain = headers.get("content-type")?.startsWith("text/plain");
    throw failureOf(this.host, response, isPlain ? await readBody(response, this.#mask) : null, this.#mask);
  }

  #refuseNoRepository(more = ""): never {
    refuse(
      "upstream_refused",
      `${this.#destination.url} is no git repository that can be reached over smart HTTP. Give the URL that git clone takes.${more}`,
    );
  }
}
