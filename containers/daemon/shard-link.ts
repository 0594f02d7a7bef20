// The daemon's end of one shard's link. It outlives any socket: jobs go on and reports are kept while there is none.
import { rm } from "node:fs/promises";
import type { WebSocket } from "ws";
import { type Job, type LeaseId, leaseKey, PROTOCOL_VERSION, type ShardFrame } from "../../core/protocol/link.ts";
import type { DaemonFrame, Need } from "../../core/protocol/reports.ts";
import { blobOf } from "../../core/values.ts";
import { inputPath } from "../workspace.ts";
import { inTurn } from "./flushing.ts";
import type { Pool } from "./pool.ts";
import type { Pools } from "./pools.ts";
import { ReportQueue } from "./report-queue.ts";
import type { Task } from "./task.ts";

interface Held {
  task: Task;
  pool: Pool;
  projectVersion: number;
  lacksInput: boolean;
}

export class ShardLink {
  readonly #pools: Pools;
  readonly #reports = new ReportQueue((text) => this.#socket?.send(text));
  /** By lease, until it has an outcome. */
  readonly #held = new Map<string, Held>();
  readonly #unsupplied = new Set<Held>();
  /** Needs that the shard has been told of on this socket. */
  #asked = new Set<string>();
  #socket: WebSocket | undefined;

  constructor(pools: Pools) {
    this.#pools = pools;
  }

  get isIdle(): boolean {
    return !this.#socket && this.#held.size === 0 && this.#reports.isEmpty;
  }

  attach(socket: WebSocket): void {
    this.#socket?.terminate();
    this.#socket = socket;
    socket.on("error", () => socket.terminate());
    socket.on("close", () => {
      if (this.#socket === socket) this.#socket = undefined;
    });
    socket.on("message", (data) => {
      // A job that arrives after the next greeting would run under a lease that the shard has given up.
      if (this.#socket === socket) inTurn(() => this.#receive(JSON.parse(data.toString())));
    });
    const jobs = [...Array.from(this.#held.values(), ({ task }) => task.job), ...this.#reports.endedLeases()];
    this.#send({
      type: "hello",
      protocol: PROTOCOL_VERSION,
      leases: jobs.map(({ runId, epoch }) => ({ runId, epoch })),
    });
    this.#reports.resend();
    this.#asked.clear();
    this.review();
  }

  receivedInput(key: string): boolean {
    const held = this.#held.get(key);
    if (held) held.lacksInput = false;
    return held !== undefined;
  }

  /** Starts the jobs that now have all that they need, and asks for what the others lack. */
  review(): void {
    const lacking = new Map<string, Need>();
    for (const held of this.#unsupplied) {
      const needs = needsOf(held);
      for (const need of needs)
        lacking.set(JSON.stringify([need, need.type === "secrets" && held.projectVersion]), need);
      if (needs.length > 0) continue;
      this.#unsupplied.delete(held);
      held.pool.run(held.task);
    }
    const needs = [...lacking].filter(([key]) => !this.#asked.has(key)).map(([, need]) => need);
    this.#asked = new Set(lacking.keys());
    if (needs.length > 0) this.#send({ type: "needs", needs });
  }

  #send(frame: DaemonFrame): void {
    this.#socket?.send(JSON.stringify(frame));
  }

  #receive({ acknowledged, projectVersion, commands }: ShardFrame): void {
    this.#reports.acknowledge(acknowledged);
    for (const command of commands) {
      if (command.type === "job") this.#accept(command, projectVersion);
      else if (command.type === "abort") this.#abort(command);
      else this.#pools.of(command.deploymentId).setSecrets(command);
    }
    if (this.#unsupplied.size > 0) this.review();
  }

  #accept(job: Job, projectVersion: number): void {
    const { runId, epoch } = job;
    let traced = 0;
    const task: Task = {
      job,
      tries: 0,
      trace: (entry) => this.#reports.add({ type: "traced", runId, epoch, from: traced++, entries: [entry] }),
      renew: () => this.#reports.add({ type: "renewed", runId, epoch }),
      end: (outcome) => {
        this.#forget(held);
        this.#reports.add({ type: "ended", runId, epoch, outcome });
      },
    };
    const held: Held = {
      task,
      pool: this.#pools.of(job.deploymentId),
      projectVersion,
      lacksInput: !!blobOf(job.input),
    };
    this.#held.set(leaseKey(job), held);
    held.pool.tasks.add(task);
    if (needsOf(held).length === 0) held.pool.run(task);
    else this.#unsupplied.add(held);
  }

  #abort(lease: LeaseId): void {
    const held = this.#held.get(leaseKey(lease));
    if (!held) return;
    held.pool.cancel(held.task);
    this.#forget(held);
  }

  #forget(held: Held): void {
    const { job } = held.task;
    this.#held.delete(leaseKey(job));
    this.#unsupplied.delete(held);
    held.pool.tasks.delete(held.task);
    if (blobOf(job.input)) rm(inputPath(job), { force: true }).catch(console.error);
  }
}

function needsOf({ task: { job }, pool, projectVersion, lacksInput }: Held): Need[] {
  const { deploymentId, runId, epoch } = job;
  const needs: Need[] = [];
  if (!pool.hasBundle) needs.push({ type: "bundle", deploymentId });
  if (!pool.secrets || pool.secrets.projectVersion < projectVersion) needs.push({ type: "secrets", deploymentId });
  if (lacksInput) needs.push({ type: "input", runId, epoch });
  return needs;
}
