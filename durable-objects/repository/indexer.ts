// Stages the objects of one pack: it resolves deltas, checks each object, and checks that nothing points to what is
// missing. Memory grows with the count of objects, and not with their size. A rebuild from R2 goes the same way.

import { deflateSync } from "node:zlib";
import { refuse } from "../../core/errors.ts";
import { type ObjectType, objectId } from "../../core/git-objects.ts";
import { formatBytes } from "../../core/limits.ts";
import { type CommitLinks, parseCommit } from "./format/commit.ts";
import { applyDelta } from "./format/delta.ts";
import { checkCommit, checkTree, targetOfTag } from "./format/links.ts";
import { TYPES } from "./format/pack.ts";
import { PackReader, type RawEntry } from "./format/pack-reader.ts";
import { idOf, isDirectory, SUBMODULE_MODE } from "./format/tree.ts";
import {
  COMMIT_MAX_PARENTS,
  DELTA_MAX_DEPTH,
  INLINE_OBJECT_MAX_BYTES,
  PACK_INFLATED_MAX_BYTES,
  PACK_MAX_OBJECTS,
  PACK_MAX_PARENTS,
  WAITING_DELTAS_MAX_BYTES,
} from "./limits.ts";
import { type Form, newReading, type ObjectStore, type Reading } from "./object-store.ts";
import { Pace } from "./pace.ts";
import type { Chunks } from "./streams.ts";

type Known = Pick<Form, "type" | "depth">;

/** Every depth from the limit on counts the same. */
const KNOWN = new Map(
  TYPES.map((type) => [type, Array.from({ length: DELTA_MAX_DEPTH + 1 }, (_, depth): Known => ({ type, depth }))]),
);

type Delta = RawEntry & { kind: "delta" };

/** Gives the number under which they are staged. A refusal leaves nothing behind. */
export async function stagePack(
  objects: ObjectStore,
  packId: string,
  chunks: Chunks,
  treeMaxBytes: number,
  /** It may have the quirks of an old history. */
  isForeign: boolean,
): Promise<number> {
  const staged = objects.stage(packId);
  try {
    await new Indexer(objects, staged, treeMaxBytes, isForeign).read(chunks);
    return staged;
  } catch (error) {
    objects.discard(staged);
    throw error;
  }
}

class Indexer {
  readonly #objects: ObjectStore;
  readonly #staged: number;
  readonly #reading: Reading;
  readonly #pace = new Pace();
  /** A first push need not ask the store what it has. */
  readonly #wasEmpty: boolean;
  /** What it has staged. The values are shared, so an entry costs no more than its place in the map. */
  readonly #added = new Map<string, Known>();
  readonly #idsByStart = new Map<number, string>();
  /** What has been pointed to, and has not come yet. */
  readonly #expected = new Map<string, ObjectType>();
  readonly #commits = new Map<string, CommitLinks>();
  /** Deltas whose base comes later in the pack, by that base's id or start. */
  readonly #waiting = new Map<string | number, Delta[]>();
  #waitingBytes = 0;
  #inflatedBytes = 0;
  #parentCount = 0;
  readonly #treeMaxBytes: number;
  readonly #isForeign: boolean;

  constructor(objects: ObjectStore, staged: number, treeMaxBytes: number, isForeign: boolean) {
    this.#isForeign = isForeign;
    this.#treeMaxBytes = treeMaxBytes;
    this.#objects = objects;
    this.#staged = staged;
    this.#reading = newReading(staged);
    this.#wasEmpty = objects.isEmpty;
  }

  async read(chunks: Chunks): Promise<void> {
    for await (const first of new PackReader(chunks).entries()) {
      // The loop also meets those that are added on the way.
      for (const ready = [first]; ready.length > 0; ) {
        const entry = ready.pop() as RawEntry;
        const id = await this.#take(entry);
        if (id === undefined) continue;
        this.#idsByStart.set(entry.start, id);
        if (this.#waiting.size > 0) for (const delta of this.#release(id, entry.start)) ready.push(delta);
      }
    }
    for (const base of this.#waiting.keys())
      refuse(
        "invalid_request",
        `The pack has a delta whose base, ${typeof base === "string" ? base : `at byte ${base}`}, is missing.`,
      );
    for (const [id, type] of this.#expected) {
      const remedy = type === "commit" ? " If this is a shallow clone, run git fetch --unshallow first." : "";
      refuse("invalid_request", `The ${type} ${id} is missing: neither the pack nor the repository has it.${remedy}`);
    }
    await this.#linkCommits();
  }

  /** Gives its id, unless it has to wait. */
  async #take(entry: RawEntry): Promise<string | undefined> {
    const { size, offset, length } = entry;
    const place = { baseId: null, dataSize: size, depth: 0, offset, length };
    if (entry.kind === "streamed") {
      await this.#count(size);
      if (this.#isNew(entry.id, "blob")) this.#add({ id: entry.id, type: "blob", size, ...place }, null);
      return entry.id;
    }
    if (entry.kind === "whole") return this.#store(entry.type, entry.data, place, entry.compressed, undefined);
    const baseId = typeof entry.base === "string" ? entry.base : this.#idsByStart.get(entry.base);
    const about = baseId && this.#about(baseId);
    if (!baseId || !about) return this.#hold(entry);
    const base = await this.#objects.content(baseId, this.#reading);
    const content = applyDelta(base, entry.data);
    // Each push may add a link to a chain, and reading would get slower for ever. SQLite alone has the whole form.
    const whole = about.depth >= DELTA_MAX_DEPTH ? deflateSync(content) : undefined;
    if (whole && whole.length <= INLINE_OBJECT_MAX_BYTES)
      return this.#store(
        about.type,
        content,
        { ...place, dataSize: content.length, length: whole.length },
        whole,
        base,
      );
    return this.#store(about.type, content, { ...place, baseId, depth: about.depth + 1 }, entry.compressed, base);
  }

  async #store(
    type: ObjectType,
    content: Buffer,
    place: Omit<Form, "id" | "type" | "size">,
    compressed: Buffer,
    base: Buffer | undefined,
  ): Promise<string> {
    await this.#count(content.length);
    const id = objectId(type, content);
    this.#reading.cache.set(id, content);
    if (!this.#isNew(id, type)) return id;
    this.#add({ id, type, size: content.length, ...place }, compressed);
    if (type === "tree") {
      if (content.length > this.#treeMaxBytes)
        refuse("too_large", `The directory ${id} lists over ${formatBytes(this.#treeMaxBytes)} of names and ids.`);
      for (const entry of checkTree(id, content, base, this.#isForeign))
        if (entry.mode !== SUBMODULE_MODE) this.#expect(idOf(entry), isDirectory(entry) ? "tree" : "blob");
    } else if (type === "commit") {
      checkCommit(id, content, this.#isForeign);
      const links = parseCommit(content);
      if (links.parentIds.length > COMMIT_MAX_PARENTS)
        refuse("too_large", `The commit ${id} has more than ${COMMIT_MAX_PARENTS} parents.`);
      this.#parentCount += links.parentIds.length;
      if (this.#parentCount > PACK_MAX_PARENTS)
        refuse("too_large", `The pack's commits have over ${PACK_MAX_PARENTS} parents. Push an earlier commit first.`);
      this.#commits.set(id, links);
      this.#expect(links.treeId, "tree");
      for (const parentId of links.parentIds) this.#expect(parentId, "commit");
    } else if (type === "tag") {
      const target = targetOfTag(id, content, this.#isForeign);
      this.#expect(target.id, target.type);
    }
    return id;
  }

  #add(form: Form, compressed: Buffer | null): void {
    this.#objects.add(this.#staged, form, compressed);
    this.#added.set(form.id, KNOWN.get(form.type)?.[Math.min(form.depth, DELTA_MAX_DEPTH)] as Known);
  }

  #about(id: string): Known | undefined {
    return this.#added.get(id) ?? (this.#wasEmpty ? undefined : this.#objects.about(id));
  }

  #count(bytes: number): Promise<void> | undefined {
    this.#inflatedBytes += bytes;
    if (this.#inflatedBytes > PACK_INFLATED_MAX_BYTES)
      refuse(
        "too_large",
        `The pack inflates past the limit of ${formatBytes(PACK_INFLATED_MAX_BYTES)}. Push an earlier commit first.`,
      );
    return this.#pace.step(bytes);
  }

  #isNew(id: string, type: ObjectType): boolean {
    const expected = this.#expected.get(id);
    if (expected) checkType(id, type, expected);
    this.#expected.delete(id);
    return !this.#about(id);
  }

  #expect(id: string, type: ObjectType): void {
    const known = this.#expected.get(id) ?? this.#about(id)?.type;
    if (known) checkType(id, known, type);
    else this.#expected.set(id, type);
    if (this.#expected.size + this.#added.size > PACK_MAX_OBJECTS)
      refuse("too_large", `The pack points to more than the ${PACK_MAX_OBJECTS} new objects that it may hold.`);
  }

  #hold(delta: Delta): undefined {
    this.#waitingBytes += delta.size + delta.length + 200;
    if (this.#waitingBytes > WAITING_DELTAS_MAX_BYTES)
      refuse(
        "too_large",
        `Over ${formatBytes(WAITING_DELTAS_MAX_BYTES)} of the pack's deltas lack their base, or come before it.`,
      );
    const waiting = this.#waiting.get(delta.base) ?? [];
    // A copy, or it would keep all that was read with it.
    waiting.push({ ...delta, compressed: Buffer.from(delta.compressed) });
    this.#waiting.set(delta.base, waiting);
  }

  *#release(...bases: (string | number)[]): Generator<Delta> {
    for (const base of bases) {
      for (const delta of this.#waiting.get(base) ?? []) {
        this.#waitingBytes -= delta.size + delta.length + 200;
        yield delta;
      }
      this.#waiting.delete(base);
    }
  }

  /** Parents first, where a pack has them last. */
  async #linkCommits(): Promise<void> {
    const stack = [...this.#commits.keys()];
    for (let id = stack.pop(); id !== undefined; id = stack.pop()) {
      const links = this.#commits.get(id);
      if (!links) continue;
      const unlinked = links.parentIds.filter((parentId) => this.#commits.has(parentId));
      if (unlinked.length > 0) {
        stack.push(id);
        for (const parentId of unlinked) stack.push(parentId);
        continue;
      }
      this.#objects.addToGraph(id, links);
      this.#commits.delete(id);
      await this.#pace.step();
    }
  }
}

function checkType(id: string, type: ObjectType, expected: ObjectType): void {
  if (type !== expected) refuse("invalid_request", `The object ${id} is used both as a ${type} and as a ${expected}.`);
}
