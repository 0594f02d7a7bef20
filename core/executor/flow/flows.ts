// Keeps suspended flows in memory, so that their next lease needs no replay. Any of them may be forgotten at any time.
import type { Bundle } from "../../bundle.ts";
import { MIB } from "../../limits.ts";
import type { Job } from "../../protocol/link.ts";
import type { Attempt, Surroundings } from "../attempt.ts";
import type { DriverResult } from "../step-host.ts";
import { Flow, type FlowOptions } from "./flow.ts";

/** Past either of these, the flow that has been suspended longest is forgotten. */
const KEPT_MAX_COUNT = 2000;
const KEPT_MAX_CHARACTERS = 32 * MIB;

export class Flows {
  readonly #surroundings: Surroundings;
  /** By run, with the job that it was suspended in. */
  readonly #kept = new Map<string, { flow: Flow; job: Job }>();
  #keptCharacters = 0;
  #isWatchingIo = false;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  async run(options: unknown, inputText: string, attempt: Attempt, bundle: Bundle): Promise<DriverResult> {
    const { job } = attempt;
    this.#watchIo();
    const kept = this.#take(job.runId);
    // After any other lease, another process may have taken the flow further.
    const isNext = kept?.job.epoch === job.epoch - 1 && kept.job.step === job.step;
    const flow = isNext ? kept.flow : new Flow(options as FlowOptions, inputText, attempt, bundle, this.#surroundings);
    const result = await flow.continueIn(attempt);
    if (result.type === "suspended") this.#keep(flow, job);
    return result;
  }

  /** Not before the first flow, since it costs every timer and socket in the process a little. */
  #watchIo(): void {
    if (this.#isWatchingIo) return;
    this.#isWatchingIo = true;
    const { runtime, context } = this.#surroundings;
    runtime.io?.onStart(() => context.getStore()?.onIo?.());
  }

  #take(runId: string): { flow: Flow; job: Job } | undefined {
    const kept = this.#kept.get(runId);
    this.#kept.delete(runId);
    this.#keptCharacters -= kept?.flow.characters ?? 0;
    return kept;
  }

  #keep(flow: Flow, job: Job): void {
    this.#take(job.runId);
    this.#kept.set(job.runId, { flow, job });
    this.#keptCharacters += flow.characters;
    for (const runId of this.#kept.keys()) {
      if (this.#kept.size <= KEPT_MAX_COUNT && this.#keptCharacters <= KEPT_MAX_CHARACTERS) return;
      this.#take(runId);
    }
  }
}
