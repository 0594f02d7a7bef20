// An attempt's log lines and traced calls: masked, cut, and no more of them than the limits allow.
import type { CallLabel } from "../bundle.ts";
import { toJsonText } from "../json.ts";
import { TRACE_MAX_CHARACTERS, TRACE_MAX_ENTRIES, TRACE_TEXT_MAX_CHARACTERS } from "../limits.ts";
import type { TraceEntry } from "../protocol/trace.ts";
import { describe, forTrace } from "./outcome.ts";
import type { Runtime } from "./runtime.ts";
import type { Secrets } from "./secrets.ts";

export type LogLevel = Extract<TraceEntry, { type: "log" }>["level"];

export class Tracer {
  readonly #runtime: Runtime;
  readonly #secrets: Secrets;
  readonly #send: (entry: TraceEntry) => void;
  /** By stream: output that may end in the first part of a secret, or of a character. */
  readonly #held = new Map<LogLevel, { text: string; decoder: InstanceType<typeof TextDecoder> }>();
  #entries = 0;
  #characters = 0;

  constructor(runtime: Runtime, secrets: Secrets, send: (entry: TraceEntry) => void) {
    this.#runtime = runtime;
    this.#secrets = secrets;
    this.#send = send;
  }

  log(level: LogLevel, text: string): void {
    if (this.#hasRoom()) this.add({ type: "log", atMs: this.#runtime.nowMs(), level, text: this.#cut(text) });
  }

  /** A chunk of standard output or error, which can end anywhere. */
  write(level: LogLevel, chunk: string | Uint8Array): void {
    if (!this.#hasRoom()) return;
    const held = this.#held.get(level) ?? { text: "", decoder: new TextDecoder() };
    this.#held.set(level, held);
    const text = held.text + (typeof chunk === "string" ? chunk : held.decoder.decode(chunk, { stream: true }));
    const settled = this.#secrets.settledLength(text);
    // A short chunk waits whole, so that its line stays in one piece.
    const length = settled === text.length || settled >= TRACE_TEXT_MAX_CHARACTERS ? settled : 0;
    held.text = text.slice(length);
    this.#logOutput(level, text.slice(0, length));
  }

  /** At the attempt's end. */
  flush(): void {
    for (const [level, { text, decoder }] of this.#held) this.#logOutput(level, text + decoder.decode());
    this.#held.clear();
  }

  async call<Result>(label: CallLabel, args: unknown[], body: () => Promise<Result>): Promise<Result> {
    if (!this.#hasRoom()) return body();
    const call = {
      type: "call",
      name: this.#cut(label.name),
      displayName: label.displayName && this.#cut(label.displayName),
      atMs: this.#runtime.nowMs(),
      arguments: this.#show(args),
    } as const;
    const startedMs = performance.now();
    const record = (ending: { result: string } | { error: string }): void =>
      this.add({ ...call, durationMs: Math.round((performance.now() - startedMs) * 1000) / 1000, ...ending });
    try {
      const result = await body();
      record({ result: this.#show(result) });
      return result;
    } catch (error) {
      const { name, message } = describe(error, this.#secrets, this.#runtime);
      record({ error: this.#cut(`${name}: ${message}`) });
      throw error;
    }
  }

  add(entry: TraceEntry): void {
    if (!this.#hasRoom()) return;
    this.#send(entry);
    this.#entries++;
    this.#characters +=
      entry.type === "log" ? entry.text.length : entry.arguments.length + (entry.result ?? entry.error ?? "").length;
    if (this.#hasRoom()) return;
    const text = "This attempt's log has reached its limit. The attempt goes on, and the rest of its log is dropped.";
    this.#send({ type: "log", atMs: this.#runtime.nowMs(), level: "warn", text });
  }

  #logOutput(level: LogLevel, text: string): void {
    if (text !== "") this.log(level, text.replace(/\n$/, ""));
  }

  #hasRoom(): boolean {
    return this.#entries < TRACE_MAX_ENTRIES && this.#characters < TRACE_MAX_CHARACTERS;
  }

  #cut(text: string): string {
    return forTrace(text, this.#secrets);
  }

  #show(value: unknown): string {
    try {
      return this.#cut(toJsonText(value, "value"));
    } catch {
      return this.#cut(this.#runtime.inspect(value));
    }
  }
}
