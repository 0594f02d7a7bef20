// Keeps each shard's accounts. The rules are in core/engine/allotments.ts.
import { type Account, allot, hasSpare, type Statement } from "../../core/engine/allotments.ts";
import type { TenantPolicy } from "../../core/policy.ts";

export type PolicyQuota = "maxConcurrentJobs" | "maxActiveRuns";

export interface QuotaStatement extends Statement {
  /** A field of the policy, or a project's id and a workflow's name. */
  quota: string;
  /** A workflow's `concurrency.limit`. */
  limit?: number;
}

export interface ShardStatement {
  /** The name of its object. */
  shard: string;
  /** Rises with each of its resets, and then with each statement. */
  serial: [life: number, count: number];
  /** It holds nothing of any other. */
  quotas: QuotaStatement[];
}

export interface Grant {
  granted: number;
  /** Whether others hold some that they do not need, or some is kept free for one that may no longer want it. */
  isSpareElsewhere: boolean;
}

type Row = Pick<Account, keyof Account> & { declared: number | null };

export class Ledger {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** Gives a grant for each quota in turn. A statement that a later one has overtaken changes nothing. */
  settle(statement: ShardStatement, policy: TenantPolicy): { grants: Grant[]; toNotify: Set<string> } | undefined {
    const { shard, serial, quotas } = statement;
    const isLatest = this.#sql.exec(
      `INSERT INTO statements VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET life = excluded.life, count = excluded.count
       WHERE (excluded.life, excluded.count) > (life, count) RETURNING shard`,
      shard,
      ...serial,
    );
    if (isLatest.toArray().length === 0) return undefined;
    const stated = new Set(quotas.map(({ quota }) => quota));
    const dropped = this.#sql
      .exec<{ quota: string }>("SELECT quota FROM accounts WHERE shard = ?", shard)
      .toArray()
      .filter(({ quota }) => !stated.has(quota))
      .map(({ quota }) => ({ quota, keeps: 0, needs: 0, wantsSpare: false }));
    const toNotify = new Set<string>();
    for (const quota of dropped) this.#settleQuota(shard, quota, policy, toNotify);
    return { grants: quotas.map((quota) => this.#settleQuota(shard, quota, policy, toNotify)), toNotify };
  }

  shardsOf(quota: PolicyQuota): string[] {
    return this.#accounts(quota).map(({ shard }) => shard);
  }

  /** Those with a spare, and those that asked for more and may have given up since. */
  unsettledShards(quota: PolicyQuota): string[] {
    return this.#accounts(quota).flatMap(({ shard, held, needs }) => (held === needs ? [] : shard));
  }

  #settleQuota(shard: string, statement: QuotaStatement, policy: TenantPolicy, toNotify: Set<string>): Grant {
    const { quota, limit: declared = null } = statement;
    const accounts = this.#accounts(quota);
    const others = accounts.filter((account) => account.shard !== shard);
    // Shards may be at runs of different deployments. All go by the lowest limit, or they would never agree.
    const inUse = [...others, { ...statement, declared }].filter(({ needs }) => needs > 0);
    const limit =
      quota === "maxConcurrentJobs" || quota === "maxActiveRuns"
        ? (policy[quota] ?? Infinity)
        : Math.min(...(inUse.length > 0 ? inUse : [{ declared }]).map((one) => one.declared ?? 0));
    const allotted = allot(limit, accounts, shard, statement);
    for (const other of allotted.toNotify) toNotify.add(other);
    const { held, granted, needs, turn } = allotted.account;
    if (held === 0 && needs === 0) this.#sql.exec("DELETE FROM accounts WHERE quota = ? AND shard = ?", quota, shard);
    else {
      const values = [quota, shard, held, granted, needs, turn, declared];
      this.#sql.exec("INSERT OR REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
    }
    const isAnyFree = others.reduce((left, other) => left - other.held, limit - granted) > 0;
    return { granted, isSpareElsewhere: isAnyFree || others.some(hasSpare) };
  }

  #accounts(quota: string): Row[] {
    return this.#sql
      .exec<Row>("SELECT shard, held, granted, needs, turn, declared FROM accounts WHERE quota = ?", quota)
      .toArray();
  }
}
