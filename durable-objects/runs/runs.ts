// One shard of a project's live runs. It loads, calls the engine, stores and sends; the rules are in core/engine.

import { DurableObject } from "cloudflare:workers";
import { query } from "../../core/database.ts";
import type { Arrival, Verdict } from "../../core/deliveries.ts";
import { dispatch } from "../../core/engine/dispatch.ts";
import { operate, type RunOperation } from "../../core/engine/operations.ts";
import { type Run, wakeAtMsOf } from "../../core/engine/run.ts";
import { Shard } from "../../core/engine/shard.ts";
import { type SignalRequest, sendSignal } from "../../core/engine/signals.ts";
import { cancelByKey, type StartRequest, type StartResult, startRuns } from "../../core/engine/starts.ts";
import type { Metered, Tally } from "../../core/engine/tally.ts";
import { type Answer, answer, messageOf } from "../../core/errors.ts";
import { isDraftSlot, runIdSource } from "../../core/ids.ts";
import type { SignalReceipt } from "../../core/operations/runs.ts";
import { indexOfObject, Placement, projectOfObject } from "../../core/placement.ts";
import type { ShardSettings } from "../../core/routing.ts";
import type { Env } from "../env.ts";
import { callDaemon } from "../sandbox/call.ts";
import { migrate } from "../shared/migrate.ts";
import { operationsOf } from "../shared/operations.ts";
import { Alarm } from "./alarm.ts";
import { replyTo } from "./calls.ts";
import { type Delivered, Deliveries, type DeliveryRequest } from "./deliveries.ts";
import { DeliveryLog, type Logged } from "./delivery-log.ts";
import { GroupCommit } from "./group-commit.ts";
import { History } from "./history.ts";
import { writeHistory } from "./history-writer.ts";
import { HostCalls } from "./host-calls.ts";
import { type Change, Journal } from "./journal.ts";
import { Link } from "./link.ts";
import { type Lent, Meter } from "./meter.ts";
import { Notices } from "./notices.ts";
import { Plans } from "./plans.ts";
import { Quotas } from "./quotas.ts";
import { SCHEMA } from "./schema.ts";
import { RunStore } from "./store.ts";
import { Subscribers, type Topic } from "./subscribers.ts";
import { Transfers } from "./transfers.ts";
import { Waiters } from "./waiters.ts";

/** While there is work the alarm is never further off than this, which is how a shard that was reset resumes. */
const WATCH_MS = 3000;
const LINK_IDLE_MS = 10_000;

export interface Started extends StartResult {
  /** The first run, if it was asked for and has not left for history. */
  run?: Run;
}

const hasEnded = (run: Run): boolean => run.endedAtMs !== undefined;

export class Runs extends DurableObject<Env> {
  readonly #placement = new Placement(this.env, projectOfObject(this.ctx.id));
  readonly #index = indexOfObject(this.ctx.id);
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #waiters = new Waiters();
  readonly #subscribers = new Subscribers(() => this.ctx.storage.sync());
  readonly #hostCalls = new HostCalls(this.#placement.projectId, () => operationsOf(this.ctx));
  readonly #notices = new Notices(this.ctx, this.#placement);
  readonly #meter: Meter = new Meter(this.ctx.storage.kv, this.#index, (index) => this.#placement.shard(index));
  readonly #plans: Plans;
  readonly #journal: Journal;
  readonly #store: RunStore;
  readonly #shard: Shard;
  readonly #history: History;
  readonly #link: Link;
  readonly #quotas: Quotas;
  readonly #deliveries: Deliveries;
  readonly #commits = new GroupCommit({
    isBusy: () => this.#store.leased.size > 1 || this.#store.hasBacklog,
    commit: (tasks) => this.#commit(tasks),
  });
  #lastChangeAtMs = 0;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
    this.#plans = new Plans(ctx.storage);
    this.#journal = new Journal(ctx.storage.sql);
    this.#store = new RunStore(ctx.storage.sql, this.#plans, this.#journal);
    this.#shard = new Shard(this.#store, runIdSource());
    this.#history = new History(this.#journal, this.#store, (parcels) =>
      writeHistory(this.#placement.database(), this.#placement.projectId, parcels),
    );
    this.#link = this.#createLink();
    this.#quotas = this.#createQuotas();
    this.#deliveries = new Deliveries({
      shard: this.#shard,
      quotas: this.#quotas,
      meter: this.#meter,
      log: new DeliveryLog(this.#journal, this.#store.keys, this.#subscribers),
      commit: (bytes, projectVersion, work) => this.#commitUnlessStale(bytes, projectVersion, work),
      wait: (runId, waitMs) => this.get(runId, waitMs),
    });
    this.#shard.childRefusal = this.#quotas.childRefusal;
    void ctx.blockConcurrencyWhile(async () => {
      await this.#alarm.load();
      this.#link.connectIfNeeded();
    });
  }

  async configure(settings: ShardSettings): Promise<void> {
    // A draft's concurrency limits are its own, and neither use nor change those of the live workflows.
    const own = isDraftSlot(this.#index) ? { ...settings, shardCount: 1 } : settings;
    await this.#commits.submit(0, () => this.#plans.update(own, this.#store.deploymentIds()));
    await this.#quotas.declare();
  }

  /** From the organization, when this shard should give up some of a shared limit, or can have more. */
  restateQuotas(): Promise<void> {
    return this.#quotas.restate();
  }

  /** Answers "stale" to a caller whose routing is older than the shard's. With `waitMs` it gives the first run too. */
  start(request: StartRequest, projectVersion: number, waitMs?: number): Promise<Answer<Started | "stale">> {
    return answer(async () => {
      const bytes = request.runs.reduce((total, { input }) => total + input.length, 0);
      const { metered, plan } = request;
      const attempt = (): Promise<StartResult | "stale"> =>
        this.#commitUnlessStale(bytes, projectVersion, (nowMs) => {
          if (plan) this.#plans.add(plan);
          return startRuns(this.#shard, request, nowMs, this.#meter.around(this.#quotas.admit, metered, nowMs));
        });
      const started = await this.#meter.admitting(metered, () => this.#quotas.admitting(attempt));
      if (started === "stale") return started;
      return waitMs === undefined ? started : { ...started, run: await this.get(started.runIds[0] ?? "", waitMs) };
    });
  }

  deliver(request: DeliveryRequest, projectVersion: number | undefined): Promise<Answer<Delivered>> {
    return answer(() => this.#deliveries.deliver(request, projectVersion));
  }

  logDelivery(arrival: Arrival, verdict: Verdict, count: number, projectVersion: number): Promise<Logged | "stale"> {
    return this.#deliveries.log(arrival, verdict, count, projectVersion);
  }

  tally(metered: Metered): Tally {
    return this.#meter.tally(metered, Date.now());
  }

  lendStarts(metered: Metered, wanted: number): Promise<Answer<Lent>> {
    return answer(() => this.#commits.submit(0, (nowMs) => this.#meter.lend(metered, wanted, nowMs)));
  }

  returnStarts(metered: Metered, lent: Lent): Promise<void> {
    return this.#commits.submit(0, (nowMs) => this.#meter.takeBack(metered, lent, nowMs));
  }

  /** Undefined for a run that never was, or that history has. */
  async get(runId: string, waitMs: number): Promise<Run | undefined> {
    const run = this.#store.get(runId);
    return run && this.#waiters.wait(run, waitMs, hasEnded);
  }

  /** As `get`, but a wait is enough too. */
  async untilAtRest(runId: string, waitMs: number): Promise<Run | undefined> {
    const run = this.#store.get(runId);
    return run && this.#waiters.wait(run, waitMs, (now) => hasEnded(now) || ["waiting", "paused"].includes(now.status));
  }

  operate(runId: string, operation: RunOperation): Promise<Answer<Run | undefined>> {
    return answer(() => this.#commits.submit(0, (nowMs) => operate(this.#shard, runId, operation, nowMs)));
  }

  signal(request: SignalRequest): Promise<Answer<SignalReceipt>> {
    return answer(() => this.#commits.submit(request.value.length, (nowMs) => sendSignal(this.#shard, request, nowMs)));
  }

  cancelByKey(workflowName: string, correlationKey: string, reason: string | undefined): Promise<Run | undefined> {
    return this.#commits.submit(0, (nowMs) => cancelByKey(this.#shard, workflowName, correlationKey, reason, nowMs));
  }

  async waitForLog(runId: string, afterSequence: number, waitMs: number): Promise<Run | undefined> {
    const run = this.#store.get(runId);
    return run && this.#waiters.wait(run, waitMs, (now) => now.sequence > afterSequence || hasEnded(now));
  }

  subscribe(topic: Topic, durationMs: number): Promise<Answer<ReadableStream<Uint8Array>>> {
    return answer(() => this.#subscribers.subscribe(topic, durationMs));
  }

  /** The run as it stands, and if it is live, all that follows. */
  subscribeToRun(
    topic: Topic & { runId: string },
    durationMs: number,
  ): Promise<Answer<{ run?: Run; feed?: ReadableStream<Uint8Array> }>> {
    return answer(() => {
      const run = this.#store.get(topic.runId);
      return { run, feed: run && !hasEnded(run) ? this.#subscribers.subscribe(topic, durationMs) : undefined };
    });
  }

  flushHistory(): Promise<Answer<void>> {
    return answer(() => query(this.#history.flush()));
  }

  override async alarm(): Promise<void> {
    await this.#commits.submit(0, (nowMs) => {
      this.#alarm.fired();
      this.#quotas.age();
      this.#meter.settle(nowMs);
      const leaseExpired = this.#shard.tick(nowMs);
      // A daemon reports a timeout long before a lease expires, so its silence means that the socket is dead.
      if (leaseExpired || (!this.#hasWork() && nowMs - this.#lastChangeAtMs >= LINK_IDLE_MS)) this.#link.close();
      this.#store.keys.dropExpiredReceipts(nowMs);
      this.#store.records.dropExpired(nowMs);
      this.#journal.requeueDue(nowMs);
      this.#alarm.ringBy(this.#journal.nextRetryAtMs(), nowMs);
    });
    // After the commit, when the table no longer holds the timers that have just fired.
    this.#alarm.ringBy(this.#store.table.nextTimerAtMs(), Date.now());
    for (const run of this.#store.leased.values()) this.#alarm.ringBy(wakeAtMsOf(run), Date.now());
    this.#link.watch(Date.now());
  }

  async #commitUnlessStale<Value>(
    bytes: number,
    version: number | undefined,
    work: (nowMs: number) => Value,
  ): Promise<Value | "stale"> {
    if (Number(version) > this.#plans.projectVersion)
      await this.configure(await this.#placement.project().shardSettings());
    return this.#commits.submit(bytes, (nowMs) =>
      Number(version) < this.#plans.projectVersion ? "stale" : work(nowMs),
    );
  }

  #hasWork(): boolean {
    return this.#store.leased.size > 0 || this.#store.hasBacklog;
  }

  #commit(tasks: (nowMs: number) => void): void {
    const nowMs = Date.now();
    let changed: Change[];
    try {
      changed = this.ctx.storage.transactionSync(() => {
        tasks(nowMs);
        this.#quotas.shed(nowMs);
        if (this.#link.isReady) dispatch(this.#shard, nowMs, this.#quotas);
        return this.#notices.take(this.#store.finish());
      });
    } catch (error) {
      // Memory is now ahead of storage, and only a reset brings the two together.
      this.ctx.abort(`A commit failed: ${messageOf(error)}`);
      throw error;
    }
    const commands = this.#shard.takeCommands();
    if (commands.length > 0) this.#link.send(commands);
    this.#subscribers.publish(changed);
    for (const { run } of changed) {
      this.#lastChangeAtMs = nowMs;
      this.#alarm.ringBy(wakeAtMsOf(run), nowMs);
      this.#waiters.notify(run);
    }
    this.#quotas.observe(this.#link.isReady);
    if (
      this.#hasWork() ||
      this.#link.isOpen ||
      !this.#journal.isEmpty ||
      this.#quotas.needsAlarm ||
      this.#notices.areWaiting ||
      this.#meter.needsAlarm
    )
      this.#alarm.ringBy(nowMs + WATCH_MS, nowMs);
    this.#link.connectIfNeeded();
    this.#history.schedule();
  }

  #createQuotas(): Quotas {
    return new Quotas({
      kv: this.ctx.storage.kv,
      projectId: this.#placement.projectId,
      name: String(this.ctx.id.name),
      shard: this.#shard,
      limits: () => this.#plans.project,
      liveCount: () => this.#store.liveCount.get(),
      commit: () => this.#commits.submit(0, () => {}),
      organization: () => this.#placement.organization(this.#plans.project?.organizationId ?? ""),
    });
  }

  #createLink(): Link {
    return new Link(
      {
        call: (path, init) => callDaemon(this.#placement.sandboxOfShard(this.#index), path, init),
        name: this.ctx.id.toString(),
        hasWork: () => this.#hasWork(),
        projectVersion: () => this.#plans.projectVersion,
        greet: (leases, onReady) =>
          this.#commits.submit(0, (nowMs) => {
            this.#shard.reconcile(leases, nowMs);
            onReady();
          }),
        record: (reports, bytes) =>
          this.#commits.submit(bytes, (nowMs) => {
            for (const report of reports) {
              if (report.type === "called" && report.call.type === "host")
                this.#hostCalls.note(report, this.#shard.holderOf(report));
              this.#shard.report(report, nowMs);
            }
          }),
        reply: (report) => {
          const { call } = report;
          const run = this.#shard.holderOf(report);
          if (!run || call.type === "write") return undefined;
          if (call.type === "host") return this.#hostCalls.reply(report, call, run);
          const organizationId = this.#plans.project?.organizationId ?? "";
          return replyTo(call, run, { placement: this.#placement, records: this.#store.records, organizationId });
        },
      },
      new Transfers(this.#placement, this.#shard, this.#index),
    );
  }
}
