// The ref log's entries on their way to the push trigger: in order, at least once, and only once R2 has them.
// One whose run is over a limit stays, for that workflow alone. Those behind it go on, since they may end other runs.
import { messageOf } from "../../core/errors.ts";
import type { RefMoves, Waiting } from "../../core/protocol/ref-moves.ts";
import { Turns } from "../shared/turns.ts";
import type { LogEntry } from "./origin.ts";
import { isCheckpoint } from "./refs.ts";

const PREFIX = "moved ";
/** One call of the Worker starts the runs of a delivery, and its subrequests are limited. So a large push goes in parts. */
const PART_MAX_UPDATES = 10;
const DELIVERY_MAX_PARTS = 20;
/** Keeps the delivery off the path of the answer, and lets a burst of commits share one. */
const GATHER_MS = 50;

const keyOf = (sequence: number, start: number): string =>
  `${PREFIX}${String(sequence).padStart(12, "0")} ${String(start).padStart(6, "0")}`;

type Deliver = (moves: RefMoves[], blocked: Waiting) => Promise<Waiting[]>;

export class Announcements {
  readonly #kv: SyncKvStorage;
  readonly #deliver: Deliver;
  readonly #turns = new Turns();
  #isScheduled = false;

  constructor(kv: SyncKvStorage, deliver: Deliver) {
    this.#kv = kv;
    this.#deliver = deliver;
  }

  add(sequence: number, { actor, updates: all }: LogEntry): void {
    const updates = all.filter(({ ref, oldId, newId }) => /^refs\/(heads|tags)\//.test(ref) && oldId !== newId);
    if (!actor || updates.length === 0 || isCheckpoint(all)) return;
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

  /** Throws if any is left. */
  flush(): Promise<void> {
    return this.#turns.take(PREFIX, async () => {
      const blocked = new Set<string>();
      for (let startAfter: string | undefined; ; ) {
        const page = [...this.#kv.list<RefMoves>({ prefix: PREFIX, startAfter, limit: DELIVERY_MAX_PARTS })];
        if (page.length === 0) break;
        startAfter = page.at(-1)?.[0];
        const due = page.filter(([, { waitingFor }]) => !waitingFor?.every((place) => blocked.has(place)));
        if (due.length > 0) await this.#send(due, blocked);
      }
      if (blocked.size > 0) throw new Error("The organization is at its limit of live runs.");
    });
  }

  async #send(due: [key: string, part: RefMoves][], blocked: Set<string>): Promise<void> {
    const left = await this.#deliver(
      due.map(([, part]) => part),
      [...blocked],
    );
    for (const [index, [key, part]] of due.entries()) {
      const waitingFor = left[index] ?? [];
      if (waitingFor.length === 0) this.#kv.delete(key);
      else if (waitingFor.length !== part.waitingFor?.length) this.#kv.put(key, { ...part, waitingFor });
      for (const place of waitingFor) blocked.add(place);
    }
  }
}
