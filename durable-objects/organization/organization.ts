// What an organization's projects share in one region: rate budgets, and the operator's limits.
import { DurableObject } from "cloudflare:workers";
import { Budgets } from "../../core/engine/budgets.ts";
import { type Answer, answer, messageOf } from "../../core/errors.ts";
import { shardNamed } from "../../core/placement.ts";
import type { VersionedPolicy } from "../../core/policy.ts";
import type { Bucket } from "../../core/protocol/calls.ts";
import type { Env } from "../env.ts";
import { migrate } from "../shared/migrate.ts";
import { BucketTable } from "./bucket-table.ts";
import { type Grant, Ledger, type ShardStatement } from "./ledger.ts";
import { SCHEMA } from "./schema.ts";

const SWEEP_EVERY_MS = 60_000;

/** A longer block is cut to this, since nothing lifts one, and one wrong header would stop a whole organization. */
const BLOCK_MAX_MS = 24 * 3_600_000;

export class Organization extends DurableObject<Env> {
  readonly #buckets = new BucketTable(this.ctx.storage.sql);
  readonly #budgets = new Budgets(this.#buckets, () => this.#current.policy.rateLimitOverrides);
  readonly #ledger = new Ledger(this.ctx.storage.sql);
  #current = this.ctx.storage.kv.get<VersionedPolicy>("policy") ?? { policy: {}, version: 0 };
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

  /** Answers once no shard holds an allotment that an earlier policy gave it. */
  async setPolicy(policy: VersionedPolicy): Promise<void> {
    if (policy.version > this.#current.version) {
      this.ctx.storage.kv.put("policy", policy);
      this.#current = policy;
    }
    const holders = new Set([...this.#ledger.shardsOf("maxConcurrentJobs"), ...this.#ledger.shardsOf("maxActiveRuns")]);
    await Promise.all([...holders].map((shard) => shardNamed(this.env, shard).restateQuotas()));
  }

  settle(statement: ShardStatement): Grant[] | undefined {
    const settled = this.ctx.storage.transactionSync(() => this.#ledger.settle(statement, this.#current.policy));
    // Not awaited: each of them may itself be waiting for an answer from here.
    for (const shard of settled?.toNotify ?? []) void this.#notify(shard);
    return settled?.grants;
  }

  /** Has shards give up the runs that they were allotted and have not started. */
  async reclaimRuns(): Promise<void> {
    await Promise.all(this.#ledger.unsettledShards("maxActiveRuns").map((shard) => this.#notify(shard)));
  }

  override async alarm(): Promise<void> {
    this.#isSweepNear = false;
    const nowMs = Date.now();
    const nextMs = this.#buckets.sweep(nowMs);
    if (nextMs === undefined) return;
    await this.ctx.storage.setAlarm(nextMs <= nowMs ? nowMs : Math.max(nextMs, nowMs + SWEEP_EVERY_MS));
  }

  /** A notice may be lost, since a shard that waits or has some to spare comes back at its own alarm. */
  async #notify(shard: string): Promise<void> {
    try {
      await shardNamed(this.env, shard).restateQuotas();
    } catch (error) {
      console.error(`${shard} did not restate its quotas: ${messageOf(error)}`);
    }
  }

  #spend<Value>(work: (nowMs: number) => Value): Promise<Answer<Value>> {
    const nowMs = Date.now();
    if (!this.#isSweepNear) void this.ctx.storage.setAlarm(nowMs + SWEEP_EVERY_MS);
    this.#isSweepNear = true;
    return answer(() => this.ctx.storage.transactionSync(() => work(nowMs)));
  }
}
