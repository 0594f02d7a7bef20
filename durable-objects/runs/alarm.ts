/** One alarm serves all of a shard's timers. Setting it is a write, so it only ever moves earlier. */
export class Alarm {
  readonly #storage: DurableObjectStorage;
  #atMs = Number.POSITIVE_INFINITY;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  /** An alarm from before a reset may be the only thing that knows of a timer. */
  async load(): Promise<void> {
    this.#atMs = (await this.#storage.getAlarm()) ?? Number.POSITIVE_INFINITY;
  }

  fired(): void {
    this.#atMs = Number.POSITIVE_INFINITY;
  }

  ringBy(atMs: number | undefined, nowMs: number): void {
    if (atMs === undefined) return;
    // An alarm set for the present moment is reported to stall.
    const wantedMs = Math.max(atMs, nowMs + 1);
    if (wantedMs >= this.#atMs) return;
    this.#atMs = wantedMs;
    void this.#storage.setAlarm(wantedMs);
  }
}
