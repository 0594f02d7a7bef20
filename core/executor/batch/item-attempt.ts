// One try at one item. There may be a million, so it makes nothing until the author's code asks for it.
import type { CallLabel } from "../../bundle.ts";
import type { Scope } from "../step-host.ts";
import { type BatchContext, invocationIdOf, type Shared } from "./callbacks.ts";
import type { Coalescer } from "./coalescer.ts";
import { type Item, storable } from "./items.ts";
import { storedCallId } from "./records.ts";

/** Arguments only tell calls apart, so any that are not JSON count as equal, as do the attempts' contexts. */
function textOfArguments(args: unknown[]): string {
  try {
    return JSON.stringify(args, (_, value) => (value instanceof ItemContext ? null : value));
  } catch {
    return "";
  }
}

/** A call is known by the call that it is inside, its name, its arguments, and how many like it came before. */
class Calls implements Scope {
  readonly #attempt: ItemAttempt;
  readonly #parentId: string;
  #first: string | undefined;
  #counts: Map<string, number> | undefined;

  constructor(attempt: ItemAttempt, parentId: string) {
    this.#attempt = attempt;
    this.#parentId = parentId;
  }

  async aroundCall<Result>(label: CallLabel, args: unknown[], body: () => Promise<Result>): Promise<Result> {
    const attempt = this.#attempt;
    const id = this.#idOf(`${label.name} ${textOfArguments(args)}`);
    const earlier = attempt.recall(id);
    if (earlier) return earlier.result as Result;
    const result = await attempt.shared.host.inScope(new Calls(attempt, id), body);
    attempt.remember(id, result);
    return result;
  }

  callBatchStep(options: unknown, value: unknown): Promise<unknown> {
    const attempt = this.#attempt;
    try {
      const step = attempt.coalescer.stepOf(options);
      const json = storable(value, "A batch step's value");
      const id = this.#idOf(`${step.name} ${json}`);
      const earlier = attempt.recall(id);
      return earlier ? Promise.resolve(earlier.result) : attempt.coalescer.join(step, attempt, id, json);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #idOf(call: string): string {
    let count = 0;
    if (this.#first === undefined) this.#first = call;
    else {
      this.#counts ??= new Map([[this.#first, 1]]);
      count = this.#counts.get(call) ?? 0;
      this.#counts.set(call, count + 1);
    }
    return `${count} ${call} ${this.#parentId}`;
  }
}

class ItemContext implements BatchContext {
  readonly attempt: number;
  readonly caller: unknown;
  readonly invocationId: string;
  readonly #owner: ItemAttempt;
  #now: object | undefined;

  constructor(owner: ItemAttempt) {
    this.attempt = owner.item.attempt;
    this.caller = owner.shared.host.job.caller;
    this.invocationId = invocationIdOf(owner.shared.host, owner.item.ordinal);
    this.#owner = owner;
  }

  get deadlineAt(): string {
    return new Date(this.#owner.deadlineAtMs).toISOString();
  }

  get now(): object {
    this.#now ??= this.#owner.shared.host.nowIn(this.invocationId);
    return this.#now;
  }

  get signal(): AbortSignal {
    return this.#owner.controller.signal;
  }
}

export class ItemAttempt {
  /** What its code does after this is dropped. */
  isOver = false;
  /** How many of its calls wait in groups that have not been sent. */
  waitingCalls = 0;
  hasJoined = false;
  readonly shared: Shared;
  readonly coalescer: Coalescer;
  readonly item: Item;
  readonly deadlineAtMs: number;
  readonly #earlier: Map<string, string> | undefined;
  #controller: AbortController | undefined;

  constructor(shared: Shared, coalescer: Coalescer, item: Item, deadlineAtMs: number) {
    this.shared = shared;
    this.coalescer = coalescer;
    this.item = item;
    this.deadlineAtMs = deadlineAtMs;
    this.#earlier = item.calls && new Map(item.calls.map(({ id, result }) => [storedCallId(id), result]));
  }

  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  run(options: { process(call: { key: string; item: unknown; context: BatchContext }): unknown }): unknown {
    const call = { key: this.item.key, item: JSON.parse(this.item.value), context: new ItemContext(this) };
    return this.shared.host.inScope(new Calls(this, ""), () => options.process(call));
  }

  recall(id: string): { result: unknown } | undefined {
    const json = this.#earlier?.get(storedCallId(id));
    return json === undefined ? undefined : { result: json === "" ? undefined : JSON.parse(json) };
  }

  remember(id: string, result: unknown): void {
    if (this.isOver) return;
    let json: string;
    try {
      json = result === undefined ? "" : storable(result, "result");
    } catch {
      // Such as a client or a Map, which only running the call again can give.
      return;
    }
    const call = { id, result: json };
    if (this.item.calls) this.item.calls.push(call);
    else this.item.calls = [call];
    this.shared.ledger.note(this.item, call);
    this.shared.pacer.requestTurn();
  }
}
