// Whatever is left in a sandbox, running or on its disk, can use the grant of each later attempt there. So a sandbox
// serves one occupant: one sender, with an agent that may do one set of things.

import type { Caller } from "../caller.ts";
import type { SendingRun } from "../sessions/state.ts";
import type { Agent } from "./definition.ts";

/** These give an agent nothing more to do. Every other field counts, also one that is added later. */
const HARMLESS_FIELDS = ["name", "description", "instructions", "model", "api", "effort", "budgetUsd", "resultSchema"];

/** Runs of one workflow and commit hold the same for one caller. */
export function occupantOf(caller: Caller, agent: Agent, run?: SendingRun): string {
  const declarer = [run?.deploymentId, run?.workflowName, run?.enabledAs];
  // What one persona left behind must not run on the consent that a member gives to the next.
  const harmless = agent.connections?.length ? HARMLESS_FIELDS : [...HARMLESS_FIELDS, "hash"];
  return JSON.stringify([caller, declarer, Object.entries(agent).filter(([name]) => !harmless.includes(name))]);
}
