import { type ErrorCode, refuse } from "../../../core/errors.ts";
import { SILENCE_MAX_MS, TRANSFER_MAX_MS } from "./limits.ts";

/** Ends a transfer that stalls or never ends, which would keep every later import or sync waiting. */
export class Watchdog implements Disposable {
  readonly #controller = new AbortController();
  readonly #deadlineAtMs = Date.now() + TRANSFER_MAX_MS;
  readonly signal = this.#controller.signal;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor() {
    this.touch();
  }

  touch(): void {
    clearTimeout(this.#timer);
    if (Date.now() >= this.#deadlineAtMs) this.#controller.abort();
    if (!this.signal.aborted) this.#timer = setTimeout(() => this.#controller.abort(), SILENCE_MAX_MS);
  }

  /** `subject` starts the message of a refusal. */
  async *read(stream: ReadableStream<Uint8Array>, code: ErrorCode, subject: string): AsyncGenerator<Uint8Array> {
    const reader = stream.getReader();
    // It repeats the error of a stream that broke.
    this.signal.addEventListener("abort", () => void reader.cancel().catch(() => {}));
    for (;;) {
      const next = await reader.read().catch(() => undefined);
      if (this.signal.aborted) refuse(code, `${subject} stalled, or took too long. Try again.`);
      if (!next) refuse(code, `${subject} was cut off. Try again.`);
      if (next.done) return clearTimeout(this.#timer);
      this.touch();
      yield next.value;
    }
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    this.#controller.abort();
  }
}
