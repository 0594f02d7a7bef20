// Takes what one call has used to the organization's ledger, and then to its session.
import { messageOf } from "../../../core/errors.ts";
import type { ModelCall, Reading } from "../../../core/models/call.ts";
import { NO_TOKENS, type Tokens } from "../../../core/models/price.ts";
import type { ModelUsage } from "../../../core/sessions/state.ts";
import type { Models } from "../../../durable-objects/models/models.ts";
import type { Session } from "../../../durable-objects/session/session.ts";
import { CHARACTERS_PER_TOKEN } from "./request.ts";

/** A stream's counts are stored this long after they change: soon for a crash, and too late to slow its first token. */
const INTERIM_AFTER_MS = 1000;

/** A larger request is mostly images, whose size says little of their tokens. */
const ESTIMATED_INPUT_MAX_TOKENS = 200_000;

/** Cloudflare ends a Worker 30 seconds after its caller has left, so a long call is charged as it goes. */
const ESTIMATE_EVERY_MS = 5000;
const ESTIMATED_TOKENS_PER_SECOND = 100;

const RETRY_DELAYS_MS = [100, 1000, 4000];

/** Each gives a new stub, since one whose object was reset stays broken. */
export interface Keepers {
  models(): DurableObjectStub<Models>;
  session(): DurableObjectStub<Session>;
}

/** For what can safely be done twice. */
export async function persistently<Value>(work: () => Promise<Value>): Promise<Value> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await work();
    } catch {
      await scheduler.wait(delayMs);
    }
  }
  return work();
}

export class Meter {
  readonly #keepers: Keepers;
  readonly #call: ModelCall;
  readonly #sentCharacters: number;
  #heardCharacters = 0;
  #tokens: Tokens | undefined;
  #revision = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #waiting: ReturnType<typeof setInterval> | undefined;
  #settled: Promise<void> | undefined;

  constructor(keepers: Keepers, call: ModelCall, sentCharacters: number) {
    this.#keepers = keepers;
    this.#call = call;
    this.#sentCharacters = sentCharacters;
  }

  /** For a call that is no stream, and so tells nothing until its end. Its last reading replaces these. */
  estimateWhileWaiting(outputMaxTokens: number): void {
    let output = 0;
    this.#waiting = setInterval(() => {
      output = Math.min(output + (ESTIMATE_EVERY_MS / 1000) * ESTIMATED_TOKENS_PER_SECOND, outputMaxTokens);
      this.#heardCharacters = output * CHARACTERS_PER_TOKEN;
      this.#store({ isComplete: false, estimate: this.#estimate() }).catch((error) => this.#log(error));
    }, ESTIMATE_EVERY_MS);
  }

  /** The provider has taken the call. */
  begin(): void {
    if (!this.#waiting) this.#storeSoon();
  }

  /** For a call that never began. It leaves no trace, unless it has been in the ledger already. */
  drop(ending: "cut_off" | "refused"): Promise<void> {
    if (this.#waiting) clearInterval(this.#waiting);
    if (this.#revision === 0) return persistently(async () => this.#keepers.models().release(this.#call.id));
    if (ending === "refused") this.#tokens = NO_TOKENS;
    return this.settle(ending);
  }

  count(tokensAfter: (before: Tokens | undefined) => Tokens | undefined): void {
    const tokens = tokensAfter(this.#tokens);
    if (!tokens || this.#settled) return;
    this.#tokens = tokens;
    this.#storeSoon();
  }

  /** Of the model's output. */
  hear(characters: number): void {
    this.#heardCharacters += characters;
  }

  /** Only the first time counts. It does not fail, since the answer has been paid for. */
  settle(ending: "complete" | "cut_off" | "refused"): Promise<void> {
    if (this.#timer) clearTimeout(this.#timer);
    if (this.#waiting) clearInterval(this.#waiting);
    const { turnId, id } = this.#call;
    const isUntold = ending === "cut_off" || (ending === "complete" && !this.#tokens);
    this.#settled ??= this.#store({
      isLast: true,
      isComplete: ending === "complete",
      estimate: isUntold ? this.#estimate() : undefined,
    })
      .then((usage) => persistently(async () => this.#keepers.session().recordUsage(turnId, id, usage)))
      .catch((error) => this.#log(error));
    return this.#settled;
  }

  /** Usage is told last, so without this a sandbox that left each stream early would pass every cap. */
  #estimate(): Tokens {
    const input = Math.min(Math.ceil(this.#sentCharacters / CHARACTERS_PER_TOKEN), ESTIMATED_INPUT_MAX_TOKENS);
    const told = this.#tokens ?? { ...NO_TOKENS, input };
    return { ...told, output: Math.max(told.output, Math.ceil(this.#heardCharacters / CHARACTERS_PER_TOKEN)) };
  }

  #storeSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#store({ isComplete: false }).catch((error) => this.#log(error));
    }, INTERIM_AFTER_MS);
  }

  #store(standing: Omit<Reading, "revision" | "tokens">): Promise<ModelUsage> {
    const reading = { revision: ++this.#revision, tokens: this.#tokens, ...standing };
    return persistently(async () => this.#keepers.models().record(this.#call, reading));
  }

  #log(error: unknown): void {
    const call = JSON.stringify({ ...this.#call, tokens: this.#tokens });
    console.error(`A model call may not have been counted: ${messageOf(error)}: ${call}`);
  }
}
