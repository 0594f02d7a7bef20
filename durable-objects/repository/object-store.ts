// A pack's objects are staged, and then become visible all at once. An id has one form that counts, the first to be
// visible; a delta's base is stored before it; and all that a visible object points to is visible. A draft's
// objects never become visible, except in its owner's store.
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
import { ALONE_SUFFIX } from "./refs.ts";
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

/** What a pack needs of an object. A tuple, since each named column of each row costs as much as its bytes do. */
export type StoredEntry = [type: ObjectType, baseId: string | null, dataSize: number, compressed: ArrayBuffer | null];

/** For one job that reads many objects, with the pack that it is staging, if any. */
export interface Reading {
  cache: LRUCache<string, Buffer>;
  staged?: number;
}

export function newReading(staged?: number, maxSize = CONTENT_CACHE_BYTES): Reading {
  const sizeCalculation = ({ length }: Buffer): number => length + 400;
  return { cache: new LRUCache({ maxSize, sizeCalculation }), staged };
}

export type About = Pick<ObjectRow, "type" | "size" | "depth">;

type Place = Pick<ObjectRow, "id" | "position" | "baseId">;

type Placed = { pack: number; sequence: number | null };

// Subqueries, since SQLite plans a join again each time that it is run, which doubles the cost of a look-up.
const PLACED = "pack, (SELECT sequence FROM packs WHERE number = pack) AS sequence";
const ROW = `rowid AS position, id, type, size, base_id AS baseId, data_size AS dataSize, depth, pack_offset AS offset,
  compressed_size AS length, compressed, (SELECT packs.id FROM packs WHERE number = pack) AS packId`;

const IS_STAGED = "sequence IS NULL AND owner IS NULL";
const LAST_POSITION = "SELECT coalesce(max(rowid), 0) FROM objects";

/** Racing pushes may each have stored the object. */
function firstForm<Row extends Placed>(rows: Row[], staged: number | undefined): Row | undefined {
  const visible = rows
    .filter(({ sequence }) => sequence !== null)
    .sort((a, b) => Number(a.sequence) - Number(b.sequence));
  return visible[0] ?? rows.find(({ pack }) => pack === staged);
}

export class ObjectStore {
  readonly #sql: SqlStorage;
  readonly #origin: Origin;
  readonly #owner: string | undefined;

  constructor(sql: SqlStorage, origin: Origin, owner?: string) {
    this.#sql = sql;
    this.#origin = origin;
    this.#owner = owner;
    if (owner) return;
    // Whoever was staging these went with the object's last life.
    for (const { number } of sql.exec<{ number: number }>(`SELECT number FROM packs WHERE ${IS_STAGED}`).toArray())
      this.discard(number);
  }

  withDraftsOf(owner: string): ObjectStore {
    return new ObjectStore(this.#sql, this.#origin, owner);
  }

  get isEmpty(): boolean {
    if (this.#owner) return false;
    return this.#sql.exec("SELECT 1 FROM packs WHERE sequence IS NOT NULL LIMIT 1").toArray().length === 0;
  }

  about(id: string, staged?: number): About | undefined {
    return this.#formAmong(
      this.#sql.exec<About & Placed>(`SELECT type, size, depth, ${PLACED} FROM objects WHERE id = ?`, id).toArray(),
      staged,
    );
  }

  placesOf(ids: string[]): Place[] {
    const query = `SELECT id, rowid AS position, base_id AS baseId, ${PLACED} FROM objects
      WHERE id IN (SELECT value FROM json_each(?))`;
    const forms = Map.groupBy(this.#sql.exec<Placed & Place>(query, JSON.stringify(ids)), ({ id }) => id);
    return ids.map((id) => this.#formAmong(forms.get(id) ?? [], undefined) ?? refuseMissing(id));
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
    return { size, chunks: inflating(await this.#streamOf(row)) };
  }

  content(id: string, reading?: Reading): Buffer | Promise<Buffer> {
    return reading?.cache.get(id) ?? this.#contentOf(this.#row(id, reading?.staged), reading);
  }

  /** The zlib stream of an object that is too large for its row. */
  streamAt(position: number): Promise<Chunks> {
    return this.#streamOf(this.#sql.exec<ObjectRow>(`SELECT ${ROW} FROM objects WHERE rowid = ?`, position).one());
  }

  /** By position. It stops early once it holds about `maxBytes`. */
  entriesAt(positions: number[], maxBytes: number): StoredEntry[] {
    const query = `SELECT type, base_id, data_size, compressed FROM objects
      WHERE rowid IN (SELECT value FROM json_each(?)) ORDER BY rowid`;
    const entries: StoredEntry[] = [];
    let bytes = 0;
    for (const entry of this.#sql.exec(query, JSON.stringify(positions)).raw<StoredEntry>()) {
      entries.push(entry);
      bytes += entry[3]?.byteLength ?? 0;
      if (bytes >= maxBytes) break;
    }
    return entries;
  }

  /** Gives the number under which the pack's objects are staged. */
  stage(packId: string): number {
    const query = `INSERT INTO packs (id, after_position) VALUES (?, (${LAST_POSITION})) RETURNING number`;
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

  revealTo(staged: number, owner: string): void {
    this.#sql.exec("UPDATE packs SET owner = ? WHERE number = ?", owner, staged);
  }

  discard(staged: number): void {
    const own = "FROM objects WHERE pack = ?1 AND rowid > (SELECT after_position FROM packs WHERE number = ?1)";
    const isAlone = "NOT EXISTS (SELECT 1 FROM objects other WHERE other.id = commits.id AND other.pack <> ?1)";
    this.#sql.exec(`DELETE FROM commits WHERE id IN (SELECT id ${own} AND type = 'commit') AND ${isAlone}`, staged);
    this.#sql.exec(`DELETE ${own}`, staged);
    this.#sql.exec("DELETE FROM packs WHERE number = ?", staged);
    // SQLite gives the freed rowids out again, also to packs that began after them.
    this.#sql.exec(`UPDATE packs SET after_position = min(after_position, (${LAST_POSITION})) WHERE ${IS_STAGED}`);
  }

  async #streamOf({ compressed, packId, offset, length }: ObjectRow): Promise<Chunks> {
    return compressed ? [Buffer.from(compressed)] : this.#origin.streamPack(packId, { offset, length });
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

  #formAmong<Row extends Placed>(rows: Row[], staged: number | undefined): Row | undefined {
    const form = this.#owner?.endsWith(ALONE_SUFFIX)
      ? rows.find(({ pack }) => pack === staged)
      : firstForm(rows, staged);
    if (form || !this.#owner) return form;
    const query = "SELECT 1 FROM packs WHERE number = ? AND owner = ?";
    return rows.find(({ pack }) => this.#sql.exec(query, pack, this.#owner).toArray().length > 0);
  }

  #row(id: string, staged: number | undefined): ObjectRow {
    const rows = this.#sql.exec<ObjectRow & Placed>(`SELECT ${ROW}, ${PLACED} FROM objects WHERE id = ?`, id).toArray();
    return this.#formAmong(rows, staged) ?? refuseMissing(id);
  }
}

function refuseMissing(id: string): never {
  refuse("not_found", `The repository has no object ${id}.`);
}
