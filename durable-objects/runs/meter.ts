// Holds tokens and members to their limits. One shard, the holder's home, keeps its tally, and a start goes there unless
// a key places it elsewhere. So counting costs no call, and no isolate can get round it. Another shard borrows starts
// from the home, more at a time the more it uses, and gives the rest back at its next alarm.
//
// Tallies are stored at the alarm too, not with each start: a reset forgets what was counted since the last one.

import type { Admit } from "../../core/engine/starts.ts";
import { dayOf, type Metered, minus, plus, roomOf, type Tally, tallyAt } from "../../core/engine/tally.ts";
import { type Answer, Refusal, unwrap } from "../../core/errors.ts";

/** Also the most by which each other shard can make a refusal come early. */
const LOAN_MAX_COUNT = 64;
/** A loan is at most this part of what is left, so near a limit little is lent. */
const LOAN_MAX_SHARE = 1 / 16;
const PRUNED_AT_ONCE = 100;

const KEY_PREFIX = "tally/";
const keyOf = (holderId: string, atMs: number): string => `${KEY_PREFIX}${dayOf(atMs).slice(0, 7)}/${holderId}`;

export interface Lent {
  count: number;
  atMs: number;
}

export interface Home {
  lendStarts(metered: Metered, wanted: number): Promise<Answer<Lent>>;
  returnStarts(metered: Metered, lent: Lent): Promise<void>;
}

interface Loan extends Lent {
  metered: Metered;
  usedCount: number;
  asking?: Promise<void>;
}

/** A refusal, so that the rest of its commit goes on. It never leaves `admitting`. */
export class NeedsLoan extends Refusal {
  constructor() {
    super({ code: "over_limit", message: "The shard must borrow starts." });
  }
}

export class Meter {
  readonly #kv: SyncKvStorage;
  readonly #index: number;
  readonly #shard: (index: number) => Home;
  readonly #unsaved = new Map<string, Tally>();
  readonly #loans = new Map<string, Loan>();

  constructor(kv: SyncKvStorage, index: number, shard: (index: number) => Home) {
    this.#kv = kv;
    this.#index = index;
    this.#shard = shard;
  }

  /** While this is true the shard's alarm must keep calling `settle`. */
  get needsAlarm(): boolean {
    return this.#unsaved.size > 0 || this.#loans.size > 0;
  }

  tally({ holderId, limits }: Metered, nowMs: number): Tally {
    return tallyAt(this.#unsaved.get(holderId) ?? this.#kv.get<Tally>(keyOf(holderId, nowMs)), limits, nowMs);
  }

  /** For a commit inside `admitting`. `admit` is the shard's other check, and what that refuses is not counted. */
  around(admit: Admit, metered: Metered | undefined, nowMs: number): Admit {
    if (!metered) return admit;
    return (count, areNew) => {
      if (!areNew) return;
      if (metered.homeShard === this.#index) {
        const tally = this.tally(metered, nowMs);
        roomOf(tally, metered.limits);
        admit(count, areNew);
        this.#unsaved.set(metered.holderId, plus(tally, 1));
      } else {
        const loan = this.#loans.get(metered.holderId);
        if (!loan?.count) throw new NeedsLoan();
        admit(count, areNew);
        loan.count--;
        loan.usedCount++;
      }
    };
  }

  /** Runs `start` again once the shard has borrowed what it lacked, or refuses as the home does. */
  async admitting<Result>(metered: Metered | undefined, start: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await start();
      } catch (error) {
        if (!(metered && error instanceof NeedsLoan)) throw error;
        await this.#borrow(metered);
      }
    }
  }

  /** At the home, inside a commit. */
  lend(metered: Metered, wanted: number, nowMs: number): Lent {
    const tally = this.tally(metered, nowMs);
    const count = Math.max(1, Math.min(wanted, Math.floor(roomOf(tally, metered.limits) * LOAN_MAX_SHARE)));
    this.#unsaved.set(metered.holderId, plus(tally, count));
    return { count, atMs: tally.atMs };
  }

  /** At the home, inside a commit. */
  takeBack(metered: Metered, { count, atMs }: Lent, nowMs: number): void {
    this.#unsaved.set(metered.holderId, minus(this.tally(metered, nowMs), count, atMs));
  }

  /** Inside the alarm's commit. */
  settle(nowMs: number): void {
    for (const [holderId, tally] of this.#unsaved) this.#kv.put(keyOf(holderId, tally.atMs), tally);
    if (this.#unsaved.size > 0) {
      const past = this.#kv.list({ start: KEY_PREFIX, end: keyOf("", nowMs), limit: PRUNED_AT_ONCE });
      for (const [key] of [...past]) this.#kv.delete(key);
    }
    this.#unsaved.clear();
    for (const [holderId, { metered, count, atMs, asking }] of this.#loans) {
      if (asking) continue;
      this.#loans.delete(holderId);
      // Never sent again: one that was taken back twice would raise the limit.
      if (count > 0) this.#shard(metered.homeShard).returnStarts(metered, { count, atMs }).catch(console.error);
    }
  }

  async #borrow(metered: Metered): Promise<void> {
    const loan = this.#loans.get(metered.holderId) ?? { metered, count: 0, usedCount: 0, atMs: 0 };
    if (loan.count > 0) return;
    this.#loans.set(metered.holderId, loan);
    loan.asking ??= this.#shard(metered.homeShard)
      .lendStarts(metered, Math.min(loan.usedCount, LOAN_MAX_COUNT))
      .then((lent) => void Object.assign(loan, unwrap(lent), { metered }))
      .finally(() => {
        loan.asking = undefined;
      });
    await loan.asking;
  }
}
