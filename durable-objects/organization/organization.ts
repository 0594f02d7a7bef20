// What an organization's projects share in one region: rate budgets, and the operator's limits.
import { DurableObject } from "cloudflare:workers";
import { Budgets } from "../../core/engine/budgets.ts";
import { type Answer, answer } from "../../core/errors.ts";
import type { Bucket } from "../../core/protocol/calls.ts";
import type { Env } from "../env.ts";
import { migrate } from "../shared/migrate.ts";
import { BucketTable } from "./bucket-table.ts";
import { SCHEMA } from "./schema.ts";

const SWEEP_EVERY_MS = 60_000;

/** A longer block is cut to this, since nothing lifts one, and one wrong header would stop a whole organization. */
const BLOCK_MAX_MS = 24 * 3_600_000;

export class Organization extends DurableObject<Env> {
  readonly #buckets = new BucketTable(this.ctx.storage.sql);
  readonly #budgets = new Budgets(this.#buckets);
  #isSweepNear = false;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  reserve(buckets: Bucket[], hasWaited: boolean): Promise<Answer<{ waitMs: number }>> {
    return this.#spend((nowMs) => ({ waitMs: this.#budgets.reserve(buckets, hasWaited, nowMs) }));
  }

  block(buckets: Bucket[], retryAfterMs: number): Promise<Answer<void>> {
    return this.#spend((nowMs) => this.#budgets.block(buckets, nowMs + Math.min(retryAfterMs, BLOCK_MAX_MS)));
  }

  override async alarm(): Promise<void> {
    this.#isSweepNear = false;
    const nowMs = Date.now();
    const nextMs = this.#buckets.sweep(nowMs);
    if (nextMs === undefined) return;
    await this.ctx.storage.setAlarm(nextMs <= nowMs ? nowMs : Math.max(nextMs, nowMs + SWEEP_EVERY_MS));
  }

  #spend<Value>(work: (nowMs: number) => Value): Promise<Answer<Value>> {
    const nowMs = Date.now();
    if (!this.#isSweepNear) void this.ctx.storage.setAlarm(nowMs + SWEEP_EVERY_MS);
    this.#isSweepNear = true;
    return answer(() => this.ctx.storage.transactionSync(() => work(nowMs)));
  }
}
