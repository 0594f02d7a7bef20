// The packs of the latest large clones as they were sent, kept in R2 under what was asked for.
// Any of them may be dropped at any time.
import { messageOf } from "../../../core/errors.ts";
import { CACHED_CLONE_MIN_OBJECTS, CACHED_CLONES_MAX_COUNT } from "../limits.ts";
import type { Origin } from "../origin.ts";

const KEYS = "cached_clones";

export class CloneCache {
  readonly #kv: SyncKvStorage;
  readonly #origin: Origin;
  #isKeeping = false;
  #lastNoted: string | undefined;

  constructor(kv: SyncKvStorage, origin: Origin) {
    this.#kv = kv;
    this.#origin = origin;
  }

  /** One that cannot be read is made again. */
  async open(key: string): Promise<ReadableStream<Uint8Array> | undefined> {
    return this.#keys().includes(key) ? this.#origin.streamClone(key).catch(() => undefined) : undefined;
  }

  /** Whether the last call named the same clone. */
  isRepeat(key: string): boolean {
    const isRepeat = this.#lastNoted === key;
    this.#lastNoted = key;
    return isRepeat;
  }

  /** Passes a pack on, and keeps it once all of it has been read. One at a time, since each holds a part in memory. */
  async *keeping(key: string, objectCount: number, pack: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    if (objectCount < CACHED_CLONE_MIN_OBJECTS || this.#isKeeping) return yield* pack;
    this.#isKeeping = true;
    const upload = this.#origin.uploadClone(key);
    let isWhole = true;
    const giveUp = (error: unknown): void => {
      isWhole = false;
      console.error(`A clone was not cached: ${messageOf(error)}`);
    };
    try {
      for await (const chunk of pack) {
        if (isWhole) await upload.write(chunk).catch(giveUp);
        yield chunk;
      }
      if (isWhole)
        await upload
          .finish()
          .then(() => this.#list(key))
          .catch(giveUp);
    } finally {
      this.#isKeeping = false;
      await upload.abandon();
    }
  }

  #keys(): string[] {
    return this.#kv.get<string[]>(KEYS) ?? [];
  }

  async #list(key: string): Promise<void> {
    const keys = [...new Set([key, ...this.#keys()])];
    const dropped = keys.splice(CACHED_CLONES_MAX_COUNT);
    this.#kv.put(KEYS, keys);
    for (const old of dropped) await this.#origin.deleteClone(old);
  }
}
