// Token buckets. Tokens are only ever taken at the present moment, so no bucket is overdrawn, whoever comes late.
// A refused caller holds nothing but a time to come back. Those times are spaced by the ends of two queues: one for
// newcomers, and one ahead of it for those who came back and still found too little.
import { refuse } from "../errors.ts";
import type { RateLimitOverrides } from "../policy.ts";
import { type Bucket, WAIT_MAX_DURATION_MS } from "../protocol/calls.ts";

/** A bucket that has stood full this long is forgotten. So is its queue: nobody in it came. */
const IDLE_MS = 10_000;

/** Where callers declare different rates for one key, the lowest holds until nobody has declared it for this long. */
const LOWEST_RATE_HOLDS_MS = 60_000;

/** How late a caller may be for tokens that were saved up for it. */
const CLAIM_GRACE_MS = 2000;

/** Ten costs of 0.1 must fit a capacity of 1. */
const ROUNDING_SHARE = 1e-12;

export interface BucketState {
  /** Tokens taken and not yet refilled, as of `atMs`. */
  spent: number;
  atMs: number;
  ratePerSecond: number;
  rateDeclaredAtMs: number;
  blockedUntilMs: number;
  newcomersEndMs: number;
  returnersEndMs: number;
  /** The `slackOf` the last caller that was served. */
  lastSlack: number;
  /** Keeps cheap callers off while tokens are saved up for a costly one that they overtook. */
  claim?: { slack: number; untilMs: number };
  /** From then on the store may drop it. */
  forgetAtMs: number;
}

/** A `Map` will do. */
export interface BucketStore {
  get(key: string): BucketState | undefined;
  set(key: string, state: BucketState): unknown;
}

interface Draw {
  key: string;
  bucket: Bucket;
  state: BucketState;
}

/** The most that may be spent for this caller to be served. */
const slackOf = ({ capacity, cost }: Bucket): number => capacity - cost;

const refillMs = (tokens: number, state: BucketState): number =>
  Math.min((tokens / state.ratePerSecond) * 1000, WAIT_MAX_DURATION_MS);

export class Budgets {
  readonly #store: BucketStore;
  readonly #overrides: () => RateLimitOverrides | undefined;

  constructor(store: BucketStore, overrides: () => RateLimitOverrides | undefined = () => undefined) {
    this.#store = store;
    this.#overrides = overrides;
  }

  /** Takes every bucket's cost and gives 0, or takes nothing and gives how long to wait. */
  reserve(buckets: Bucket[], hasWaited: boolean, nowMs: number): number {
    const draws = [...this.#merge(buckets)].map(([key, bucket]): Draw => {
      if (bucket.cost > bucket.capacity) this.#refuseCost(bucket);
      return { key, bucket, state: refilled(this.#store.get(key), bucket, nowMs) };
    });
    // Only the slowest bucket queues the caller. A place in the others would go unused, and hold up those behind it.
    const turns = draws.map((draw) => ({ draw, atMs: turnOf(draw, hasWaited, nowMs) }));
    const latest = turns.reduce((a, b) => (b.atMs > a.atMs ? b : a));
    const isServed = latest.atMs <= nowMs;
    if (isServed) draws.forEach(take);
    else enqueue(latest.draw, hasWaited, latest.atMs);
    for (const { key, state } of isServed ? draws : [latest.draw]) this.#save(key, state);
    return isServed ? 0 : Math.min(Math.ceil(latest.atMs - nowMs), WAIT_MAX_DURATION_MS);
  }

  /** Nobody is served from these buckets before `untilMs`. */
  block(buckets: Bucket[], untilMs: number): void {
    for (const [key, bucket] of this.#merge(buckets)) {
      const state = this.#store.get(key) ?? refilled(undefined, bucket, 0);
      this.#save(key, { ...state, blockedUntilMs: Math.max(state.blockedUntilMs, untilMs) });
    }
  }

  #save(key: string, state: BucketState): void {
    const fullAtMs = state.atMs + refillMs(state.spent, state);
    this.#store.set(key, { ...state, forgetAtMs: Math.ceil(Math.max(fullAtMs, state.blockedUntilMs)) + IDLE_MS });
  }

  /** Applies the overrides. A bucket that is named twice costs the sum. */
  #merge(buckets: Bucket[]): Map<string, Bucket> {
    const merged = new Map<string, Bucket>();
    for (const bucket of buckets) {
      const key = JSON.stringify([bucket.globalKey, bucket.partitionKey]);
      const twin = merged.get(key);
      const lowest = (figure: "capacity" | "refillRatePerSecond"): number =>
        Math.min(
          bucket[figure],
          twin?.[figure] ?? Infinity,
          this.#overrides()?.[bucket.globalKey]?.[figure] ?? Infinity,
        );
      merged.set(key, {
        globalKey: bucket.globalKey,
        capacity: lowest("capacity"),
        refillRatePerSecond: lowest("refillRatePerSecond"),
        cost: bucket.cost + (twin?.cost ?? 0),
      });
    }
    return merged;
  }

  #refuseCost({ globalKey, cost, capacity }: Bucket): never {
    const isOverridden = this.#overrides()?.[globalKey]?.capacity === capacity;
    const advice = isOverridden
      ? "The operator set that capacity. Lower the cost, or ask the operator for more."
      : "Lower the cost, or raise the capacity.";
    refuse(
      "invalid_request",
      `A cost of ${cost} never fits the rate limit "${globalKey}", whose capacity is ${capacity}. ${advice}`,
    );
  }
}

function refilled(stored: BucketState | undefined, bucket: Bucket, nowMs: number): BucketState {
  const declared = { ratePerSecond: bucket.refillRatePerSecond, rateDeclaredAtMs: nowMs };
  if (!stored || stored.forgetAtMs <= nowMs) {
    const unqueued = { blockedUntilMs: 0, newcomersEndMs: 0, returnersEndMs: 0, lastSlack: 0, forgetAtMs: 0 };
    return { spent: 0, atMs: nowMs, ...declared, ...unqueued };
  }
  // A clock that steps back must not refill the same time twice.
  const atMs = Math.max(nowMs, stored.atMs);
  const spent = Math.max(0, stored.spent - ((atMs - stored.atMs) * stored.ratePerSecond) / 1000);
  const isLowest = declared.ratePerSecond <= stored.ratePerSecond;
  const takesOver = isLowest || nowMs - stored.rateDeclaredAtMs >= LOWEST_RATE_HOLDS_MS;
  const claim = stored.claim && stored.claim.untilMs > nowMs ? stored.claim : undefined;
  return { ...stored, spent, atMs, claim, ...(takesOver && declared) };
}

/** When this bucket can serve the caller. */
function turnOf(draw: Draw, hasWaited: boolean, nowMs: number): number {
  const { bucket, state } = draw;
  if (bucket.cost === 0) return state.blockedUntilMs;
  const lacking = state.spent - slackOf(bucket);
  const hasTokens = lacking <= bucket.capacity * ROUNDING_SHARE;
  // At least a millisecond, since a smaller part of one is lost when it is added to the time.
  const tokensAtMs = hasTokens ? nowMs : state.atMs + Math.max(1, refillMs(lacking, state));
  const readyAtMs = Math.max(tokensAtMs, state.blockedUntilMs);
  const isSavedForAnother = state.claim !== undefined && state.claim.slack < slackOf(bucket);
  if (hasWaited && (mayClaim(draw) || (readyAtMs <= nowMs && !isSavedForAnother))) return readyAtMs;
  const endMs = Math.max(state.returnersEndMs, hasWaited ? 0 : state.newcomersEndMs);
  if (endMs <= nowMs && !isSavedForAnother) return readyAtMs;
  return Math.max(readyAtMs, Math.max(endMs, nowMs + 1) + refillMs(bucket.cost, state));
}

function mayClaim({ bucket, state }: Draw): boolean {
  return !state.claim && slackOf(bucket) < state.lastSlack;
}

function enqueue(draw: Draw, hasWaited: boolean, atMs: number): void {
  const { bucket, state } = draw;
  if (hasWaited && mayClaim(draw)) state.claim = { slack: slackOf(bucket), untilMs: atMs + CLAIM_GRACE_MS };
  const end = hasWaited ? "returnersEndMs" : "newcomersEndMs";
  state[end] = Math.max(state[end], atMs);
}

function take({ bucket, state }: Draw): void {
  if (bucket.cost === 0) return;
  state.spent += bucket.cost;
  state.lastSlack = slackOf(bucket);
  state.claim = undefined;
}
