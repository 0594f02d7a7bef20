// The real executor on Node's runtime, with a clock that a test moves and a shard reduced to one step's records.
import { nodeRuntime } from "../../containers/executor/node-runtime.ts";
import type { BundleStep, BundleWorkflow } from "../../core/bundle.ts";
import { Executor } from "../../core/executor/executor.ts";
import type { Call, CallReply, StepRecord } from "../../core/protocol/calls.ts";
import { type Job, leaseKey } from "../../core/protocol/link.ts";
import { Outcome } from "../../core/protocol/outcome.ts";
import { TraceEntry } from "../../core/protocol/trace.ts";

// biome-ignore lint/suspicious/noExplicitAny: Tests also give what the SDK's types would refuse.
export type Callback = (context: any) => unknown;

export const START_MS = 1_800_000_000_000;

export function workflowOf(kind: BundleStep["kind"], run: Callback, more: object = {}): BundleWorkflow {
  return { steps: [{ kind, options: { run, ...more } }] };
}

export class Rig {
  nowMs = START_MS;
  records: StepRecord[] = [];
  /** What the next `reserve` calls are told. */
  readonly waitsMs: number[] = [];
  readonly calls: Call[] = [];
  readonly traces: [epoch: number, entry: TraceEntry][] = [];
  readonly files = new Map<string, string>();
  heartbeats = 0;
  epoch = 0;
  executor = this.#newExecutor();
  workflows: Record<string, BundleWorkflow>;
  readonly #timers = new Set<{ atMs: number; callback(): void }>();
  #sequence = 0;
  #onEnd = (_: unknown) => {};

  constructor(main: BundleWorkflow, others: Record<string, BundleWorkflow> = {}) {
    this.workflows = { main, ...others };
  }

  /** The outcome is parsed as the shard would parse it. */
  async lease(more: Partial<Job> = {}): Promise<Outcome> {
    const job: Job = {
      type: "job",
      runId: "run_1",
      epoch: ++this.epoch,
      deploymentId: "deployment_1",
      workflowName: "main",
      step: 0,
      attempt: 1,
      caller: { kind: "member", id: "member_1", externalUserId: null, roles: [], grants: {} },
      input: "null",
      timeoutMs: 300_000,
      recordSequence: this.#sequence || undefined,
      ...more,
    };
    const outcome = await new Promise((resolve) => {
      this.#onEnd = resolve;
      this.executor.start(job.epoch, job, { interfaceVersion: 1, workflows: this.workflows });
    });
    return Outcome.parse(JSON.parse(JSON.stringify(outcome)));
  }

  record(name: string, json: string) {
    this.records = this.records.filter((record) => record.name !== name);
    this.records.push({ name, sequence: ++this.#sequence, json });
  }

  restart() {
    this.executor = this.#newExecutor();
  }

  pass(durationMs: number) {
    this.nowMs += durationMs;
    for (const timer of [...this.#timers]) if (timer.atMs <= this.nowMs && this.#timers.delete(timer)) timer.callback();
  }

  #answer(call: Call): CallReply {
    this.calls.push(call);
    if (call.type === "reserve") return { value: { waitMs: this.waitsMs.shift() ?? 0 } };
    if (call.type === "read") {
      const later = this.records.filter(({ sequence }) => sequence > call.afterSequence);
      return { value: { records: later.slice(0, 1000), hasMore: later.length > 1000 } };
    }
    if (call.type === "write") for (const { name, json } of call.put ?? []) this.record(name, json);
    return { value: {} };
  }

  #newExecutor() {
    const executor: Executor<number> = new Executor(
      {
        ...nodeRuntime(process.cwd()),
        io: undefined,
        readInput: async (lease) => String(this.files.get(leaseKey(lease))),
        writeOutput: async (lease, text) => void this.files.set(leaseKey(lease), text),
        nowMs: () => this.nowMs,
        setTimer: (delayMs, callback) => {
          const timer = { atMs: this.nowMs + delayMs, callback };
          this.#timers.add(timer);
          return () => void this.#timers.delete(timer);
        },
      },
      {
        onTrace: (epoch, entry) => this.traces.push([epoch, TraceEntry.parse(entry)]),
        onCall: (epoch, callId, call) => {
          const reply = this.#answer(call);
          setImmediate(() => executor.reply(epoch, callId, reply));
        },
        onHeartbeat: () => this.heartbeats++,
        onEnd: (_, outcome) => this.#onEnd(outcome),
      },
    );
    return executor;
  }
}
