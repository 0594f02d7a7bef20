// What the `Runs` object does around a shard: group commits, an alarm, one socket, and being reset at any point.
import { Budgets } from "../../core/engine/budgets.ts";
import { dispatch, WHOLE_ALLOWANCE } from "../../core/engine/dispatch.ts";
import { MemoryStore, Tables } from "../../core/engine/memory-store.ts";
import type { DeploymentPlan } from "../../core/engine/run.ts";
import { Shard } from "../../core/engine/shard.ts";
import { Refusal } from "../../core/errors.ts";
import type { CallReply } from "../../core/protocol/calls.ts";
import type { LeaseCommand } from "../../core/protocol/link.ts";
import type { Report } from "../../core/protocol/reports.ts";
import type { Daemon, Socket } from "./daemon.ts";
import type { Fact, Tell } from "./facts.ts";
import type { World } from "./world.ts";

/** Small, so that a flow has to read its records in pages. */
const READ_MAX_BYTES = 60;

/** Called on each new life of the object, to plant a fault in it. */
export type Sabotage = (shard: Shard, store: MemoryStore, budgets: Budgets) => void;

interface Task {
  work(shard: Shard, tell: Tell): void;
  done?(wasCommitted: boolean): void;
}

interface Settings {
  deployments: DeploymentPlan[];
  leasesMax: number;
  daemon: Daemon;
  tell: Tell;
  sabotage?: Sabotage;
}

export class ShardObject {
  store!: MemoryStore;
  shard!: Shard;
  readonly #world: World;
  readonly #settings: Settings;
  /** These belong to the organization's object, and so outlive a reset. */
  readonly #buckets = new Map();
  #budgets!: Budgets;
  #tasks: Task[] = [];
  #facts: Fact[] = [];
  #replies: LeaseCommand[] = [];
  #connection: { isReady: boolean; recorded: number } | undefined;
  #alarmAtMs = Number.POSITIVE_INFINITY;
  #runCount = 0;

  constructor(world: World, settings: Settings) {
    this.#world = world;
    this.#settings = settings;
    this.#boot(new Tables());
  }

  submit(task: Task): void {
    if (this.#tasks.push(task) === 1) this.#world.after(this.#world.between(0, 8), () => this.#commit());
  }

  reconnect(): void {
    const connection = { isReady: false, recorded: 0 };
    this.#connection = connection;
    const receive = (work: Task["work"]) =>
      this.#world.after(2, () => this.#connection === connection && this.submit({ work }));
    const socket: Socket = {
      hello: (leases) =>
        receive((shard) => {
          shard.reconcile(leases, this.#world.nowMs);
          connection.isReady = true;
        }),
      report: (report, number) =>
        receive((shard) => {
          shard.report(report, this.#world.nowMs);
          if (report.type === "called" && shard.holderOf(report)) this.#answer(report);
          connection.recorded = Math.max(connection.recorded, number);
        }),
    };
    this.#world.after(this.#world.between(5, 200), () => {
      if (this.#connection === connection) this.#settings.daemon.attach(socket);
    });
  }

  #answer({ runId, epoch, callId, call }: Report & { type: "called" }): void {
    const { nowMs } = this.#world;
    const reply = (reply: CallReply) => this.#replies.push({ type: "reply", runId, epoch, callId, reply });
    if (call.type === "read") {
      const { records, hasMore } = this.store.records.read(runId, call.afterSequence, READ_MAX_BYTES);
      reply({ value: { records: records.map(({ value, ...record }) => ({ ...record, json: value })), hasMore } });
    } else if (call.type === "reserve") {
      const waitMs = this.#budgets.reserve(call.buckets, call.hasWaited, nowMs);
      if (waitMs === 0) this.#settings.tell({ type: "granted", buckets: call.buckets });
      reply({ value: { waitMs } });
    } else if (call.type === "block") {
      this.#budgets.block(call.buckets, nowMs + call.retryAfterMs);
      this.#settings.tell({ type: "blocked", buckets: call.buckets, untilMs: nowMs + call.retryAfterMs });
      reply({ value: {} });
    }
  }

  #commit(): void {
    const world = this.#world;
    const tasks = this.#tasks.splice(0);
    const snapshot = world.strikes("commit_lost", 0.004) && structuredClone(this.store.tables);
    for (const { work } of tasks) {
      try {
        work(this.shard, (fact) => this.#facts.push(fact));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    }
    const connection = this.#connection;
    if (connection?.isReady)
      dispatch(this.shard, world.nowMs, { ...WHOLE_ALLOWANCE, leases: () => this.#settings.leasesMax });
    const commands = [...this.shard.takeCommands(), ...this.#replies.splice(0)];
    const facts = this.#facts.splice(0);
    if (!snapshot) {
      for (const job of commands) if (job.type === "job") facts.push({ type: "leased", job });
      for (const fact of [...facts, { type: "committed" } as const]) this.#settings.tell(fact);
    }

    const isSent = !snapshot && !(commands.length > 0 && world.strikes("commands_lost", 0.008));
    for (const { done } of tasks) done?.(isSent);
    if (isSent && connection) {
      const { recorded } = connection;
      world.after(2, () => this.#connection === connection && this.#settings.daemon.receive(recorded, commands));
    }
    if (!isSent || world.strikes("object_reset", 0.004)) this.#boot(snapshot || structuredClone(this.store.tables));
    else if (world.strikes("socket_lost", 0.008)) this.reconnect();
    this.#setAlarm();
  }

  #setAlarm(): void {
    const world = this.#world;
    const leaseEnds = Array.from(this.store.leased.values(), ({ lease }) => Number(lease?.expiresAtMs));
    const atMs = Math.min(this.store.nextTimerAtMs(), ...leaseEnds);
    if (atMs >= this.#alarmAtMs) return;
    this.#alarmAtMs = atMs;
    // An alarm may ring a little early too, which must fire nothing.
    const offsetMs = world.strikes("alarm_late", 0.1) ? world.between(1, 2000) : world.pick([0, 0, -10]);
    world.after(atMs + offsetMs - world.nowMs, () => {
      if (this.#alarmAtMs !== atMs) return;
      this.#alarmAtMs = Number.POSITIVE_INFINITY;
      this.submit({ work: (shard) => shard.tick(world.nowMs) && this.reconnect() });
    });
  }

  /** Nothing in memory survives. */
  #boot(tables: Tables): void {
    const store = new MemoryStore(this.#settings.deployments, tables);
    spy(store, "save", (run) => this.#facts.push({ type: "saved", run }));
    spy(store.records, "put", (runId, { name, value }) => this.#facts.push({ type: "recorded", runId, name, value }));
    // Logs leave the shard for history, which keeps a snapshot small.
    store.log = (runId, entry) => this.#facts.push({ type: "logged", runId, entry });
    this.store = store;
    this.shard = new Shard(store, () => `run${String(++this.#runCount).padStart(5, "0")}`);
    this.#budgets = new Budgets(this.#buckets);
    this.#settings.sabotage?.(this.shard, store, this.#budgets);
    this.reconnect();
  }
}

type Method = (...args: never[]) => unknown;

/** Replaces a method with one that is given the original. */
export function wrap<Owner extends Record<Name, Method>, Name extends keyof Owner>(
  owner: Owner,
  name: Name,
  replacement: (original: Owner[Name], ...args: Parameters<Owner[Name]>) => ReturnType<Owner[Name]>,
): void {
  const original = owner[name].bind(owner) as Owner[Name];
  Object.assign(owner, { [name]: (...args: Parameters<Owner[Name]>) => replacement(original, ...args) });
}

function spy<Owner extends Record<Name, Method>, Name extends keyof Owner>(
  owner: Owner,
  name: Name,
  see: (...args: Parameters<Owner[Name]>) => void,
): void {
  wrap(owner, name, (original, ...args) => {
    see(...args);
    return original(...args) as ReturnType<Owner[Name]>;
  });
}
