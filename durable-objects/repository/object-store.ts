// A pack's objects are staged, and then become visible all at once. An id has one form that counts, the first to be
// visible; a delta's base is stored before it; and all that a visible object points to is visible.
import { inflateSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import { invariant, refuse } from "../../core/errors.ts";
import type { ObjectType } from "../../core/git-objects.ts";
import type { CommitLinks } from "./format/commit.ts";
import { applyDelta, refuseLargeDelta } from "./format/delta.ts";
import { parseTree, type TreeEntry } from "./format/tree.ts";
import {
  CONTENT_CACHE_BYTES,
  INLINE_OBJECT_MAX_BYTES,
  WHOLE_INFLATE_MAX_BYTES,
  WHOLE_OBJECT_MAX_BYTES,
} from "./limits.ts";
import type { Origin } from "./origin.ts";
import { type Chunks, inflating } from "./streams.ts";

export type StoredCommit = CommitLinks & { id: string; generation: number };

export interface OpenFile {
  size: number;
  chunks: Chunks;
}

/** How an object is stored: a zlib stream of its content or, with a base, of a delta. */
export type Form = {
  id: string;
  type: ObjectType;
  size: number;
  baseId: string | null;
  /** Of what the stream inflates to. */
  dataSize: number;
  /** How many deltas lie between it and a whole object. */
  depth: number;
  offset: number;
  length: number;
};

/** `position` rises in the order of storing. Without `compressed`, the stream is in the pack in R2. */
export type ObjectRow = Form & { position: number; packId: string; compressed: ArrayBuffer | null };

/** For one job that reads many objects, with the pack that it is staging, if any. */
export interface Reading {
  cache: LRUCache<string, Buffer>;
  staged?: number;
}

export function newReading(staged?: number): Reading {
  const sizeCalculation = ({ length }: Buffer): number => length + 400;
  return { cache: new LRUCache({ maxSize: CONTENT_CACHE_BYTES, sizeCalculation }), staged };
}

const ROW = `objects.rowid AS position, objects.id, type, size, base_id AS baseId, data_size AS dataSize, depth,
  packs.id AS packId, pack_offset AS offset, compressed_size AS length, compressed`;
const OBJECTS = "objects JOIN packs ON packs.number = objects.pack";
const FIRST_FORM = `FROM ${OBJECTS} WHERE objects.id = ? AND (sequence IS NOT NULL OR pack = ?) ORDER BY sequence NULLS LAST LIMIT 1`;

export class ObjectStore {
  readonly #sql: SqlStorage;
  readonly #origin: Origin;

  constructor(sql: SqlStorage, origin: Origin) {
    this.#sql = sql;
    this.#origin = origin;
    // Whoever was staging these went with the object's last life.
    for (const { number } of sql.exec<{ number: number }>("SELECT number FROM packs WHERE sequence IS NULL").toArray())
      this.discard(number);
  }

  about(id: string, staged = 0): Pick<ObjectRow, "position" | "type" | "size" | "depth"> | undefined {
    const query = `SELECT objects.rowid AS position, type, size, depth ${FIRST_FORM}`;
    return this.#sql.exec<Pick<ObjectRow, "position" | "type" | "size" | "depth">>(query, id, staged).toArray()[0];
  }

  has(id: string): boolean {
    return this.about(id) !== undefined;
  }

  commit(id: string): StoredCommit | undefined {
    return this.about(id) && this.linked(id);
  }

  /** For an id that a ref or another commit gave, and so is known to be there. */
  linked(id: string): StoredCommit | undefined {
    const query = "SELECT tree_id, parent_ids, generation, committed_at_seconds FROM commits WHERE id = ?";
    const [row] = Array.from(this.#sql.exec(query, id).raw<[string, string, number, number]>());
    return row && { id, treeId: row[0], parentIds: JSON.parse(row[1]), generation: row[2], committedAtSeconds: row[3] };
  }

  async tree(id: string, reading?: Reading): Promise<TreeEntry[]> {
    return parseTree(await this.content(id, reading));
  }

  async open(id: string, reading?: Reading): Promise<OpenFile> {
    const row = this.#row(id, reading?.staged);
    const { size, baseId } = row;
    if (baseId || size <= WHOLE_INFLATE_MAX_BYTES) return { size, chunks: [await this.#contentOf(row, reading)] };
    return { size, chunks: inflating(await this.streamOf(row)) };
  }

  content(id: string, reading?: Reading): Buffer | Promise<Buffer> {
    return reading?.cache.get(id) ?? this.#contentOf(this.#row(id, reading?.staged), reading);
  }

  async streamOf({ compressed, packId, offset, length }: ObjectRow): Promise<Chunks> {
    return compressed ? [Buffer.from(compressed)] : this.#origin.streamPack(packId, { offset, length });
  }

  /** By position. It stops early once it holds about `maxBytes`. */
  rowsAt(positions: number[], maxBytes: number): ObjectRow[] {
    const query = `SELECT ${ROW} FROM ${OBJECTS} WHERE objects.rowid IN (SELECT value FROM json_each(?)) ORDER BY objects.rowid`;
    const rows: ObjectRow[] = [];
    let bytes = 0;
    for (const row of this.#sql.exec<ObjectRow>(query, JSON.stringify(positions))) {
      rows.push(row);
      bytes += row.length;
      if (bytes >= maxBytes) break;
    }
    return rows;
  }

  /** Gives the number under which the pack's objects are staged. */
  stage(packId: string): number {
    const query =
      "INSERT INTO packs (id, after_position) VALUES (?, (SELECT coalesce(max(rowid), 0) FROM objects)) RETURNING number";
    return this.#sql.exec<{ number: number }>(query, packId).one().number;
  }

  add(
    staged: number,
    { id, type, size, baseId, dataSize, depth, offset, length }: Form,
    compressed: Uint8Array | null,
  ): void {
    const inline = length <= INLINE_OBJECT_MAX_BYTES ? compressed : null;
    const row = [id, staged, type, size, baseId, dataSize, depth, offset, length, inline];
    this.#sql.exec("INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ...row);
  }

  /** Its parents must have been added. */
  addToGraph(id: string, { treeId, parentIds, committedAtSeconds }: CommitLinks): void {
    const generations = parentIds.map((parentId) => {
      const parent = this.linked(parentId);
      invariant(parent, `commit ${id} was stored before its parent`);
      return parent.generation;
    });
    const generation = generations.reduce((highest, one) => Math.max(highest, one), 0) + 1;
    const row = [id, treeId, JSON.stringify(parentIds), generation, committedAtSeconds];
    this.#sql.exec("INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?, ?)", ...row);
  }

  reveal(staged: number, sequence: number): void {
    this.#sql.exec("UPDATE packs SET sequence = ? WHERE number = ?", sequence, staged);
  }

  discard(staged: number): void {
    const own = "FROM objects WHERE pack = ?1 AND rowid > (SELECT after_position FROM packs WHERE number = ?1)";
    const isAlone = "NOT EXISTS (SELECT 1 FROM objects other WHERE other.id = commits.id AND other.pack <> ?1)";
    this.#sql.exec(`DELETE FROM commits WHERE id IN (SELECT id ${own} AND type = 'commit') AND ${isAlone}`, staged);
    this.#sql.exec(`DELETE ${own}`, staged);
    this.#sql.exec("DELETE FROM packs WHERE number = ?", staged);
  }

  async #contentOf(row: ObjectRow, reading: Reading | undefined): Promise<Buffer> {
    const chain = [row];
    let content: Buffer | undefined;
    for (let { baseId } = row; baseId; { baseId } = chain.at(-1) as ObjectRow) {
      content = reading?.cache.get(baseId);
      if (content) break;
      chain.push(this.#row(baseId, reading?.staged));
    }
    for (const { id, size, compressed, packId, offset, length } of chain.reverse()) {
      if (size > WHOLE_OBJECT_MAX_BYTES) refuseLargeDelta();
      const data = inflateSync(compressed ?? (await this.#origin.readPack(packId, { offset, length })));
      content = content ? applyDelta(content, data) : data;
      reading?.cache.set(id, content);
    }
    return content as Buffer;
  }

  #row(id: string, staged = 0): ObjectRow {
    const [row] = this.#sql.exec<ObjectRow>(`SELECT ${ROW} ${FIRST_FORM}`, id, staged).toArray();
    return row ?? refuse("not_found", `The repository has no object ${id}. It may be a submodule's.`);
  }
}
