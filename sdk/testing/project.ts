// A project of one shard and one sandbox. Its clock moves only when the test says so, or as real time passes while the
// author's code is at work.

import { Budgets } from "../../core/engine/budgets.ts";
import { dispatch } from "../../core/engine/dispatch.ts";
import { MemoryStore } from "../../core/engine/memory-store.ts";
import { Shard } from "../../core/engine/shard.ts";
import { invariant, Refusal } from "../../core/errors.ts";
import { runIdSource } from "../../core/ids.ts";
import { MIB } from "../../core/limits.ts";
import type { Call, CallReplies, CallReply } from "../../core/protocol/calls.ts";
import type { Secret } from "../../core/protocol/link.ts";
import { Blobs } from "./blobs.ts";
import { Clock } from "./clock.ts";
import type { Deployment } from "./deployment.ts";
import { happensWithin, nextTurn } from "./real-time.ts";
import { Sandbox } from "./sandbox.ts";
import { answerOfStandIn, type StandIns } from "./stand-ins.ts";

export class Project {
  readonly store: MemoryStore;
  readonly shard: Shard;
  readonly blobs = new Blobs();
  readonly #clock: Clock;
  readonly #sandbox: Sandbox;
  readonly #budgets = new Budgets(new Map());
  readonly #patienceMs: number;
  readonly #standIns: StandIns;

  constructor({ plan, bundle }: Deployment, secrets: Secret[], standIns: StandIns, nowMs: number, patienceMs: number) {
    this.store = new MemoryStore([plan]);
    this.shard = new Shard(this.store, runIdSource());
    this.#clock = new Clock(nowMs);
    this.#sandbox = new Sandbox(bundle, secrets, this.#clock, this.blobs);
    this.#patienceMs = patienceMs;
    this.#standIns = standIns;
  }

  get nowMs(): number {
    return this.#clock.nowMs;
  }

  /** Infinity if there is no timer. */
  get nextTimerAtMs(): number {
    return Math.min(this.#clock.nextAtMs, this.store.nextTimerAtMs());
  }

  /** Makes a change, and does all that follows from it without time being skipped. */
  async change<Result>(work: (shard: Shard, nowMs: number) => Result): Promise<Result> {
    const result = work(this.shard, this.nowMs);
    await this.settle();
    return result;
  }

  /** Stops at each timer on the way, so that what it starts happens at its own time. */
  async moveTo(atMs: number): Promise<void> {
    await this.settle();
    while (this.nowMs < atMs) {
      this.#setClock(Math.min(atMs, this.nextTimerAtMs));
      await this.settle();
    }
  }

  async settle(): Promise<void> {
    for (;;) {
      const hasWorked = this.#exchange();
      await nextTurn();
      if (hasWorked || this.#sandbox.isStirring || this.nextTimerAtMs <= this.nowMs) continue;
      if (!this.#sandbox.isAtWork) return;
      // Skipping time now would time out a step that only awaits I/O.
      const atMs = this.#clock.nextAtMs;
      const waitMs = atMs - this.nowMs;
      if (await happensWithin(this.#sandbox.stirred, Math.min(waitMs, this.#patienceMs))) continue;
      if (waitMs > this.#patienceMs) return;
      if (Number.isFinite(atMs)) this.#setClock(atMs);
    }
  }

  #setClock(atMs: number): void {
    this.#clock.nowMs = Math.max(atMs, this.nowMs);
    // This sandbox cannot be lost, so no lease expires.
    for (const { id, epoch } of [...this.store.leased.values()])
      this.shard.report({ type: "renewed", runId: id, epoch }, this.nowMs);
  }

  /** Tells whether anything happened. */
  #exchange(): boolean {
    const { shard, nowMs } = this;
    const reports = this.#sandbox.takeReports();
    for (const report of reports) {
      shard.report(report, nowMs);
      // A write's reply goes first, as it would on the link.
      this.#sendCommands();
      if (report.type !== "called" || report.call.type === "write" || !shard.holderOf(report)) continue;
      const send = (reply: CallReply): void => this.#sandbox.receive({ ...report, type: "reply", reply });
      if (report.call.type === "host")
        void answerOfStandIn(this.#standIns, report.call).then((value) => send({ value }));
      else send(this.#replyTo(report.runId, report.call));
    }
    shard.tick(nowMs);
    dispatch(shard, nowMs);
    return [reports.length > 0, this.#sendCommands(), this.#clock.ringDue()].includes(true);
  }

  #sendCommands(): boolean {
    const commands = this.shard.takeCommands();
    for (const command of commands) this.#sandbox.receive(command);
    return commands.length > 0;
  }

  #replyTo(runId: string, call: Call): CallReply {
    try {
      return { value: this.#answer(runId, call) };
    } catch (error) {
      if (error instanceof Refusal) return { error: error.message };
      throw error;
    }
  }

  #answer(runId: string, call: Call): CallReplies[keyof CallReplies] {
    if (call.type === "read") {
      const { records, hasMore } = this.store.records.read(runId, call.afterSequence, MIB);
      return {
        records: records.map(({ value, ...record }) => ({ ...record, json: this.blobs.textOf(value) })),
        hasMore,
      };
    }
    if (call.type === "reserve") return { waitMs: this.#budgets.reserve(call.buckets, call.hasWaited, this.nowMs) };
    invariant(call.type === "block", "only a retry asks for failed items, and a test makes none");
    this.#budgets.block(call.buckets, this.nowMs + call.retryAfterMs);
    return {};
  }
}
