// The repository as R2 holds it: packs, and a numbered ref log that says which packs count and where the refs are.
// Neither is ever overwritten. Beside them are cached clones, which nothing depends on.

import type { Actor } from "../../core/audit.ts";
import { invariant, refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { formatBytes } from "../../core/limits.ts";
import { Upload } from "../../core/upload.ts";
import { PACK_MAX_BYTES } from "./limits.ts";
import { type Chunks, inLargeChunks } from "./streams.ts";

export const LOG_VERSION = 3;
const SEQUENCE_DIGITS = 12;

export interface RefUpdate {
  /** In full, such as `refs/heads/main`. */
  ref: string;
  /** null when the ref did not exist. */
  oldId: string | null;
  /** null deletes it. */
  newId: string | null;
  /** For a tag object: what it points to in the end. */
  peeledId?: string;
}

export interface LogEntry {
  /** Version 1 had no deletes, no tags and no deltas, and version 2 no records. */
  version: number;
  atMs: number;
  actor?: Actor;
  /** null when the update needed no new object. */
  packId: string | null;
  updates: RefUpdate[];
  /** A fact beside the refs that a rebuild must bring back, under its key in the object's storage. null deletes it. */
  record?: { key: string; value: object | null };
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
  readonly #clonePrefix: string;

  constructor(bucket: R2Bucket, key: (name: string) => string) {
    this.#bucket = bucket;
    this.#packPrefix = key("packs/");
    this.#logPrefix = key("log/");
    this.#clonePrefix = key("clones/");
  }

  /** Its id is random, not its checksum: R2 takes one write a second to a key, and two commits can be alike. */
  async putPack(bytes: Uint8Array): Promise<string> {
    const packId = newId("pack");
    await reach(() => this.#bucket.put(this.#packKey(packId), bytes));
    return packId;
  }

  /** Gives its bytes too, where they were few. */
  async receivePack(chunks: Chunks): Promise<{ id: string; bytes: Buffer | undefined }> {
    const id = newId("pack");
    const upload = new Upload(this.#bucket, this.#packKey(id));
    try {
      let total = 0;
      for await (const chunk of chunks) {
        total += chunk.length;
        if (total > PACK_MAX_BYTES)
          refuse(
            "too_large",
            `The pack is larger than the limit of ${formatBytes(PACK_MAX_BYTES)}. Push an earlier commit first.`,
          );
        await reach(() => upload.write(chunk));
      }
      return { id, bytes: await reach(() => upload.finish()) };
    } finally {
      await upload.abandon();
    }
  }

  /** Only for one that the log does not name. One that stays behind does no harm. */
  async deletePack(packId: string): Promise<void> {
    await reach(() => this.#bucket.delete(this.#packKey(packId))).catch(() => {});
  }

  async readPack(packId: string, range: R2Range): Promise<Buffer> {
    const pack = await this.#get(this.#packKey(packId), range);
    return Buffer.from(await reach(() => pack.arrayBuffer()));
  }

  async streamPack(packId: string, range?: R2Range): Promise<Chunks> {
    return inLargeChunks((await this.#get(this.#packKey(packId), range)).body);
  }

  uploadClone(key: string): Upload {
    return new Upload(this.#bucket, this.#clonePrefix + key);
  }

  async streamClone(key: string): Promise<ReadableStream<Uint8Array> | undefined> {
    return (await reach(() => this.#bucket.get(this.#clonePrefix + key)))?.body;
  }

  deleteClone(key: string): Promise<void> {
    return this.#bucket.delete(this.#clonePrefix + key);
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
        invariant(entry.version <= LOG_VERSION, `${key} is at version ${entry.version}, from a newer Foldwork`);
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
