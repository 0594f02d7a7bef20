// A shard's part of the limits that it shares: its organization's policy, and `concurrency.limit` in a project of
// several shards. Where there are none, this calls nobody and stores nothing.
import { Allotment } from "../../core/engine/allotments.ts";
import {
  type Allowance,
  askLongHoldersToYield,
  LEASES_MAX_COUNT,
  WORKFLOW_LEASES_MAX_COUNT,
} from "../../core/engine/dispatch.ts";
import type { Shard } from "../../core/engine/shard.ts";
import { invariant, messageOf, Refusal, refuse } from "../../core/errors.ts";
import type { Grant, PolicyQuota, ShardStatement } from "../organization/ledger.ts";
import type { ProjectFacts } from "./plans.ts";

const LIFE_KEY = "quotas_life";
const HOLDS_KEY = "quotas_held";

/** A start that has had others give up their spare this often, and is still short, is refused. */
const RECLAIMS_MAX_COUNT = 3;

export interface QuotaHost {
  kv: SyncKvStorage;
  projectId: string;
  /** The name of its object. */
  name: string;
  shard: Shard;
  limits(): ProjectFacts | undefined;
  liveCount(): number;
  /** Makes a commit, which gives leases and then calls `observe`. */
  commit(): Promise<unknown>;
  organization(): {
    settle(statement: ShardStatement): Promise<Grant[] | undefined>;
    reclaimRuns(): Promise<void>;
  };
}

interface Entry {
  allotment: Allotment;
  workflow?: { name: string; limit: number };
  isSpareElsewhere?: boolean;
}

/** A refusal, so that the rest of its commit goes on. It never leaves `admitting`. */
export class Shortage extends Refusal {
  readonly count: number;

  constructor(count: number) {
    super({ code: "over_limit", message: "The shard needs a larger allotment of runs." });
    this.count = count;
  }
}

/** Nobody counts the runs that wait, so a shard at its limit asks for double. */
const needsOf = (used: number, allowed: number, isWaiting: boolean): number =>
  isWaiting ? used + 1 + (used >= allowed ? used : 0) : used;

const overLimit = (maxActiveRuns: number | undefined): string =>
  `The organization may have ${maxActiveRuns} live runs in this region, and this would pass that. ` +
  "Wait for some to end, cancel some, or ask the operator to raise maxActiveRuns.";

export class Quotas implements Allowance {
  readonly #host: QuotaHost;
  readonly #entries = new Map<string, Entry>();
  #serial: ShardStatement["serial"] | undefined;
  /** Whether the ledger may have something down for this shard that `#entries` does not show. */
  #mustSettle: boolean;
  #hasFailed = false;
  #shouldDropSpare = false;
  /** Runs whose start waits for an allotment. */
  #startingCount = 0;
  #exchangeCount = 0;
  #lastExchange: Promise<unknown> = Promise.resolve();
  #nextExchange: Promise<void> | undefined;

  constructor(host: QuotaHost) {
    this.#host = host;
    this.#mustSettle = host.kv.get<boolean>(HOLDS_KEY) ?? false;
    for (const run of host.shard.store.leased.values()) {
      const limit = host.shard.planOf(run).concurrency?.limit;
      if (limit !== undefined) this.ofWorkflow(run.workflowName, limit);
    }
  }

  leases(): number {
    return this.#ofPolicy("maxConcurrentJobs")?.allotment.allowed ?? LEASES_MAX_COUNT;
  }

  ofWorkflow(name: string, limit: number): number {
    if (this.#host.limits()?.shardCount === 1) return limit;
    const entry = this.#entry(`${this.#host.projectId}/${name}`);
    entry.workflow = { name, limit };
    return Math.min(limit, entry.allotment.allowed);
  }

  mayGrow(): boolean {
    const jobs = this.#ofPolicy("maxConcurrentJobs")?.allotment;
    const isUsedUp = jobs !== undefined && this.#host.shard.store.leased.size >= jobs.allowed;
    return isUsedUp && jobs.allowed < LEASES_MAX_COUNT && !jobs.isShort;
  }

  /** Inside a commit. A batch or a flow could hold a lease for hours that another shard waits for. */
  shed(nowMs: number): void {
    const excess = this.#ofPolicy("maxConcurrentJobs")?.allotment.excess ?? 0;
    if (excess > 0) askLongHoldersToYield(this.#host.shard, nowMs, excess);
  }

  /** While this is true the shard's alarm must keep calling `age`. */
  get needsAlarm(): boolean {
    return (
      this.#mustSettle ||
      (this.#entries.size > 0 && this.#entries.values().some(({ allotment }) => !allotment.isAtRest))
    );
  }

  /** For `startRuns`, inside `admitting`. */
  readonly admit = (count: number): void => {
    if (count > 0 && !this.#hasRoomForRuns(count)) throw new Shortage(count);
  };

  /** A child starts inside a commit, which cannot ask the ledger. So it is held to the whole limit, in this shard. */
  readonly childRefusal = (): string | undefined => {
    const limit = this.#host.limits()?.maxActiveRuns;
    return limit !== undefined && this.#host.liveCount() >= limit ? overLimit(limit) : undefined;
  };

  /** Runs `start` again once the shard has room for the runs that `admit` turned away, or refuses. */
  async admitting<Result>(start: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await start();
      } catch (error) {
        if (!(error instanceof Shortage)) throw error;
        await this.#obtainRuns(error.count);
      }
    }
  }

  /** After each commit. A shard whose sandbox is not listening has no use for more leases. */
  observe(canLease: boolean): void {
    const jobs = this.#ofPolicy("maxConcurrentJobs")?.allotment;
    this.#observeRuns();
    if (this.#entries.size === 0 && !this.#mustSettle) return;
    const { store, load } = this.#host.shard;
    const ready = new Set<string>();
    let wantsLease = false;
    for (const name of canLease ? store.readyWorkflows() : []) {
      const [run] = store.ready(name, 1);
      if (!run) continue;
      const limit = this.#host.shard.planOf(run).concurrency?.limit;
      const most = limit === undefined ? WORKFLOW_LEASES_MAX_COUNT : this.ofWorkflow(name, limit);
      if (limit !== undefined) ready.add(name);
      wantsLease ||= load.countOf(name) < most;
    }
    jobs?.observe(store.leased.size, needsOf(store.leased.size, jobs.allowed, wantsLease));
    for (const { allotment, workflow } of this.#entries.values()) {
      if (!workflow) continue;
      const used = load.countOf(workflow.name);
      allotment.observe(used, needsOf(used, allotment.allowed, ready.has(workflow.name)));
    }
    this.#tellNews();
  }

  /** From the alarm. Gives back what lies idle, and asks again in case a notice or an answer was lost. */
  age(): void {
    this.#hasFailed = false;
    for (const { allotment } of this.#entries.values()) {
      allotment.age();
      this.#mustSettle ||= allotment.isShort && !allotment.isAtRest;
    }
  }

  /** Gives up every spare, and learns what the shard may use from now on. */
  async restate(): Promise<void> {
    await this.#host.commit();
    this.#shouldDropSpare = true;
    await this.#settle();
  }

  /** Once this is done, the ledger knows what the shard uses of each limit in the policy. */
  async declare(): Promise<void> {
    if (this.#ofPolicy("maxConcurrentJobs") || this.#ofPolicy("maxActiveRuns")) await this.#settle();
  }

  #entry(quota: string): Entry {
    const entry = this.#entries.get(quota) ?? { allotment: new Allotment() };
    this.#entries.set(quota, entry);
    return entry;
  }

  #ofPolicy(quota: PolicyQuota): Entry | undefined {
    if (this.#host.limits()?.[quota] !== undefined) return this.#entry(quota);
    if (this.#entries.delete(quota)) this.#mustSettle = true;
    return undefined;
  }

  #hasRoomForRuns(count: number): boolean {
    const runs = this.#ofPolicy("maxActiveRuns");
    return !runs || this.#host.liveCount() + count <= runs.allotment.allowed;
  }

  #observeRuns(): void {
    const runs = this.#ofPolicy("maxActiveRuns");
    runs?.allotment.observe(this.#host.liveCount(), this.#host.liveCount() + this.#startingCount);
  }

  async #obtainRuns(count: number): Promise<void> {
    this.#startingCount += count;
    try {
      for (let reclaims = 0; ; reclaims++) {
        this.#observeRuns();
        await this.#settle();
        if (this.#hasRoomForRuns(count)) return;
        if (reclaims === RECLAIMS_MAX_COUNT || !this.#ofPolicy("maxActiveRuns")?.isSpareElsewhere) break;
        await this.#host.organization().reclaimRuns();
      }
    } catch {
      refuse("unavailable", "The organization's limit on live runs could not be checked. Send this again.");
    } finally {
      this.#startingCount -= count;
    }
    this.#observeRuns();
    this.#tellNews();
    refuse("over_limit", overLimit(this.#host.limits()?.maxActiveRuns));
  }

  #tellNews(): void {
    if (this.#exchangeCount > 0 || this.#hasFailed) return;
    // A failure is logged, and the alarm tries again.
    if (this.#mustSettle || this.#entries.values().some(({ allotment }) => allotment.hasNews)) void this.#settle();
  }

  /** Done when a statement that was made after this call has its answer. Callers share statements. */
  #settle(): Promise<void> {
    if (this.#nextExchange) return this.#nextExchange;
    this.#exchangeCount++;
    this.#nextExchange = this.#lastExchange.then(async () => {
      this.#nextExchange = undefined;
      await this.#exchange().finally(() => this.#exchangeCount--);
      await this.#host.commit();
    });
    this.#lastExchange = this.#nextExchange.catch((error) => {
      this.#hasFailed = true;
      this.#mustSettle = true;
      console.error(`A shard could not settle its quotas: ${messageOf(error)}`);
    });
    return this.#nextExchange;
  }

  async #exchange(): Promise<void> {
    const { kv, name } = this.#host;
    const stated = [...this.#entries].map(([quota, entry]) => {
      if (this.#shouldDropSpare) entry.allotment.dropSpare();
      return { entry, statement: { quota, limit: entry.workflow?.limit, ...entry.allotment.state() } };
    });
    this.#shouldDropSpare = false;
    this.#mustSettle = false;
    if (!this.#serial) kv.put(LIFE_KEY, (kv.get<number>(LIFE_KEY) ?? 0) + 1);
    this.#serial = [kv.get<number>(LIFE_KEY) ?? 0, (this.#serial?.[1] ?? 0) + 1];
    if (!kv.get(HOLDS_KEY)) kv.put(HOLDS_KEY, true);
    const quotas = stated.map(({ statement }) => statement);
    const grants = await this.#host.organization().settle({ shard: name, serial: this.#serial, quotas });
    for (const [index, { entry, statement }] of stated.entries()) {
      const grant = grants?.[index];
      invariant(grant, "a later life of this shard has settled its quotas");
      entry.allotment.accept(statement, grant.granted);
      entry.isSpareElsewhere = grant.isSpareElsewhere;
      if (entry.workflow && entry.allotment.isEmpty) this.#entries.delete(statement.quota);
    }
    if (!this.#mustSettle && this.#entries.values().every(({ allotment }) => allotment.isEmpty)) kv.delete(HOLDS_KEY);
  }
}
