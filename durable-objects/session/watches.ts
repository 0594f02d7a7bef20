// The runs that wait for a session's turns. A watch is stored with the message that it is for, and stays until its
// signal has been taken, so a reset or a shard that is away only delays it.
import { type Answer, messageOf, refuse, unwrap } from "../../core/errors.ts";
import type { TurnSignal, Watcher } from "../../core/protocol/turns.ts";
import { outcomeOf, pendingRequestOf, signalValueOf, type TurnOutcome } from "../../core/sessions/outcome.ts";
import { isOpen, type Turn } from "../../core/sessions/state.ts";
import type { Log } from "./log.ts";

/** One more is refused. */
const WATCHES_MAX_COUNT = 500;
const RETRY_MS = 4000;
const PREFIX = "watch ";

type Watch = Watcher & { turnId: string };

export class Watches {
  readonly #log: Log;
  readonly #kv: SyncKvStorage;
  readonly #send: (signal: TurnSignal) => Promise<Answer<void>>;
  /** Read again after a change, whose transaction may have been undone. */
  #known: [string, Watch][] | undefined;
  readonly #notBeforeMs = new Map<string, number>();

  constructor(log: Log, kv: SyncKvStorage, send: (signal: TurnSignal) => Promise<Answer<void>>) {
    this.#log = log;
    this.#kv = kv;
    this.#send = send;
  }

  get areDue(): boolean {
    return this.#due().length > 0;
  }

  /** Call it inside the transaction of the change. */
  add(id: string, watch: Watch): void {
    if (this.#all().length >= WATCHES_MAX_COUNT)
      refuse("over_limit", `${WATCHES_MAX_COUNT} runs are waiting for this session. Let it catch up.`);
    this.#kv.put(PREFIX + id, watch);
    this.#known = undefined;
  }

  /** What fails is left for the alarm. */
  sendDue(): void {
    for (const [key, watch] of this.#due()) {
      if ((this.#notBeforeMs.get(key) ?? 0) <= Date.now()) void this.#signal(key, watch);
    }
  }

  /** Before the session is deleted. Nothing would end the waits of its runs afterwards. */
  async abandon(): Promise<void> {
    const deleted = { status: "canceled", error: { message: "The session was deleted." }, request: undefined } as const;
    for (let [next] = this.#all(); next; [next] = this.#all()) await this.#deliver(...next, deleted);
  }

  async #signal(key: string, watch: Watch): Promise<void> {
    this.#notBeforeMs.set(key, Infinity);
    try {
      await this.#deliver(key, watch);
      this.#notBeforeMs.delete(key);
    } catch (error) {
      console.error(`A session will signal ${watch.runId} again: ${messageOf(error)}`);
      this.#notBeforeMs.set(key, Date.now() + RETRY_MS);
    }
  }

  async #deliver(
    key: string,
    { turnId, runId, workflowName, signal }: Watch,
    ifOpen?: Partial<TurnOutcome>,
  ): Promise<void> {
    const log = this.#log;
    const outcome = outcomeOf(log.state, log, log.turn(turnId) as Turn);
    const value = signalValueOf({ ...outcome, ...(isOpen(outcome) && ifOpen) });
    // From a timer, which begins a new chain of calls.
    await scheduler.wait(0);
    unwrap(await this.#send({ key: `${log.state.id} ${key}`, runId, workflowName, signal, value }));
    this.#kv.delete(key);
    this.#known = undefined;
  }

  #all(): [string, Watch][] {
    this.#known ??= [...this.#kv.list<Watch>({ prefix: PREFIX })];
    return this.#known;
  }

  #due(): [string, Watch][] {
    const { state } = this.#log;
    return this.#all().filter(
      ([, { turnId, onRequest }]) =>
        !state.turns.some((turn) => turn.id === turnId && isOpen(turn)) ||
        (onRequest && pendingRequestOf(state, turnId)),
    );
  }
}
