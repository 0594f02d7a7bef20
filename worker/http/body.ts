import { messageOf, refuse } from "../../core/errors.ts";
import { formatBytes, MIB, REQUEST_MAX_BYTES } from "../../core/limits.ts";

/** A sender who is still writing gets a broken pipe in place of our answer, so up to this much is read and dropped. */
const DISCARD_MAX_BYTES = 128 * MIB;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** A request's body, which is never held beyond a limit, and can be asked for again under another. */
export class RequestBody {
  readonly #request: Request;
  #whole: Uint8Array | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #chunks: Uint8Array[] = [];
  #readBytes = 0;
  #reading: Promise<unknown> = Promise.resolve();

  constructor(request: Request) {
    this.#request = request;
  }

  async bytes(maxBytes: number, remedy = ""): Promise<Uint8Array> {
    this.#whole ??= await this.#read(maxBytes);
    if (this.#whole && this.#whole.length <= maxBytes) return this.#whole;
    refuse("too_large", `The request's body is larger than the limit of ${formatBytes(maxBytes)}.${remedy}`);
  }

  /** Undefined for an empty body. */
  async json(): Promise<unknown> {
    const bytes = await this.bytes(REQUEST_MAX_BYTES);
    try {
      return bytes.length === 0 ? undefined : JSON.parse(utf8.decode(bytes));
    } catch (error) {
      refuse("invalid_json", `The request's body is not valid JSON in UTF-8: ${messageOf(error)}`);
    }
  }

  /** As it arrives, with no limit but its reader's. */
  async *chunks(): AsyncGenerator<Uint8Array> {
    const next = (): Promise<Uint8Array | undefined> =>
      this.#next().catch(() => refuse("invalid_request", "The request's body was cut off before its end."));
    for (let chunk = await next(); chunk; chunk = await next()) yield chunk;
  }

  async discard(): Promise<void> {
    if (this.#whole) return;
    this.#chunks = [];
    while (this.#readBytes < DISCARD_MAX_BYTES && (await this.#next()));
  }

  async #read(maxBytes: number): Promise<Uint8Array | undefined> {
    const declared = this.#request.headers.get("content-length");
    if (declared !== null && !this.#request.headers.has("transfer-encoding")) {
      return Number(declared) > maxBytes ? undefined : this.#request.bytes();
    }
    while (this.#readBytes <= maxBytes) {
      const chunk = await this.#next();
      if (!chunk) return Buffer.concat(this.#chunks.splice(0));
      this.#chunks.push(chunk);
    }
    return undefined;
  }

  async #next(): Promise<Uint8Array | undefined> {
    this.#reader ??= this.#request.body?.getReader();
    // The runtime takes one read at a time, and a handler that has refused may have left one waiting.
    const reading = this.#reading.then(() => this.#reader?.read());
    this.#reading = reading;
    const chunk = (await reading)?.value;
    this.#readBytes += chunk?.length ?? 0;
    return chunk;
  }
}
