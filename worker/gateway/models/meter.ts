// Takes what one call has used to the organization's ledger, and then to its session.
import { messageOf } from "../../../core/errors.ts";
import type { ModelCall } from "../../../core/models/call.ts";
import type { Tokens } from "../../../core/models/price.ts";
import type { ModelUsage } from "../../../core/sessions/state.ts";
import type { Models } from "../../../durable-objects/models/models.ts";
import type { Session } from "../../../durable-objects/session/session.ts";

/** A stream's counts are stored this long after they change: soon for a crash, and too late to slow its first token. */
const INTERIM_AFTER_MS = 1000;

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
  #tokens: Tokens | undefined;
  #revision = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #settled: Promise<void> | undefined;

  constructor(keepers: Keepers, call: ModelCall) {
    this.#keepers = keepers;
    this.#call = call;
    this.#storeSoon();
  }

  count(tokensAfter: (before: Tokens | undefined) => Tokens | undefined): void {
    const tokens = tokensAfter(this.#tokens);
    if (!tokens || this.#settled) return;
    this.#tokens = tokens;
    this.#storeSoon();
  }

  /** Only the first time counts. It does not fail, since the answer has been paid for. */
  settle(isComplete: boolean): Promise<void> {
    if (this.#timer) clearTimeout(this.#timer);
    const { turnId, id } = this.#call;
    this.#settled ??= this.#store(isComplete)
      .then((usage) => persistently(async () => this.#keepers.session().recordUsage(turnId, id, usage)))
      .catch((error) => this.#log(error));
    return this.#settled;
  }

  #storeSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#store(false).catch((error) => this.#log(error));
    }, INTERIM_AFTER_MS);
  }

  #store(isComplete: boolean): Promise<ModelUsage> {
    const reading = { revision: ++this.#revision, tokens: this.#tokens, isComplete };
    return persistently(async () => this.#keepers.models().record(this.#call, reading));
  }

  #log(error: unknown): void {
    const call = JSON.stringify({ ...this.#call, tokens: this.#tokens });
    console.error(`A model call may not have been counted: ${messageOf(error)}: ${call}`);
  }
}
