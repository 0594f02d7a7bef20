// A shard's side of an event: its parts, its entry in the delivery log and its receipts are one commit.
import type { Arrival, Verdict } from "../../core/deliveries.ts";
import {
  type DeliveredEvent,
  type InputChanges,
  type Part,
  type PartResult,
  performPart,
  recallWhole,
  sealWhole,
  skipped,
  verdictOf,
} from "../../core/engine/deliveries.ts";
import { once } from "../../core/engine/keys.ts";
import type { Run } from "../../core/engine/run.ts";
import type { Shard } from "../../core/engine/shard.ts";
import type { Admit } from "../../core/engine/starts.ts";
import type { Metered } from "../../core/engine/tally.ts";
import { Refusal } from "../../core/errors.ts";
import type { DeliveryLog, Logged } from "./delivery-log.ts";
import { type Meter, NeedsLoan } from "./meter.ts";
import { type Quotas, Shortage } from "./quotas.ts";

export interface DeliveryRequest extends DeliveredEvent {
  parts: Part[];
  metered?: Metered;
  /** What the edge and other shards have done with it. */
  earlier: PartResult[];
  /** For the first shard: receipts that, if one is there, answer in place of all parts. */
  recallKeys?: string[];
  /** Where to keep the receipt of the whole, since every other part has been done. */
  sealKey?: string;
  /** The rest is for the last shard that an event goes to. */
  arrival?: Arrival;
  /** The sender waits for the run that this starts. */
  answer?: { workflowName: string; waitMs: number };
}

export interface Delivered extends InputChanges {
  results: PartResult[];
  /** The routing was old, or became so between two parts. */
  isStale?: true;
  /** The results are those of the whole event, from when it came before. */
  isRecalled?: true;
  /** How many refusals an alert should now tell of. */
  alertCount?: number;
  /** Absent if no run answers in time. Without `run`, history has it. */
  answering?: { runId: string; run?: Pick<Run, "status" | "value"> };
}

interface Host {
  shard: Shard;
  quotas: Quotas;
  meter: Meter;
  log: DeliveryLog;
  /** Gives "stale" in place of running `work`, to a caller whose routing is older than the shard's. */
  commit<Value>(
    bytes: number,
    projectVersion: number | undefined,
    work: (nowMs: number) => Value,
  ): Promise<Value | "stale">;
  wait(runId: string, waitMs: number): Promise<Run | undefined>;
}

function workflowsOf(part: Part): string[] {
  return part.action === "start" ? part.runs.map(({ workflowName }) => workflowName) : [part.workflowName];
}

export class Deliveries {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  async deliver(request: DeliveryRequest, projectVersion: number | undefined): Promise<Delivered> {
    const { quotas, meter, log } = this.#host;
    const { id, input, parts, earlier, recallKeys = [], sealKey, arrival, answer, metered } = request;
    const { keys } = this.#host.shard.store;
    const delivered: Delivered = { results: [], taken: [], replaced: [] };
    const commit = (admitAt: (nowMs: number) => Admit): Promise<Verdict | "stale"> =>
      this.#host.commit(input.length * (parts.length + 1), projectVersion, (nowMs) => {
        const recalled = delivered.results.length === 0 && recallWhole(keys, recallKeys, nowMs);
        if (recalled) Object.assign(delivered, { results: recalled, isRecalled: true });
        // A shortage of quota ends the commit after the parts that had room, and the next goes on from there.
        for (const part of recalled ? [] : parts.slice(delivered.results.length))
          delivered.results.push(this.#perform(part, request, nowMs, admitAt(nowMs), delivered));
        const results = [...earlier, ...delivered.results];
        const verdict = verdictOf(id, results);
        if (sealKey && !recalled && !verdict.refusal) sealWhole(keys, sealKey, results, nowMs);
        if (!arrival) return verdict;
        const { keepsInput, alertCount } = log.add(arrival, verdict, input, 1, nowMs);
        if (keepsInput && input.startsWith("@")) delivered.taken.push(input);
        delivered.alertCount = alertCount;
        return verdict;
      });
    const verdict = await meter
      .admitting(metered, () => quotas.admitting(() => commit((nowMs) => meter.around(quotas.admit, metered, nowMs))))
      .catch((error) => {
        if (!(error instanceof Refusal)) throw error;
        return commit(() => (count, areNew) => {
          if (count > 0 || (metered && areNew)) throw error;
        });
      });
    if (verdict === "stale") return { ...delivered, isStale: true };
    if (answer && !verdict.refusal) delivered.answering = await this.#answering(verdict, answer, arrival);
    return delivered;
  }

  /** For requests that reach no binding. */
  log(arrival: Arrival, verdict: Verdict, count: number, projectVersion: number): Promise<Logged | "stale"> {
    return this.#host.commit(0, projectVersion, (nowMs) =>
      this.#host.log.add(arrival, verdict, undefined, count, nowMs),
    );
  }

  #perform(part: Part, event: DeliveredEvent, nowMs: number, admit: Admit, inputs: InputChanges): PartResult {
    try {
      return performPart(this.#host.shard, part, event, nowMs, admit, inputs);
    } catch (error) {
      if (!(error instanceof Refusal) || error instanceof Shortage || error instanceof NeedsLoan) throw error;
      return { byId: event.id, actions: workflowsOf(part).map((workflowName) => skipped(workflowName, error)) };
    }
  }

  /** A run that the delivery only joined is another sender's, and so is its result. */
  async #answering(
    { actions }: Verdict,
    { workflowName, waitMs }: NonNullable<DeliveryRequest["answer"]>,
    arrival: Arrival | undefined,
  ): Promise<Delivered["answering"]> {
    const runId = actions.find((done) => done.action === "started" && done.workflowName === workflowName)?.runId;
    if (!runId) return undefined;
    const { keys } = this.#host.shard.store;
    // Once the sender has had the fallback, each repeat has it too.
    const late = { key: JSON.stringify(["late", runId]), digest: null };
    const canRepeat = arrival?.senderId !== undefined;
    if (canRepeat && keys.receipt(late.key)) return undefined;
    const run = await this.#host.wait(runId, waitMs);
    if (run && run.endedAtMs === undefined) {
      if (canRepeat) await this.#host.commit(0, undefined, (nowMs) => once(keys, late, nowMs, () => true));
      return undefined;
    }
    if (canRepeat && keys.receipt(late.key)) return undefined;
    return { runId, run: run && { status: run.status, value: run.value } };
  }
}
