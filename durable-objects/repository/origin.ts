// The repository as R2 holds it: packs, and a numbered ref log that says which packs count and where the refs are.
// Nothing here is ever overwritten.
import { invariant, refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";

export const LOG_VERSION = 1;
const SEQUENCE_DIGITS = 12;

export interface RefUpdate {
  /** In full, such as `refs/heads/main`. */
  ref: string;
  /** null when the ref did not exist. */
  oldId: string | null;
  newId: string;
}

export interface LogEntry {
  version: typeof LOG_VERSION;
  atMs: number;
  /** null when the update needed no new object. */
  packId: string | null;
  updates: RefUpdate[];
}

async function reach<Value>(request: () => Promise<Value>): Promise<Value> {
  try {
    return await request();
  } catch (error) {
    console.error("A request to R2 failed", error);
    refuse("unavailable", "The repository's storage did not answer. Try again.");
  }
}

export class Origin {
  readonly #bucket: R2Bucket;
  readonly #packPrefix: string;
  readonly #logPrefix: string;

  constructor(bucket: R2Bucket, key: (name: string) => string) {
    this.#bucket = bucket;
    this.#packPrefix = key("packs/");
    this.#logPrefix = key("log/");
  }

  /** Its id is random, not its checksum: R2 takes one write a second to a key, and two commits can be alike. */
  async putPack(bytes: Uint8Array): Promise<string> {
    const packId = newId("pack");
    await reach(() => this.#bucket.put(this.#packKey(packId), bytes));
    return packId;
  }

  async readPack(packId: string, range?: R2Range): Promise<Buffer> {
    const pack = await this.#get(this.#packKey(packId), range);
    return Buffer.from(await reach(() => pack.arrayBuffer()));
  }

  async streamPack(packId: string, range: R2Range): Promise<ReadableStream<Uint8Array>> {
    return (await this.#get(this.#packKey(packId), range)).body;
  }

  /** Safe to repeat. Gives false if the log has another entry under that number. */
  async putLogEntry(sequence: number, json: string): Promise<boolean> {
    const onlyIf = { etagDoesNotMatch: "*" };
    const written = await reach(() => this.#bucket.put(this.#logKey(sequence), json, { onlyIf }));
    return written !== null || (await this.#readText(this.#logKey(sequence))) === json;
  }

  async *logAfter(sequence: number): AsyncGenerator<LogEntry> {
    // Listed, since counting up to the first absent key would take a log with a gap for a shorter one.
    for (let last = sequence, truncated = true; truncated; ) {
      const page = await reach(() => this.#bucket.list({ prefix: this.#logPrefix, startAfter: this.#logKey(last) }));
      truncated = page.truncated;
      for (const { key } of page.objects) {
        invariant(key === this.#logKey(++last), `R2 has lost ${this.#logKey(last)}`);
        const entry: LogEntry = JSON.parse(await this.#readText(key));
        invariant(entry.version === LOG_VERSION, `${key} is at version ${entry.version}, from a newer Foldwork`);
        yield entry;
      }
    }
  }

  async #get(key: string, range?: R2Range): Promise<R2ObjectBody> {
    const object = await reach(() => this.#bucket.get(key, { range }));
    invariant(object, `R2 has lost ${key}`);
    return object;
  }

  async #readText(key: string): Promise<string> {
    const object = await this.#get(key);
    return reach(() => object.text());
  }

  #packKey(packId: string): string {
    return `${this.#packPrefix}${packId}.pack`;
  }

  #logKey(sequence: number): string {
    return `${this.#logPrefix}${String(sequence).padStart(SEQUENCE_DIGITS, "0")}.json`;
  }
}
