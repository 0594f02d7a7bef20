// A model of the daemon's side of core/protocol/link.ts: it keeps reports until they are acknowledged and calls until
// they are answered, and says both again on each new socket.
import type { Call, CallReplies } from "../../core/protocol/calls.ts";
import { type Job, type LeaseCommand, leaseKey } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { Report } from "../../core/protocol/reports.ts";
import type { World } from "./world.ts";

/** Longer than any lease lasts. */
const STALL_MS = 400_000;

/** Keeps its order in each direction, and loses what is under way when it closes. */
export interface Socket {
  hello(leases: Pick<Job, "runId" | "epoch">[]): void;
  report(report: Report, number: number): void;
}

/** What a step's code has. Its callbacks stop once it has ended or been aborted. */
export interface Attempt {
  job: Job;
  call<Request extends Call>(call: Request, then: (reply: CallReplies[Request["type"]]) => void): void;
  after(delayMs: number, then: () => void): void;
  end(outcome: Outcome): void;
  onNotify?(shouldYield: boolean): void;
}

interface Held {
  attempt: Attempt;
  calls: Map<number, { report: Report; answer(reply: never): void }>;
}

export class Daemon {
  readonly held = new Map<string, Held>();
  readonly #world: World;
  readonly #execute: (attempt: Attempt) => void;
  #kept: { report: Report; number: number }[] = [];
  #reportCount = 0;
  #socket: Socket | undefined;

  constructor(world: World, execute: (attempt: Attempt) => void) {
    this.#world = world;
    this.#execute = execute;
  }

  attach(socket: Socket): void {
    if (this.held.size > 0 && this.#world.strikes("sandbox_lost", 0.2)) {
      this.held.clear();
      this.#kept = [];
    }
    this.#socket = socket;
    const ended = this.#kept.map(({ report }) => report).filter(({ type }) => type === "ended");
    socket.hello([...Array.from(this.held.values(), ({ attempt }) => attempt.job), ...ended]);
    for (const { report, number } of this.#kept) socket.report(report, number);
    for (const { calls } of this.held.values()) for (const { report } of calls.values()) this.#report(report);
  }

  receive(acknowledged: number, commands: LeaseCommand[]): void {
    this.#kept = this.#kept.filter(({ number }) => number > acknowledged);
    for (const command of commands) {
      const held = this.held.get(leaseKey(command));
      if (command.type === "job") this.#accept(command);
      else if (command.type === "abort") this.held.delete(leaseKey(command));
      else if (command.type === "notify") held?.attempt.onNotify?.(command.shouldYield);
      else if ("value" in command.reply) {
        const call = held?.calls.get(command.callId);
        held?.calls.delete(command.callId);
        call?.answer(command.reply.value as never);
      }
    }
  }

  #report(report: Report): void {
    const number = ++this.#reportCount;
    this.#kept.push({ report, number });
    this.#socket?.report(report, number);
    if (this.#world.strikes("report_repeated", 0.05))
      this.#world.after(this.#world.between(0, 1000), () => this.#socket?.report(report, 0));
  }

  #accept(job: Job): void {
    const world = this.#world;
    const { runId, epoch } = job;
    const key = leaseKey(job);
    const calls: Held["calls"] = new Map();
    let callCount = 0;
    const attempt: Attempt = {
      job,
      call: (call, answer) => {
        const report = { type: "called", runId, epoch, callId: ++callCount, call } as const;
        calls.set(report.callId, { report, answer });
        this.#report(report);
      },
      after: (delayMs, then) => world.after(delayMs, () => this.held.has(key) && then()),
      end: (outcome) => {
        const report = () => {
          this.held.delete(key);
          this.#report({ type: "ended", runId, epoch, outcome });
        };
        if (!world.strikes("result_late", 0.02)) return report();
        // The code has stopped, and its outcome is stuck until about when the lease expires, or long after.
        this.held.set(key, { attempt: { ...attempt, onNotify: undefined }, calls: new Map() });
        attempt.call = () => {};
        attempt.end = () => {};
        world.after(world.pick([STALL_MS, job.timeoutMs + 60_000 + world.between(-100, 600)]), report);
      },
    };
    this.held.set(key, { attempt, calls });
    if (world.strikes("executor_lost", 0.03))
      attempt.after(world.between(0, 300), () => attempt.end({ type: "lost", reason: "its executor crashed" }));
    this.#execute(attempt);
  }
}
