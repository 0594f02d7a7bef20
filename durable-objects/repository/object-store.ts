// The visible objects. An id has one stored form, the first, and all that a visible object points to is visible.
import { inflateSync } from "node:zlib";
import { invariant } from "../../core/errors.ts";
import { parseCommit } from "./format/commit.ts";
import type { PackEntry } from "./format/pack.ts";
import { parseTree, type TreeEntry } from "./format/tree.ts";
import { INLINE_OBJECT_MAX_BYTES, WHOLE_INFLATE_MAX_BYTES } from "./limits.ts";
import type { Origin } from "./origin.ts";
import { type Chunks, inflating } from "./streams.ts";

export interface StoredPack {
  id: string;
  entries: PackEntry[];
}

export type StoredCommit = { id: string; treeId: string; generation: number; committedAtSeconds: number };

export interface OpenFile {
  size: number;
  chunks: Chunks;
}

type ObjectRow = { size: number; packId: string; offset: number; length: number; compressed: ArrayBuffer | null };

export class ObjectStore {
  readonly #sql: SqlStorage;
  readonly #origin: Origin;

  constructor(sql: SqlStorage, origin: Origin) {
    this.#sql = sql;
    this.#origin = origin;
  }

  has(id: string): boolean {
    return this.#sql.exec("SELECT 1 FROM objects WHERE id = ?", id).toArray().length > 0;
  }

  commit(id: string): StoredCommit | undefined {
    return this.#sql
      .exec<StoredCommit>(
        "SELECT id, tree_id AS treeId, generation, committed_at_seconds AS committedAtSeconds FROM commits WHERE id = ?",
        id,
      )
      .toArray()[0];
  }

  async tree(id: string): Promise<TreeEntry[]> {
    const { packId, offset, length, compressed } = this.#row(id);
    return parseTree(inflateSync(compressed ?? (await this.#origin.readPack(packId, { offset, length }))));
  }

  sizeOf(id: string): number {
    return this.#sql.exec<{ size: number }>("SELECT size FROM objects WHERE id = ?", id).one().size;
  }

  async open(id: string): Promise<OpenFile> {
    const { size, packId, offset, length, compressed } = this.#row(id);
    if (compressed && size <= WHOLE_INFLATE_MAX_BYTES) return { size, chunks: [inflateSync(compressed)] };
    const source = compressed ? [Buffer.from(compressed)] : await this.#origin.streamPack(packId, { offset, length });
    return { size, chunks: inflating(source) };
  }

  add(pack: StoredPack): void {
    for (const { id, type, size, offset, compressed } of pack.entries) {
      const inline = compressed.length <= INLINE_OBJECT_MAX_BYTES ? compressed : null;
      const row = [id, type, size, pack.id, offset, compressed.length, inline];
      this.#sql.exec("INSERT OR IGNORE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)", ...row);
      if (type === "commit") this.#addToGraph(id, inflateSync(compressed));
    }
  }

  #addToGraph(id: string, content: Buffer): void {
    const { treeId, parentIds, committedAtSeconds } = parseCommit(content);
    const generations = parentIds.map((parentId) => {
      const parent = this.commit(parentId);
      invariant(parent, `commit ${id} was stored before its parent`);
      return parent.generation;
    });
    const row = [id, treeId, JSON.stringify(parentIds), Math.max(0, ...generations) + 1, committedAtSeconds];
    this.#sql.exec("INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?, ?)", ...row);
  }

  #row(id: string): ObjectRow {
    return this.#sql
      .exec<ObjectRow>(
        `SELECT size, pack_id AS packId, pack_offset AS offset, compressed_size AS length, compressed
         FROM objects WHERE id = ?`,
        id,
      )
      .one();
  }
}
