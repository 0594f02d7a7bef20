// Checkers import none of the engine's code. Each keeps a model of its own from the facts, and the scripts.
import type { Run } from "../../../core/engine/run.ts";
import type { Fact } from "../facts.ts";
import type { Script } from "../scripts.ts";

export interface Witness {
  nowMs: number;
  scripts: Script[];
  leasesMax: number;
  /** As last saved, oldest first. A checker sees a "saved" fact before these do. */
  runs: Map<string, Run>;
  /** Those that have not ended. */
  live: Map<string, Run>;
}

export type Check = (holds: unknown, broken: () => string) => void;

export type Checker = (witness: Witness, check: Check) => (fact: Fact) => void;

/** It has not ended, and is not just cleaning up. */
export function isGoing(run: Run | undefined): run is Run {
  return run !== undefined && run.endedAtMs === undefined && !run.ending;
}

export function holdersOf({ live }: Witness, key: { workflowName: string; correlationKey?: string }): Run[] {
  if (key.correlationKey === undefined) return [];
  return [...live.values()].filter(
    (run) => isGoing(run) && run.workflowName === key.workflowName && run.correlationKey === key.correlationKey,
  );
}
