// Keeps count of what a batch is doing and what it is only waiting for, which tells when it can give its lease back.
import type { StepHost } from "../step-host.ts";

/** Through a longer wait with nothing else to do, a batch suspends. */
export const HOLD_MAX_MS = 3000;

/** After this long without a turn of the event loop, nothing starts until other runs have had one. */
const SLICE_MS = 10;

/** The same by count, for a clock that stands still. */
const SLICE_STARTS = 5000;

export interface PacerOwner {
  /** Starts whatever can start. */
  pump(): void;
  /** Comes after everything that could be done without waiting. */
  onTurn(): void;
  fail(error: unknown): void;
}

export class Pacer {
  /** Nothing more starts, and nothing that is parked goes on. */
  isStopping = false;
  readonly #host: StepHost;
  readonly #owner: PacerOwner;
  #busyCount = 0;
  #parked: { untilMs: number; resume(): void }[] = [];
  #cancelTurn: (() => void) | undefined;
  #sliceEndsAtMs = 0;
  #sliceStarts = 0;
  #alarm: { atMs: number; cancel(): void } | undefined;
  #isClosed = false;

  constructor(host: StepHost, owner: PacerOwner) {
    this.#host = host;
    this.#owner = owner;
  }

  get isBusy(): boolean {
    return this.#busyCount > 0;
  }

  get hasTurnComing(): boolean {
    return this.#cancelTurn !== undefined;
  }

  get parkedUntilMs(): number {
    return Math.min(...this.#parked.map(({ untilMs }) => untilMs));
  }

  /** Work that throws fails the batch. */
  spawn(work: () => Promise<void>): void {
    this.#busyCount++;
    work()
      .catch((error) => this.#owner.fail(error))
      .then(() => {
        this.#busyCount--;
        this.poke();
      });
  }

  /** For spawned work. It never resolves in a batch that suspends first. */
  park(untilMs: number): Promise<void> {
    this.#busyCount--;
    this.requestTurn();
    return new Promise((resume) => this.#parked.push({ untilMs, resume }));
  }

  poke(): void {
    if (this.#isClosed) return;
    this.requestTurn();
    this.#owner.pump();
  }

  /** Counts as a start when it says yes. */
  mayStart(nowMs: number): boolean {
    this.requestTurn();
    return !this.isStopping && nowMs < this.#sliceEndsAtMs && this.#sliceStarts++ < SLICE_STARTS;
  }

  requestTurn(): void {
    if (this.#cancelTurn || this.#isClosed) return;
    this.#sliceEndsAtMs = this.#host.nowMs() + SLICE_MS;
    this.#sliceStarts = 0;
    this.#cancelTurn = this.#host.setTimer(0, () => {
      this.#cancelTurn = undefined;
      this.#turn();
    });
  }

  /** Makes sure of a turn at that time or earlier. */
  wakeAt(atMs: number): void {
    if (this.#isClosed || atMs >= (this.#alarm?.atMs ?? Number.POSITIVE_INFINITY)) return;
    this.#alarm?.cancel();
    const cancel = this.#host.setTimer(Math.max(0, atMs - this.#host.nowMs()), () => {
      this.#alarm = undefined;
      this.#turn();
    });
    this.#alarm = { atMs, cancel };
  }

  close(): void {
    this.#isClosed = true;
    this.isStopping = true;
    this.#cancelTurn?.();
    this.#alarm?.cancel();
  }

  #turn(): void {
    const nowMs = this.#host.nowMs();
    for (const parked of this.isStopping ? [] : this.#parked.splice(0)) {
      if (parked.untilMs > nowMs) this.#parked.push(parked);
      else {
        this.#busyCount++;
        parked.resume();
      }
    }
    this.#owner.onTurn();
  }
}
