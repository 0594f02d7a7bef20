// One simulated world: a seed, a clock that jumps from event to event, and the faults that it may inject.

export const FAULTS = [
  "object_reset",
  "commit_lost",
  "commands_lost",
  "executor_lost",
  "sandbox_lost",
  "socket_lost",
  "report_repeated",
  "reply_lost",
  "result_late",
  "alarm_late",
] as const;
export type Fault = (typeof FAULTS)[number];

export class World {
  nowMs = 1_000_000;
  isCalm = false;
  readonly injected = new Map<Fault, number>();
  /** The latest first. Events of one moment keep their order. */
  readonly #events: { atMs: number; happen(): void }[] = [];
  #state: number;
  readonly #storminess: number;

  constructor(seed: number) {
    this.#state = seed;
    this.#storminess = this.pick([0.5, 1, 1, 4]);
  }

  /** From 0 up to 1, by splitmix32. */
  random(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  /** Both ends included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.random() * (high - low + 1));
  }

  pick<const Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  several<Item>(low: number, high: number, make: (index: number) => Item): Item[] {
    return Array.from({ length: this.between(low, high) }, (_, index) => make(index));
  }

  /** Tells whether the fault strikes now, and counts it if so. */
  strikes(fault: Fault, probability: number): boolean {
    if (this.isCalm || !this.chance(probability * this.#storminess)) return false;
    this.injected.set(fault, (this.injected.get(fault) ?? 0) + 1);
    return true;
  }

  after(delayMs: number, happen: () => void): void {
    const atMs = this.nowMs + Math.max(0, delayMs);
    this.#events.splice(this.#events.findLastIndex((event) => event.atMs > atMs) + 1, 0, { atMs, happen });
  }

  /** Tells whether there was an event left. */
  step(): boolean {
    const event = this.#events.pop();
    if (!event) return false;
    this.nowMs = event.atMs;
    event.happen();
    return true;
  }
}
