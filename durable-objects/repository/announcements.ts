// The ref log's entries on their way to the push trigger: in order, at least once, and only once R2 has them.
import { messageOf } from "../../core/errors.ts";
import type { RefMoves } from "../../core/protocol/ref-moves.ts";
import type { LogEntry } from "./origin.ts";
import { Turns } from "./turns.ts";

const PREFIX = "moved ";
/** One call of the Worker starts the runs of a delivery, and its subrequests are limited. So a large push goes in parts. */
const PART_MAX_UPDATES = 10;
const DELIVERY_MAX_PARTS = 20;
/** Keeps the delivery off the path of the answer, and lets a burst of commits share one. */
const GATHER_MS = 50;

const keyOf = (sequence: number, start: number): string =>
  `${PREFIX}${String(sequence).padStart(12, "0")} ${String(start).padStart(6, "0")}`;

export class Announcements {
  readonly #kv: SyncKvStorage;
  readonly #deliver: (moves: RefMoves[]) => Promise<void>;
  readonly #turns = new Turns();
  #isScheduled = false;

  constructor(kv: SyncKvStorage, deliver: (moves: RefMoves[]) => Promise<void>) {
    this.#kv = kv;
    this.#deliver = deliver;
  }

  add(sequence: number, { actor, updates: all }: LogEntry): void {
    const updates = all.filter(({ ref, oldId, newId }) => /^refs\/(heads|tags)\//.test(ref) && oldId !== newId);
    if (!actor || updates.length === 0) return;
    for (let start = 0; start < updates.length; start += PART_MAX_UPDATES) {
      const part: RefMoves = { sequence, actor, updates: updates.slice(start, start + PART_MAX_UPDATES) };
      this.#kv.put(keyOf(sequence, start), part);
    }
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setTimeout(() => {
      this.#isScheduled = false;
      // The alarm that each commit sets tries again.
      this.flush().catch((error) => console.error(`Push triggers wait: ${messageOf(error)}`));
    }, GATHER_MS);
  }

  flush(): Promise<void> {
    return this.#turns.take(PREFIX, async () => {
      for (;;) {
        const waiting = new Map(this.#kv.list<RefMoves>({ prefix: PREFIX, limit: DELIVERY_MAX_PARTS }));
        if (waiting.size === 0) return;
        await this.#deliver([...waiting.values()]);
        for (const key of waiting.keys()) this.#kv.delete(key);
      }
    });
  }
}
