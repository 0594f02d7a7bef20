/** About 10 ms of work. The clock stands still while a Worker computes, so work is counted. */
const SLICE_BYTES = 4_000_000;
const STEP_BYTES = 20_000;

/** Lets other requests in during a long walk, since SQLite itself never waits. */
export class Pace {
  #spent = 0;

  /** Await what it gives. */
  step(bytes = 0): Promise<void> | undefined {
    this.#spent += STEP_BYTES + bytes;
    if (this.#spent < SLICE_BYTES) return undefined;
    this.#spent = 0;
    return scheduler.wait(0);
  }
}
