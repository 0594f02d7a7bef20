// A flow's callback may await a timer or I/O outside its steps. Were the flow suspended then, nothing would wake it.
// The runtime can tell who starts I/O, but only whether anyone's is pending, so this errs towards keeping the lease.
import type { Runtime } from "../runtime.ts";

/** Covers work that the runtime does not list as pending, such as hashing on another thread. */
const PRESUMED_PENDING_MS = 250;

/** After this, what is pending is taken to be someone else's, or a connection that is kept open. */
const PENDING_MAX_MS = 60_000;

export class OwnIo {
  readonly #runtime: Runtime;
  #startedAtMs = Number.NEGATIVE_INFINITY;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  note(): void {
    this.#startedAtMs = this.#runtime.nowMs();
  }

  mayBePending(): boolean {
    const ageMs = this.#runtime.nowMs() - this.#startedAtMs;
    if (ageMs < PRESUMED_PENDING_MS || (ageMs < PENDING_MAX_MS && this.#runtime.io?.isPending())) return true;
    this.#startedAtMs = Number.NEGATIVE_INFINITY;
    return false;
  }
}
