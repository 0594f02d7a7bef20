import { refuse } from "../../core/errors.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import type { RefView } from "../../core/operations/history.ts";
import { REFS_MAX_COUNT } from "./limits.ts";
import { quote } from "./names.ts";
import type { RefUpdate } from "./origin.ts";

const BRANCH_PREFIX = "refs/heads/";
const TAG_PREFIX = "refs/tags/";
const DRAFT_PREFIX = "refs/drafts/";
const SELECT_REFS = "SELECT name, target_id AS id, peeled_id AS peeledId FROM refs";
const IS_LISTED = `name NOT GLOB '${DRAFT_PREFIX}*'`;

export const NULL_ID = "0".repeat(40);

export type Ref = { name: string; id: string; peeledId: string | null };

export const branchRef = (branch: string): string => BRANCH_PREFIX + branch;

export const draftRef = (owner: string): string => `${DRAFT_PREFIX}${owner}/head`;

export const receiptsOf = (owner: string): string => `${DRAFT_PREFIX}${owner}/published/`;

/** The receipt of the owner's last publish. It points to what that draft became on main. */
export const receiptRef = (owner: string, draftId: string, status: string): string =>
  `${receiptsOf(owner)}${draftId}-${status}`;

/** Holds the refs of the sessions whose commits are the project's. */
export const SHARED_OWNER = "sessions";

/** An owner whose name ends so sees nothing but its own objects. */
export const ALONE_SUFFIX = ".alone";

export const sessionRef = (owner: string, sessionId: string): string => `${DRAFT_PREFIX}${owner}/${sessionId}`;

/** Keeps a commit readable that a session has been at, wherever its branch goes afterwards. */
export const checkpointRef = (owner: string, id: string): string => `${DRAFT_PREFIX}${owner}/${id}`;

/** Leads from a code host's commit to the checkpoint that holds its files. */
export const snapshotRef = (owner: string, id: string): string => `${DRAFT_PREFIX}${owner}/snapshot-${id}`;

const ownerOfRef = (ref = ""): string | undefined => (ref.startsWith(DRAFT_PREFIX) ? ref.split("/")[2] : undefined);

export const isCheckpoint = ([first]: RefUpdate[]): boolean => ownerOfRef(first?.ref) === SHARED_OWNER;

/** A pack that comes for a draft, or for a session that is not shared, is its owner's. */
export function ownerOfPack(updates: RefUpdate[]): string | undefined {
  return isCheckpoint(updates) ? undefined : ownerOfRef(updates[0]?.ref);
}

const quoteRef = (ref: string): string => quote(ref.replace(BRANCH_PREFIX, ""));

export class Refs {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  target(ref: string): string | null {
    return this.#first("SELECT target_id FROM refs WHERE name = ?", ref);
  }

  /** In git's order, and without drafts. */
  all(): Ref[] {
    return this.#sql.exec<Ref>(`${SELECT_REFS} WHERE ${IS_LISTED} ORDER BY name`).toArray();
  }

  /** `folder` ends in "/", and "0" is the character after that. */
  under(folder: string): Ref[] {
    return this.#sql
      .exec<Ref>(`${SELECT_REFS} WHERE name > ? AND name < ?`, folder, `${folder.slice(0, -1)}0`)
      .toArray();
  }

  /** What a branch of that name points to, or else a tag in the end. The name may be in full, but not a draft's. */
  resolve(name: string): string | null {
    const peel = (ref: string): string | null =>
      this.#first("SELECT coalesce(peeled_id, target_id) FROM refs WHERE name = ?", ref);
    const isFull = name.startsWith(BRANCH_PREFIX) || name.startsWith(TAG_PREFIX);
    return isFull ? peel(name) : (peel(branchRef(name)) ?? peel(TAG_PREFIX + name));
  }

  /** What an annotated tag points to in the end, while a ref has it. */
  peeled(tagId: string): string | null {
    return this.#first("SELECT peeled_id FROM refs WHERE target_id = ? LIMIT 1", tagId);
  }

  /** The branches and the tags. */
  page(limit: number, cursor: string): Page<RefView> {
    const query = `SELECT name, coalesce(peeled_id, target_id) AS sha FROM refs
      WHERE name > ? AND name NOT GLOB 'refs/notes/*' AND ${IS_LISTED} ORDER BY name LIMIT ?`;
    const { items, nextCursor } = toPage(
      this.#sql.exec<{ name: string; sha: string }>(query, cursor, limit + 1).toArray(),
      limit,
      ({ name }) => name,
    );
    const views = items.map(
      ({ name, sha }): RefView =>
        name.startsWith(TAG_PREFIX)
          ? { kind: "tag", name: name.slice(TAG_PREFIX.length), sha }
          : { kind: "branch", name: name.slice(BRANCH_PREFIX.length), sha },
    );
    return { items: views, nextCursor };
  }

  isEmpty(): boolean {
    return this.#first(`SELECT name FROM refs WHERE ${IS_LISTED} LIMIT 1`) === null;
  }

  /** Refuses unless `ref` is at `expectedId`; for null, unless it can be created. */
  expect(ref: string, expectedId: string | null): void {
    const head = this.target(ref);
    if (head !== expectedId) {
      const state = head
        ? `is now at ${head}. Read it and apply your change again`
        : "does not exist. Expect null to create it";
      refuse("ref_moved", `The branch ${quoteRef(ref)} ${state}.`, { head });
    }
    const rival = head ? null : this.#rivalOf(ref);
    if (rival) {
      refuse(
        "invalid_request",
        `Git cannot keep a branch ${quoteRef(ref)} beside the branch ${quoteRef(rival)}. Choose another name.`,
      );
    }
  }

  /** For the moves of one transaction, each of which it is told of beforehand. It counts the refs at most once. */
  limiter(): (update: RefUpdate) => void {
    let count: number | undefined;
    return ({ ref, oldId, newId }) => {
      if (oldId || !newId || ref.startsWith(DRAFT_PREFIX)) return;
      count ??= this.#sql.exec<{ count: number }>(`SELECT count(*) AS count FROM refs WHERE ${IS_LISTED}`).one().count;
      if (count++ >= REFS_MAX_COUNT)
        refuse("too_large", `A repository holds at most ${REFS_MAX_COUNT} branches and tags. Delete some first.`);
    };
  }

  move({ ref, oldId, newId, peeledId }: RefUpdate): void {
    this.expect(ref, oldId);
    if (newId) this.#sql.exec("INSERT OR REPLACE INTO refs VALUES (?, ?, ?)", ref, newId, peeledId ?? null);
    else this.#sql.exec("DELETE FROM refs WHERE name = ?", ref);
  }

  /** A clone keeps refs as files, so `a` and `a/b` exclude each other. "0" is the character after "/". */
  #rivalOf(ref: string): string | null {
    const above = [...ref.matchAll(/\//g)].map(({ index }) => ref.slice(0, index));
    return (
      above.find((name) => this.target(name)) ??
      this.#first("SELECT name FROM refs WHERE name > ? AND name < ? LIMIT 1", `${ref}/`, `${ref}0`)
    );
  }

  #first(query: string, ...bindings: string[]): string | null {
    const [row] = Array.from(this.#sql.exec(query, ...bindings).raw<[string]>());
    return row?.[0] ?? null;
  }
}
