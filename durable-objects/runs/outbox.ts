// Items on their way out of a shard: in order, at least once, and only once the commit that added them is durable.
import { messageOf } from "../../core/errors.ts";

/** Keeps the delivery off the path of the commit, and lets a burst share one. */
const GATHER_MS = 50;
const RETRY_MAX_MS = 10_000;

export interface Parcel<Item> {
  /** Never used twice by one outbox. */
  sequence: number;
  items: Item[];
}

interface Route<Item> {
  name: string;
  /** A parcel is one row. */
  parcelMaxItems: number;
  deliveryMaxParcels: number;
  deliver(parcels: Parcel<Item>[]): Promise<void>;
}

export class Outbox<Item> {
  /** While it is set, the shard must keep an alarm, which resumes the delivery after a reset. */
  isWaiting: boolean;
  readonly #kv: SyncKvStorage;
  readonly #route: Route<Item>;
  #isScheduled = false;
  #failures = 0;

  constructor(kv: SyncKvStorage, route: Route<Item>) {
    this.#kv = kv;
    this.#route = route;
    this.isWaiting = this.#oldest(1).size > 0;
  }

  /** Call it inside the transaction of the change. */
  add(items: Item[]): void {
    if (items.length === 0) return;
    const { name, parcelMaxItems } = this.#route;
    let sequence = this.#kv.get<number>(`sequence of ${name}`) ?? 0;
    for (let start = 0; start < items.length; start += parcelMaxItems) {
      const parcel: Parcel<Item> = { sequence: ++sequence, items: items.slice(start, start + parcelMaxItems) };
      this.#kv.put(`${name} ${String(sequence).padStart(15, "0")}`, parcel);
    }
    this.#kv.put(`sequence of ${name}`, sequence);
    this.isWaiting = true;
  }

  schedule(): void {
    if (!this.isWaiting || this.#isScheduled) return;
    this.#isScheduled = true;
    setTimeout(() => this.#deliverOldest(), Math.min(GATHER_MS * 2 ** this.#failures, RETRY_MAX_MS));
  }

  async #deliverOldest(): Promise<void> {
    const { name, deliveryMaxParcels, deliver } = this.#route;
    try {
      const parcels = this.#oldest(deliveryMaxParcels);
      await deliver([...parcels.values()]);
      for (const key of parcels.keys()) this.#kv.delete(key);
      this.isWaiting = this.#oldest(1).size > 0;
      this.#failures = 0;
    } catch (error) {
      if (this.#failures++ === 0) console.error(`A shard's ${name} wait: ${messageOf(error)}`);
    }
    this.#isScheduled = false;
    this.schedule();
  }

  #oldest(limit: number): Map<string, Parcel<Item>> {
    return new Map(this.#kv.list<Parcel<Item>>({ prefix: `${this.#route.name} `, limit }));
  }
}
