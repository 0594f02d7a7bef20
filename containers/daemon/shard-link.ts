// The daemon's end of one shard's link. It outlives any socket: jobs go on and reports are kept while there is none.

import { rm } from "node:fs/promises";
import type { WebSocket } from "ws";
import {
  type Job,
  type LeaseId,
  leaseKey,
  leavesOutput,
  PROTOCOL_VERSION,
  type ShardFrame,
} from "../../core/protocol/link.ts";
import type { DaemonFrame, Need, Report } from "../../core/protocol/reports.ts";
import { isInline } from "../../core/values.ts";
import { inputPath, outputPath } from "../workspace.ts";
import { inTurn } from "./flushing.ts";
import { LatestSocket } from "./latest-socket.ts";
import type { Pool } from "./pool.ts";
import type { Pools } from "./pools.ts";
import { ReportQueue } from "./report-queue.ts";
import { Task } from "./task.ts";

interface Held {
  task: Task;
  pool: Pool;
  projectVersion: number;
  lacksInput: boolean;
}

export class ShardLink {
  readonly #pools: Pools;
  readonly #reports = new ReportQueue<Report>(
    (text) => this.#socket.send(text),
    (report) => {
      if (leavesOutput(report)) rm(outputPath(report), { force: true }).catch(console.error);
    },
  );
  readonly #report = (report: Report): void => this.#reports.add(report);
  /** By lease, until it has an outcome. */
  readonly #held = new Map<string, Held>();
  readonly #unsupplied = new Set<Held>();
  /** Needs that the shard has been told of on this socket. */
  #asked = new Set<string>();
  readonly #socket = new LatestSocket();

  constructor(pools: Pools) {
    this.#pools = pools;
  }

  get isIdle(): boolean {
    return !this.#socket.isOpen && this.#held.size === 0 && this.#reports.isEmpty;
  }

  attach(socket: WebSocket): void {
    this.#socket.replace(socket, (text) => inTurn(() => this.#receive(JSON.parse(text))));
    const queued = this.#reports.unacknowledged();
    const tasks = Array.from(this.#held.values(), ({ task }) => task);
    const jobs = [...tasks.map(({ job }) => job), ...queued.filter(({ type }) => type === "ended")];
    this.#send({
      type: "hello",
      protocol: PROTOCOL_VERSION,
      leases: jobs.map(({ runId, epoch }) => ({ runId, epoch })),
    });
    this.#reports.resend();
    const resent = new Set(queued);
    for (const task of tasks) task.repeatCalls(resent);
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
    this.#socket.send(JSON.stringify(frame));
  }

  #receive({ acknowledged, projectVersion, commands }: ShardFrame): void {
    this.#reports.acknowledge(acknowledged);
    for (const command of commands) {
      if (command.type === "job") this.#accept(command, projectVersion);
      else if (command.type === "abort") this.#abort(command);
      else if (command.type === "reply") this.#held.get(leaseKey(command))?.task.reply(command.callId, command.reply);
      else if (command.type === "notify") this.#held.get(leaseKey(command))?.task.notify(command.shouldYield);
      else this.#pools.of(command.deploymentId).setSecrets(command);
    }
    if (this.#unsupplied.size > 0) this.review();
  }

  #accept(job: Job, projectVersion: number): void {
    const task = new Task(job, this.#report, () => this.#forget(held));
    const held: Held = {
      task,
      pool: this.#pools.of(job.deploymentId),
      projectVersion,
      lacksInput: !isInline(job.input),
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
    if (!isInline(job.input)) rm(inputPath(job), { force: true }).catch(console.error);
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
