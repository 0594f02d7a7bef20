import type { Call, CallReply } from "../../core/protocol/calls.ts";
import type { Job } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { Report } from "../../core/protocol/reports.ts";
import type { TraceEntry } from "../../core/protocol/trace.ts";

/** A job in the daemon's hands, from its arrival to its one outcome, in whatever processes it is tried. */
export class Task {
  readonly job: Job;
  /** How often it has been handed to a process. */
  tries = 0;
  readonly #report: (report: Report) => void;
  readonly #onEnd: () => void;
  #traced = 0;
  #lastCallId = 0;
  #unanswered: Map<number, { report: Report; answer(reply: CallReply): void }> | undefined;
  #tellProcess: ((shouldYield: boolean) => void) | undefined;
  /** Undefined until the first notify. */
  #shouldYield: boolean | undefined;

  constructor(job: Job, report: (report: Report) => void, onEnd: () => void) {
    this.job = job;
    this.#report = report;
    this.#onEnd = onEnd;
  }

  /** The job has been sent to a process, which has heard none of its notifies. */
  enter(tellProcess: (shouldYield: boolean) => void): void {
    this.#tellProcess = tellProcess;
    if (this.#shouldYield !== undefined) tellProcess(this.#shouldYield);
  }

  notify(shouldYield: boolean): void {
    this.#shouldYield ||= shouldYield;
    this.#tellProcess?.(this.#shouldYield);
  }

  trace(entry: TraceEntry): void {
    const { runId, epoch } = this.job;
    this.#report({ type: "traced", runId, epoch, from: this.#traced++, entries: [entry] });
  }

  /** Numbered here, since a process that takes the job over counts from 1 again. */
  call(call: Call, answer: (reply: CallReply) => void): void {
    const { job } = this;
    // Such a process must also know that there are records to read.
    if (call.type === "write" && call.put?.length) job.recordSequence = (job.recordSequence ?? 0) + call.put.length;
    const report = { type: "called", runId: job.runId, epoch: job.epoch, callId: ++this.#lastCallId, call } as const;
    this.#unanswered ??= new Map();
    this.#unanswered.set(report.callId, { report, answer });
    this.#report(report);
  }

  reply(callId: number, reply: CallReply): void {
    this.#unanswered?.get(callId)?.answer(reply);
    this.#unanswered?.delete(callId);
  }

  /** Replies may have been lost with the last socket. `queued` are the reports that are resent anyway. */
  repeatCalls(queued: Set<Report>): void {
    for (const { report } of this.#unanswered?.values() ?? []) if (!queued.has(report)) this.#report(report);
  }

  /** Asks the shard for a full timeout from now. */
  renew(): void {
    const { runId, epoch } = this.job;
    this.#report({ type: "renewed", runId, epoch });
  }

  end(outcome: Outcome): void {
    const { runId, epoch } = this.job;
    this.#onEnd();
    this.#report({ type: "ended", runId, epoch, outcome });
  }
}
