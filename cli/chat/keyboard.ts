import { createInterface, type Interface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

/** Lines that come within this of each other were pasted, and are one message. */
const PASTE_MS = 30;

/** A person at a terminal. Their Ctrl-C reaches the process as it would without it. */
export class Keyboard {
  readonly #terminal: Interface = createInterface({ input: process.stdin, output: process.stderr });
  readonly #lines: string[] = [];
  #isClosed = false;
  #wake = (): void => {};

  constructor() {
    this.#terminal.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
    this.#terminal.on("line", (line) => {
      this.#lines.push(line);
      this.#wake();
    });
    this.#terminal.on("close", () => {
      this.#isClosed = true;
      this.#wake();
    });
  }

  /** What was typed before a question was shown is no answer to it. */
  forgetTyped(): void {
    this.#lines.length = 0;
  }

  /** Undefined at the end of the input, or once `signal` has stopped it. */
  async read(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
    signal?.addEventListener("abort", () => this.#wake(), { once: true });
    while (!signal?.aborted) {
      const text = this.#lines.splice(0).join("\n");
      if (text.trim()) return text;
      if (this.#isClosed) break;
      this.#terminal.setPrompt(prompt);
      this.#terminal.prompt();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      for (let count = 0; count !== this.#lines.length; await sleep(PASTE_MS)) count = this.#lines.length;
    }
    process.stderr.write("\n");
    return undefined;
  }

  close(): void {
    this.#terminal.close();
  }
}
