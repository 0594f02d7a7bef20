// SQLite is the result of applying the ref log's entries in order. An entry is applied here first and then saved to R2,
// strictly in order, so R2 always holds a prefix of the log and that prefix holds all that was acknowledged.

import { inflateSync } from "node:zlib";
import type { Actor } from "../../core/audit.ts";
import { Refusal } from "../../core/errors.ts";
import type { Announcements } from "./announcements.ts";
import { parseCommit } from "./format/commit.ts";
import type { PackEntry } from "./format/pack.ts";
import { stagePack } from "./indexer.ts";
import { COMMIT_MAX_BYTES, LOG_RETRY_MS } from "./limits.ts";
import type { ObjectStore } from "./object-store.ts";
import { LOG_VERSION, type LogEntry, type Origin, type RefUpdate } from "./origin.ts";
import { ownerOfPack, type Refs } from "./refs.ts";

const SEQUENCE_KEY = "log_sequence";
/** Absent until SQLite has caught up with R2: a new repository and one that lost its storage look alike. */
const RESTORED_KEY = "restored";

type UnsavedEntry = { sequence: number; entry: string };

export interface StagedPack {
  id: string;
  staged: number;
}

export class RefLog {
  readonly #state: DurableObjectState;
  readonly #storage: DurableObjectStorage;
  readonly #origin: Origin;
  readonly #objects: ObjectStore;
  readonly #refs: Refs;
  readonly #announcements: Announcements;
  #restoring: Promise<void> | undefined;
  #saving: Promise<void> | undefined;
  #retryIsSet = false;

  constructor(
    state: DurableObjectState,
    origin: Origin,
    objects: ObjectStore,
    refs: Refs,
    announcements: Announcements,
  ) {
    this.#state = state;
    this.#storage = state.storage;
    this.#origin = origin;
    this.#objects = objects;
    this.#refs = refs;
    this.#announcements = announcements;
  }

  /** For a commit that was built here. `pack` is already in R2. A refusal changes nothing. */
  publish(update: RefUpdate, pack: { id: string; entries: PackEntry[] } | undefined, actor: Actor): void {
    this.#commit(() => {
      this.#refs.limiter()(update);
      this.#refs.move(update);
      if (!pack) return this.#append([update], undefined, actor);
      const staged = this.#objects.stage(pack.id);
      for (const { compressed, ...entry } of pack.entries.filter(({ id }) => !this.#objects.has(id))) {
        this.#objects.add(
          staged,
          { ...entry, baseId: null, dataSize: entry.size, depth: 0, length: compressed.length },
          compressed,
        );
        if (entry.type === "commit") this.#objects.addToGraph(entry.id, parseCommit(inflateSync(compressed)));
      }
      this.#append([update], { id: pack.id, staged }, actor);
    });
  }

  /** Gives why each ref that did not move was refused. The pack stays staged if none moved. */
  publishEach(
    updates: RefUpdate[],
    pack: StagedPack | undefined,
    isAtomic: boolean,
    actor: Actor,
  ): Map<string, string> {
    const refused = new Map<string, string>();
    try {
      this.#commit(() => {
        const moved: RefUpdate[] = [];
        const admit = this.#refs.limiter();
        for (const { ref, oldId, newId, peeledId } of updates) {
          try {
            const update = { ref, oldId, newId, peeledId };
            admit(update);
            this.#refs.move(update);
            moved.push(update);
          } catch (error) {
            if (!(error instanceof Refusal)) throw error;
            refused.set(ref, error.message);
            if (isAtomic) throw error;
          }
        }
        if (moved.length > 0) this.#append(moved, pack, actor);
      });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    return refused;
  }

  /** Makes a pack's objects visible, and moves no ref. */
  keep(pack: StagedPack, actor: Actor): void {
    this.#commit(() => this.#append([], pack, actor));
  }

  /** Stores a value that outlasts a rebuild, once the log is saved. */
  record(key: string, value: object | null): void {
    if (JSON.stringify(this.#storage.kv.get(key) ?? null) === JSON.stringify(value)) return;
    this.#commit(() => {
      this.#apply({ key, value });
      this.#append([], undefined, undefined, { key, value });
    });
  }

  /** Returns once R2 has every entry published so far. */
  async save(): Promise<void> {
    const wanted = this.#sequence();
    for (let oldest = this.#oldestUnsaved(); oldest && oldest.sequence <= wanted; oldest = this.#oldestUnsaved()) {
      this.#saving ??= this.#saveEntry(oldest).finally(() => {
        this.#saving = undefined;
      });
      await this.#saving;
    }
  }

  /** Sets the next alarm itself, since the runtime gives up on a failing one after six tries. */
  async retry(): Promise<void> {
    this.#retryIsSet = false;
    await this.save()
      .then(() => this.#announcements.flush())
      .catch(() => this.#setRetry());
  }

  /** Returns once SQLite holds all that R2 does. A rebuild that is cut off goes on from where it was. */
  async restore(): Promise<void> {
    if (this.#storage.kv.get(RESTORED_KEY)) return;
    this.#restoring ??= this.#replay().finally(() => {
      this.#restoring = undefined;
    });
    await this.#restoring;
  }

  async #replay(): Promise<void> {
    for await (const { packId, updates, record } of this.#origin.logAfter(this.#sequence())) {
      const staged = packId ? await this.#stageAgain(packId, ownerOfPack(updates)) : undefined;
      this.#storage.transactionSync(() => {
        for (const update of updates) this.#refs.move(update);
        if (record) this.#apply(record);
        this.#advance(staged, updates);
      });
      // The alarm was lost too, and a record may call for work, as a link does for a sync.
      if (record) this.#setRetry();
    }
    this.#storage.kv.put(RESTORED_KEY, true);
  }

  async #stageAgain(packId: string, owner: string | undefined): Promise<number> {
    const objects = owner ? this.#objects.withDraftsOf(owner) : this.#objects;
    try {
      return await stagePack(objects, packId, await this.#origin.streamPack(packId), COMMIT_MAX_BYTES, true);
    } catch (error) {
      // It was whole when it was accepted, so this is no fault of the caller's.
      if (!(error instanceof Refusal) || error.code === "unavailable") throw error;
      throw new Error(`R2's copy of ${packId} is damaged. ${error.message}`);
    }
  }

  /** The one commit point. */
  #commit(work: () => void): void {
    this.#storage.transactionSync(work);
    // Stored along with the transaction, so a crash before `save` cannot leave the entry waiting for ever.
    this.#setRetry();
  }

  #apply({ key, value }: NonNullable<LogEntry["record"]>): void {
    if (value) this.#storage.kv.put(key, value);
    else this.#storage.kv.delete(key);
  }

  #append(updates: RefUpdate[], pack: StagedPack | undefined, actor?: Actor, record?: LogEntry["record"]): void {
    const entry: LogEntry = {
      version: LOG_VERSION,
      atMs: Date.now(),
      actor,
      packId: pack?.id ?? null,
      updates,
      record,
    };
    this.#storage.sql.exec(
      "INSERT INTO unsaved_log VALUES (?, ?)",
      this.#advance(pack?.staged, updates),
      JSON.stringify(entry),
    );
  }

  #advance(staged: number | undefined, updates: RefUpdate[]): number {
    const sequence = this.#sequence() + 1;
    const owner = ownerOfPack(updates);
    if (staged !== undefined && owner) this.#objects.revealTo(staged, owner);
    else if (staged !== undefined) this.#objects.reveal(staged, sequence);
    this.#storage.kv.put(SEQUENCE_KEY, sequence);
    return sequence;
  }

  async #saveEntry({ sequence, entry }: UnsavedEntry): Promise<void> {
    if (!(await this.#origin.putLogEntry(sequence, entry))) await this.#startOver(sequence);
    this.#storage.sql.exec("DELETE FROM unsaved_log WHERE sequence = ?", sequence);
    this.#announcements.add(sequence, JSON.parse(entry));
  }

  /**
   * SQLite was set back to an earlier time, or a write from before it was lost arrived late. R2 is the origin, and
   * nothing from `sequence` on was acknowledged here. Throwing in this block resets the object, which then rebuilds.
   */
  #startOver(sequence: number): Promise<never> {
    return this.#state.blockConcurrencyWhile(async () => {
      await this.#storage.deleteAll();
      await this.#storage.sync();
      throw new Error(`R2 has another ref-log entry ${sequence}. The repository rebuilds from R2; try again.`);
    });
  }

  #setRetry(): void {
    if (this.#retryIsSet) return;
    this.#retryIsSet = true;
    void this.#storage.setAlarm(Date.now() + LOG_RETRY_MS);
  }

  #sequence(): number {
    return this.#storage.kv.get<number>(SEQUENCE_KEY) ?? 0;
  }

  #oldestUnsaved(): UnsavedEntry | undefined {
    return this.#storage.sql.exec<UnsavedEntry>("SELECT * FROM unsaved_log ORDER BY sequence LIMIT 1").toArray()[0];
  }
}
