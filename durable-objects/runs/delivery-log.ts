// Entries of the delivery log ride the journal to history, so an entry costs its shard no row of its own.
import {
  type Arrival,
  CAPPED_MAX_ENTRIES,
  CAPPED_WINDOW_MS,
  type DeliveryEntry,
  runWithInputOf,
  type Verdict,
} from "../../core/deliveries.ts";
import type { KeyStore } from "../../core/engine/store.ts";
import { isInline, type StoredValue } from "../../core/values.ts";
import type { Journal } from "./journal.ts";
import type { Subscribers } from "./subscribers.ts";

/** Past the cap, an alert hears of the count no more often than this. */
const ALERT_PERIOD_MS = 10_000;

/** Of one window. It is kept as a receipt, which expires with it. */
interface Tally {
  listed: number;
  counted: number;
  /** Of the entry that holds the count. */
  countId?: string;
  untold: number;
  toldAtMs: number;
}

export interface Logged {
  keepsInput: boolean;
  alertCount?: number;
}

/** The first delivery has the body. A retry's headers tell why it came. */
function headersOf(input: StoredValue): Arrival["excerpt"] {
  if (!isInline(input)) return undefined;
  const { headers, query } = JSON.parse(input).payload;
  return { headers, query };
}

export class DeliveryLog {
  readonly #journal: Journal;
  readonly #keys: KeyStore;
  readonly #subscribers: Subscribers;

  constructor(journal: Journal, keys: KeyStore, subscribers: Subscribers) {
    this.#subscribers = subscribers;
    this.#journal = journal;
    this.#keys = keys;
  }

  /** `count` requests like this one came. Call it inside a commit. */
  add(arrival: Arrival, verdict: Verdict, input: StoredValue | undefined, count: number, nowMs: number): Logged {
    const entry: DeliveryEntry = { ...arrival, ...verdict };
    if (verdict.outcome === "duplicate")
      return this.#write({ ...entry, excerpt: input ? headersOf(input) : undefined });
    const unheld = runWithInputOf(verdict.actions) ? undefined : input;
    const isCapped = !arrival.replay && (verdict.outcome === "refused" || verdict.outcome === "handshake");
    return isCapped ? this.#addCapped(entry, unheld, count, nowMs) : this.#write(entry, unheld);
  }

  #addCapped(entry: DeliveryEntry, input: StoredValue | undefined, count: number, nowMs: number): Logged {
    const { route, memberId, outcome, refusal } = entry;
    const key = JSON.stringify(["tally", route, refusal?.code]);
    const stored = this.#keys.receipt(key);
    const current = stored && stored.expiresAtMs > nowMs ? stored : undefined;
    const tally: Tally = current ? JSON.parse(current.answer) : { listed: 0, counted: 0, untold: 0, toldAtMs: 0 };
    const isListed = count === 1 && tally.listed < CAPPED_MAX_ENTRIES;
    let logged: Logged;
    if (isListed) {
      tally.listed++;
      logged = this.#write(entry, input);
    } else {
      tally.countId ??= entry.id;
      tally.counted += count;
      logged = this.#write({ id: tally.countId, route, memberId, outcome, refusal, actions: [], count: tally.counted });
    }
    tally.untold += count;
    if (refusal && (isListed || nowMs - tally.toldAtMs >= ALERT_PERIOD_MS)) {
      logged.alertCount = tally.untold;
      Object.assign(tally, { untold: 0, toldAtMs: nowMs });
    }
    const expiresAtMs = current?.expiresAtMs ?? nowMs + CAPPED_WINDOW_MS;
    this.#keys.saveReceipt(key, { digest: null, answer: JSON.stringify(tally), expiresAtMs });
    return logged;
  }

  #write(entry: DeliveryEntry, input?: StoredValue): Logged {
    this.#journal.addDelivery(entry, input);
    this.#subscribers.publishDelivery(entry);
    return { keepsInput: input !== undefined };
  }
}
