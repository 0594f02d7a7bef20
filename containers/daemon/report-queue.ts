// Reports are numbered, and kept until the shard or the session says that they are durable.
import { KIB, MIB } from "../../core/limits.ts";
import { afterTurn } from "./flushing.ts";

/** A frame is closed past this. */
const FRAME_MAX_CHARACTERS = 256 * KIB;

/** No more than this is sent ahead of the acknowledgements, which bounds what the object holds in memory. */
const UNACKNOWLEDGED_MAX_CHARACTERS = 4 * MIB;

/** Log lines wait this long for company, or for their attempt's outcome, to spare the shard a commit each. */
const TRACE_DELAY_MS = 50;

export class ReportQueue<Report extends { type: string }> {
  readonly #send: (frame: string) => void;
  readonly #onDurable: (report: Report) => void;
  readonly #kept: { report: Report; text: string }[] = [];
  #acknowledged = 0;
  /** How many of the kept reports have been sent on this socket, and their size. */
  #sentCount = 0;
  #sentCharacters = 0;
  #traceTimer: NodeJS.Timeout | undefined;

  constructor(send: (frame: string) => void, onDurable: (report: Report) => void) {
    this.#send = send;
    this.#onDurable = onDurable;
  }

  get isEmpty(): boolean {
    return this.#kept.length === 0;
  }

  unacknowledged(): Report[] {
    return this.#kept.map(({ report }) => report);
  }

  add(report: Report): void {
    this.#kept.push({ report, text: JSON.stringify(report) });
    if (report.type === "traced") this.#traceTimer ??= setTimeout(() => this.flush(), TRACE_DELAY_MS);
    else afterTurn(this);
  }

  acknowledge(through: number): void {
    if (through <= this.#acknowledged) return;
    const wasHeldBack = this.#sentCharacters >= UNACKNOWLEDGED_MAX_CHARACTERS;
    for (const { report, text } of this.#kept.splice(0, through - this.#acknowledged)) {
      this.#sentCount--;
      this.#sentCharacters -= text.length;
      this.#onDurable(report);
    }
    this.#acknowledged = through;
    if (wasHeldBack) this.flush();
  }

  resend(): void {
    this.#sentCount = 0;
    this.#sentCharacters = 0;
    this.flush();
  }

  flush(): void {
    clearTimeout(this.#traceTimer);
    this.#traceTimer = undefined;
    while (this.#sentCount < this.#kept.length && this.#sentCharacters < UNACKNOWLEDGED_MAX_CHARACTERS) {
      let reports = "";
      for (let next = this.#kept[this.#sentCount]; next && reports.length < FRAME_MAX_CHARACTERS; ) {
        reports += reports ? `,${next.text}` : next.text;
        this.#sentCharacters += next.text.length;
        next = this.#kept[++this.#sentCount];
      }
      this.#send(`{"type":"reports","through":${this.#acknowledged + this.#sentCount},"reports":[${reports}]}`);
    }
  }
}
