// Joins items' calls of a batch step into groups, and gives each call its own outcome of the group's one `run`.
import * as z from "zod";
import { RETRY_AFTER_MS, SKIPPED_ITEM } from "../../bundle.ts";
import { byteLength, cut } from "../../json.ts";
import { formatBytes } from "../../limits.ts";
import type { Bucket } from "../../protocol/calls.ts";
import { bucketsOf, checked, fatal, retryAfterMsOf } from "../settings.ts";
import { type BatchContext, callOnce, type Shared } from "./callbacks.ts";
import type { ItemAttempt } from "./item-attempt.ts";
import { type ItemError, type ItemOutcome, storable, wrongShape } from "./items.ts";
import { HOLD_MAX_MS } from "./pacer.ts";
import { digestOf } from "./seen-keys.ts";

const Limits = z.object({
  maxItems: z.int().min(1),
  maxWaitMs: z.number().min(0),
  maxBytes: z.number().min(1).optional(),
  rateLimits: z.unknown().optional(),
});

const Failure = z.object({
  message: z.string(),
  code: z.string().optional(),
  retryable: z.boolean().optional(),
  details: z.unknown().optional(),
});

interface StepOptions {
  batch: unknown;
  partitionBy?(value: unknown): unknown;
  run(call: { items: { key: string; value: unknown; attempt: number }[]; context: BatchContext }): unknown;
}

interface BatchStep extends z.infer<typeof Limits> {
  /** The same under any lease. */
  name: string;
  options: StepOptions;
  /** By partition, oldest first. There are several only where one item makes several calls at once. */
  groups: Map<string, Group[]>;
}

interface Member {
  attempt: ItemAttempt;
  callId: string;
  value: unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

interface Group {
  step: BatchStep;
  partition: string;
  members: Member[];
  bytes: number;
  dueAtMs: number;
}

/** What a call throws for a failed outcome. */
export class BatchItemError extends Error {
  override readonly name = "BatchItemError";
  readonly code: string | undefined;
  readonly retryable: boolean | undefined;
  readonly details: unknown;

  constructor({ message, code, retryable, details }: ItemError) {
    super(message);
    this.code = code;
    this.retryable = retryable;
    this.details = details;
    if (!retryable) fatal(this);
  }
}

/** Puts an item off for a batch step's budget, which is not the batch's own. */
export class BatchStepLimited extends Error {
  override readonly name = "BatchStepLimited";
  readonly [RETRY_AFTER_MS]: number;

  constructor(retryAfterMs: number) {
    super(`The batch step is rate limited for ${retryAfterMs} ms.`);
    this[RETRY_AFTER_MS] = retryAfterMs;
  }
}

export class Coalescer {
  readonly #shared: Shared;
  readonly #timeoutMs: number;
  readonly #steps = new Map<unknown, BatchStep>();
  readonly #open = new Set<Group>();
  #sentCount = 0;

  constructor(shared: Shared, timeoutMs: number) {
    this.#shared = shared;
    this.#timeoutMs = timeoutMs;
  }

  stepOf(key: unknown): BatchStep {
    const known = this.#steps.get(key);
    if (known) return known;
    const options = key as StepOptions;
    if (typeof options?.run !== "function") throw wrongShape("defineBatchStep needs a run function.");
    const step = {
      ...checked(Limits, options.batch, "batch"),
      name: digestOf(String(options.run)),
      options,
      groups: new Map(),
    };
    // A group that costs more than a bucket holds could never be sent.
    const fixed = this.#bucketsOf(step, 0);
    for (const [index, { cost, capacity }] of this.#bucketsOf(step, 1).entries()) {
      const base = (fixed[index] as Bucket).cost;
      if (cost > base)
        step.maxItems = Math.max(1, Math.min(step.maxItems, Math.floor((capacity - base) / (cost - base))));
    }
    this.#steps.set(key, step);
    return step;
  }

  join(step: BatchStep, attempt: ItemAttempt, callId: string, json: string): Promise<unknown> {
    const { maxBytes = Number.POSITIVE_INFINITY, options } = step;
    const value: unknown = JSON.parse(json);
    const bytes = step.maxBytes === undefined ? 0 : byteLength(json);
    if (bytes > maxBytes)
      throw wrongShape(`A batch step's value is ${formatBytes(bytes)} of JSON, more than its maxBytes of ${maxBytes}.`);
    const partition = options.partitionBy ? storable(options.partitionBy(value), "partitionBy's result") : "";
    const groups = step.groups.get(partition);
    let group = attempt.hasJoined
      ? groups?.find(({ members }) => members.every((member) => member.attempt !== attempt))
      : groups?.[0];
    if (group && group.bytes + bytes > maxBytes) {
      this.#send(group);
      group = undefined;
    }
    const joined = group ?? this.#openGroup(step, partition);
    const promise = new Promise((resolve, reject) => joined.members.push({ attempt, callId, value, resolve, reject }));
    joined.bytes += bytes;
    attempt.hasJoined = true;
    attempt.waitingCalls++;
    if (joined.members.length >= step.maxItems) this.#send(joined);
    else this.#shared.pacer.requestTurn();
    return promise;
  }

  /** Sends the groups that are due by then, and gives the time of the next. */
  sendDue(atMs: number): number {
    let nextAtMs = Number.POSITIVE_INFINITY;
    for (const group of [...this.#open]) {
      if (group.dueAtMs <= atMs) this.#send(group);
      else nextAtMs = Math.min(nextAtMs, group.dueAtMs);
    }
    return nextAtMs;
  }

  #openGroup(step: BatchStep, partition: string): Group {
    const group = { step, partition, members: [], bytes: 0, dueAtMs: this.#shared.host.nowMs() + step.maxWaitMs };
    step.groups.set(partition, [...(step.groups.get(partition) ?? []), group]);
    this.#open.add(group);
    return group;
  }

  #send(group: Group): void {
    const { step, partition, members } = group;
    const others = step.groups.get(partition)?.filter((other) => other !== group) ?? [];
    if (others.length > 0) step.groups.set(partition, others);
    else step.groups.delete(partition);
    this.#open.delete(group);
    for (const { attempt } of members) attempt.waitingCalls--;
    this.#run(step, members).catch((error) => {
      for (const { attempt, reject } of members) if (!attempt.isOver) reject(error);
    });
  }

  #bucketsOf({ rateLimits }: BatchStep, itemCount: number): Bucket[] {
    return bucketsOf(rateLimits, { input: this.#shared.input, caller: this.#shared.host.job.caller }, itemCount);
  }

  async #reserve(buckets: Bucket[]): Promise<void> {
    const { host, pacer } = this.#shared;
    let waitedMs = 0;
    for (let hasWaited = host.job.hasWaited === true; ; hasWaited = true) {
      const { waitMs } = await host.call({ type: "reserve", buckets, hasWaited });
      if (waitMs === 0) return;
      waitedMs += waitMs;
      // Its items are in flight, so a long wait would hold the lease and use up their time.
      if (waitedMs > Math.min(HOLD_MAX_MS, this.#timeoutMs / 2) || pacer.isStopping) throw new BatchStepLimited(waitMs);
      await new Promise<void>((resolve) => host.setTimer(waitMs, resolve));
    }
  }

  async #run(step: BatchStep, joined: Member[]): Promise<void> {
    const { host } = this.#shared;
    const buckets = this.#bucketsOf(step, joined.length);
    if (buckets.length > 0) await this.#reserve(buckets);
    const members = joined.filter(({ attempt }) => !attempt.isOver);
    if (members.length === 0) return;
    const items = members.map(({ attempt: { item }, value }) => ({ key: item.key, value, attempt: item.attempt }));
    const call = { name: `group-${host.job.epoch}-${this.#sentCount++}`, attempt: 1, timeoutMs: this.#timeoutMs };
    let outcomes: unknown;
    try {
      outcomes = await callOnce(host, call, (context) => step.options.run({ items, context }));
    } catch (error) {
      const retryAfterMs = retryAfterMsOf(error);
      if (retryAfterMs === undefined) throw error;
      if (buckets.length > 0) await host.call({ type: "block", buckets, retryAfterMs });
      throw new BatchStepLimited(retryAfterMs);
    }
    const ordered = inOrderOf(members, outcomes);
    for (let index = 0; index < members.length; index++)
      deliver(members[index] as Member, ordered[index] as ItemOutcome);
  }
}

function inOrderOf(members: Member[], outcomes: unknown): ItemOutcome[] {
  if (!Array.isArray(outcomes))
    throw wrongShape("A batch step's run must give an array with one outcome for each key.");
  if (
    outcomes.length === members.length &&
    members.every(({ attempt }, index) => outcomes[index]?.key === attempt.item.key)
  )
    return outcomes;
  const refuse = (problem: string, key: unknown): never => {
    const shown = JSON.stringify(cut(String(key), 100));
    throw wrongShape(`A batch step's run must give one outcome for each key, but the key ${shown} is ${problem}.`);
  };
  const byKey = new Map<unknown, ItemOutcome | undefined>(members.map(({ attempt }) => [attempt.item.key, undefined]));
  for (const outcome of outcomes) {
    if (!byKey.has(outcome?.key)) refuse("unknown", outcome?.key);
    if (byKey.get(outcome.key)) refuse("repeated", outcome.key);
    byKey.set(outcome.key, outcome);
  }
  return [...byKey].map(([key, outcome]) => outcome ?? refuse("missing", key));
}

function deliver({ attempt, callId, resolve, reject }: Member, outcome: ItemOutcome): void {
  if (attempt.isOver) return;
  if (outcome.status === "succeeded") {
    attempt.remember(callId, outcome.result);
    resolve(outcome.result);
  } else if (outcome.status === "failed") {
    const { data } = Failure.safeParse(outcome.error);
    reject(
      data
        ? new BatchItemError(data)
        : wrongShape("A failed outcome needs error: {message, code?, retryable?, details?}."),
    );
  } else if (outcome.status === "skipped") {
    reject(Object.assign(new Error("The item was skipped."), { [SKIPPED_ITEM]: { reason: outcome.reason } }));
  } else reject(wrongShape('An outcome\'s status must be "succeeded", "failed" or "skipped".'));
}
