// Random workflows. A script is a plan together with what the code of each step would do.
import type { DeploymentPlan, StepPlan, WorkflowPlan } from "../../core/engine/run.ts";
import type { Bucket, WaitRequest } from "../../core/protocol/calls.ts";
import type { World } from "./world.ts";

export const SIGNALS = ["reply", "paid"];
export const POLICIES = ["queue", "ignore", "restart", "error"] as const;
export const APPROVER = "member_approver";

const BUCKETS: Bucket[] = [
  { globalKey: "email", capacity: 2, refillRatePerSecond: 0.5, cost: 1 },
  { globalKey: "crm", capacity: 3, refillRatePerSecond: 2, cost: 2 },
  { globalKey: "crm", partitionKey: "eu", capacity: 1, refillRatePerSecond: 1, cost: 1 },
];

/** Of a flow: a wait, or else a piece of work. */
export interface Part {
  name: string;
  wait?: WaitRequest;
}

export interface StepScript extends StepPlan {
  failureChance: number;
  buckets: Bucket[];
  /** What a boundary returns, where that is not a value. */
  wait?: WaitRequest;
  /** A flow awaits each stage in turn: all of its parts, or the first to end. */
  stages: { parts: Part[]; isRace: boolean }[];
}

export interface Script extends WorkflowPlan {
  steps: StepScript[];
}

export function randomScripts(world: World): Script[] {
  const names = world.several(2, 5, (index) => `workflow${index}`);
  return names.map((name, index) => ({
    name,
    concurrency: { onConflict: world.pick([undefined, "queue", ...POLICIES]), limit: world.pick([undefined, 1, 2]) },
    debounce: world.chance(0.25)
      ? { periodMs: world.pick([0, 1500]), maxWaitMs: world.pick([undefined, 2500]) }
      : undefined,
    hasOnFailure: world.chance(0.4),
    steps: world.several(1, 3, (step) => randomStep(world, `${name}/${step}`, names.slice(index + 1))),
  }));
}

function randomStep(world: World, fingerprint: string, callable: string[]): StepScript {
  const isFlow = world.chance(0.3);
  const maybeWait = () => (world.chance(0.65) ? randomWait(world, callable) : undefined);
  const stage = (index: number) => ({
    parts: world.several(1, 3, (part) => ({ name: `part${index}.${part}`, wait: maybeWait() })),
    isRace: world.chance(0.2),
  });
  return {
    kind: isFlow ? "flow" : "boundary",
    fingerprint,
    retry: {
      maxAttempts: isFlow ? 1 : world.between(1, 3),
      initialMs: world.pick([0, 300]),
      multiplier: 2,
      maximumMs: world.pick([undefined, 400]),
    },
    timeoutMs: 5000,
    failureChance: world.pick([0, 0, 0.1, 0.5]),
    buckets: isFlow ? [] : BUCKETS.filter(() => world.chance(0.2)),
    wait: isFlow ? undefined : maybeWait(),
    stages: isFlow ? world.several(1, 3, stage) : [],
  };
}

function randomWait(world: World, callable: string[]): WaitRequest {
  const kind = world.pick(["pause", "pause", "sleep", "approval", "child"]);
  const timeoutMs = world.pick([undefined, 0, 400, 3000]);
  if (kind === "child" && callable.length > 0) return { kind, workflowName: world.pick(callable) };
  if (kind === "sleep") return { kind, timeoutMs: timeoutMs ?? 86_400_000 };
  if (kind === "approval") return { kind, title: "Go on?", approvers: [APPROVER], timeoutMs };
  return { kind: "pause", signal: world.pick([undefined, ...SIGNALS, ...SIGNALS]), timeoutMs };
}

/** The second deployment changes the code of each workflow's second step. */
export function deploymentsOf(scripts: Script[]): DeploymentPlan[] {
  const changed = scripts.map((script) => ({
    ...script,
    steps: script.steps.map((step, index) => (index === 1 ? { ...step, fingerprint: "changed" } : step)),
  }));
  return [
    { id: "first", commitSha: "a", workflows: scripts },
    { id: "second", commitSha: "b", workflows: changed },
  ];
}

export function scriptOf(scripts: Script[], { workflowName }: { workflowName: string }): Script {
  return scripts.find(({ name }) => name === workflowName) as Script;
}

export function stepOf(scripts: Script[], place: { workflowName: string; step: number }): StepScript {
  return scriptOf(scripts, place).steps[place.step] as StepScript;
}
