// What begins to wait within a few seconds is one round of pushes. A round holds only its span of time: who is told,
// and of what, is worked out at each attempt, so nothing goes out that has been answered or is no longer theirs.
import { messageOf } from "../../core/errors.ts";
import { type PushOutcome, type PushRound, placeOf } from "../../core/inbox.ts";

/** A round begins this long after its first entry, and no sooner than the second after the round before. */
export const PUSH_GATHER_MS = 2000;
export const PUSH_GAP_MS = 15_000;

/** The wait triples with each failure, so the last attempt comes after about an hour and a half. */
const RETRY_FIRST_MS = 5000;
export const PUSH_MAX_ATTEMPTS = 8;

/** Further ones wait, so that a push service which never answers holds no more than this. */
const ROUNDS_AT_ONCE_MAX_COUNT = 4;

interface Gathering {
  /** Earlier entries are in a round. */
  fromMs: number;
  dueAtMs?: number;
}

type Row = { id: number; round: string; attempts: number; due_at: number };

const retryAtMs = (attempts: number, nowMs: number): number => nowMs + RETRY_FIRST_MS * 3 ** (attempts - 1);

export class PushOutbox {
  readonly #sql: SqlStorage;
  readonly #kv: SyncKvStorage;
  readonly #send: (round: PushRound) => Promise<PushOutcome>;
  readonly #busyIds = new Set<number>();

  constructor({ sql, kv }: DurableObjectStorage, send: (round: PushRound) => Promise<PushOutcome>) {
    this.#sql = sql;
    this.#kv = kv;
    this.#send = send;
  }

  /** For a new entry. Gives its time, which no round covers yet. */
  note(nowMs: number): number {
    const { fromMs, dueAtMs } = this.#gathering;
    if (dueAtMs === undefined)
      this.#gathering = { fromMs, dueAtMs: Math.max(nowMs + PUSH_GATHER_MS, fromMs + PUSH_GAP_MS) };
    return Math.max(nowMs, fromMs);
  }

  /** A round that is under way is looked at again too, in case the object is reset meanwhile. */
  nextDueAtMs(nowMs: number): number {
    const [next] = this.#idle(1);
    const watchAtMs = this.#busyIds.size > 0 ? nowMs + RETRY_FIRST_MS : Infinity;
    return Math.min(this.#gathering.dueAtMs ?? Infinity, next?.due_at ?? Infinity, watchAtMs);
  }

  startDue(nowMs: number): Promise<void>[] {
    const { fromMs, dueAtMs = Infinity } = this.#gathering;
    if (dueAtMs <= nowMs) {
      this.#add({ after: placeOf({ sinceMs: fromMs }), before: placeOf({ sinceMs: nowMs + 1 }) }, 0, nowMs);
      this.#gathering = { fromMs: nowMs + 1 };
    }
    const due = this.#idle(ROUNDS_AT_ONCE_MAX_COUNT).filter(({ due_at }) => due_at <= nowMs);
    return due.map((row) => this.#attempt(row, nowMs));
  }

  get #gathering(): Gathering {
    return this.#kv.get<Gathering>("gathering pushes") ?? { fromMs: 0 };
  }

  set #gathering(gathering: Gathering) {
    this.#kv.put("gathering pushes", gathering);
  }

  /** Those that there is room for, the next first. */
  #idle(limit: number): Row[] {
    const query = "SELECT * FROM push_rounds WHERE id NOT IN (SELECT value FROM json_each(?)) ORDER BY due_at LIMIT ?";
    const room = Math.min(limit, ROUNDS_AT_ONCE_MAX_COUNT - this.#busyIds.size);
    return this.#sql.exec<Row>(query, JSON.stringify([...this.#busyIds]), room).toArray();
  }

  #add(round: PushRound, attempts: number, dueAtMs: number): void {
    this.#sql.exec("INSERT INTO push_rounds VALUES (NULL, ?, ?, ?)", JSON.stringify(round), attempts, dueAtMs);
  }

  async #attempt({ id, ...row }: Row, nowMs: number): Promise<void> {
    const round: PushRound = JSON.parse(row.round);
    const attempts = row.attempts + 1;
    const mayRetry = attempts < PUSH_MAX_ATTEMPTS;
    // Written first, so that an attempt that a reset cuts short is made again.
    const query = "UPDATE push_rounds SET attempts = ?, due_at = ? WHERE id = ?";
    this.#sql.exec(query, attempts, retryAtMs(attempts, nowMs), id);
    this.#busyIds.add(id);
    const outcome = await this.#send(round).catch((error) => {
      if (attempts === 1) console.error(`Pushes wait: ${messageOf(error)}`);
    });
    this.#busyIds.delete(id);
    if (outcome || !mayRetry) this.#sql.exec("DELETE FROM push_rounds WHERE id = ?", id);
    if (outcome?.nextCursor) this.#add({ ...round, cursor: outcome.nextCursor }, 0, nowMs);
    if (outcome?.failedIds.length && mayRetry)
      this.#add({ ...round, onlyIds: outcome.failedIds }, attempts, retryAtMs(attempts, nowMs));
  }
}
