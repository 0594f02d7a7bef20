import { blobsOf } from "../values.ts";
import { jobInputOf, type Run } from "./run.ts";

/** What a shard's leases add up to. */
export class LeaseLoad {
  bytes = 0;
  readonly #byWorkflow = new Map<string, number>();
  readonly #lastTurns = new Map<string, number>();
  #turns = 0;

  countOf(workflowName: string): number {
    return this.#byWorkflow.get(workflowName) ?? 0;
  }

  /** Lower for a workflow whose last lease began longer ago. */
  lastTurnOf(workflowName: string): number {
    return this.#lastTurns.get(workflowName) ?? 0;
  }

  noteTurn(workflowName: string): void {
    this.#lastTurns.set(workflowName, ++this.#turns);
  }

  add(run: Run, sign: 1 | -1): void {
    if (!run.lease) return;
    // Inline values count more, since the shard's small isolate holds them, and the sandbox only the rest.
    this.bytes += sign * 4 * (run.input.length + run.value.length);
    for (const { bytes } of blobsOf(jobInputOf(run))) this.bytes += sign * bytes;
    this.#byWorkflow.set(run.workflowName, this.countOf(run.workflowName) + sign);
  }
}
