// One seed: random workflows and clients under faults, then calm, in which everything must end and be let go.
import type { Checker, Witness } from "./checkers/checker.ts";
import { approvals, signals, starts } from "./checkers/requests.ts";
import { families, keys, limits, results, wakeups } from "./checkers/runs.ts";
import { budgets, timers } from "./checkers/time.ts";
import { Clients } from "./clients.ts";
import { Daemon } from "./daemon.ts";
import type { Fact } from "./facts.ts";
import { deploymentsOf, randomScripts } from "./scripts.ts";
import { type Sabotage, ShardObject } from "./shard-object.ts";
import { execute } from "./steps.ts";
import { World } from "./world.ts";

const CHECKERS = { starts, signals, approvals, results, keys, limits, families, wakeups, timers, budgets };

export type Rule = keyof typeof CHECKERS | "settles" | "durable" | "leaks";

const ACTIONS_COUNT = 50;
const STORM_MS = 12_000;

/** A world that is still busy after this many events never settles. */
const EVENTS_MAX_COUNT = 200_000;

export class Violation extends Error {
  readonly rule: Rule;

  constructor(rule: Rule, broken: string) {
    super(`${rule}: ${broken}`);
    this.rule = rule;
  }
}

/** Throws the first violation. Otherwise it counts the faults that struck and the things that happened. */
export function simulate(seed: number, sabotage?: Sabotage): Map<string, number> {
  const world = new World(seed);
  const scripts = randomScripts(world);
  const leasesMax = world.pick([2, 4, 512]);
  const witness: Witness = { nowMs: 0, scripts, leasesMax, runs: new Map(), live: new Map() };
  const checkOf =
    (rule: Rule): Parameters<Checker>[1] =>
    (holds, broken) => {
      if (!holds) throw new Violation(rule, broken());
    };
  const observers = Object.entries(CHECKERS).map(([rule, checker]) => checker(witness, checkOf(rule as Rule)));
  const counts = new Map<string, number>();
  const tell = (fact: Fact) => {
    witness.nowMs = world.nowMs;
    for (const observe of observers) observe(fact);
    const label = labelOf(fact);
    counts.set(label, (counts.get(label) ?? 0) + 1);
    if (fact.type !== "saved") return;
    witness.runs.set(fact.run.id, fact.run);
    if (fact.run.endedAtMs === undefined) witness.live.set(fact.run.id, fact.run);
    else witness.live.delete(fact.run.id);
  };

  const daemon = new Daemon(world, (attempt) => execute(world, scripts, tell, attempt));
  const object = new ShardObject(world, { deployments: deploymentsOf(scripts), leasesMax, daemon, tell, sabotage });
  const clients = new Clients(world, scripts, object);
  for (let action = 0; action < ACTIONS_COUNT; action++) world.after(world.between(0, STORM_MS), () => clients.act());
  world.after(10 * STORM_MS, () => {
    world.isCalm = true;
  });
  let eventCount = 0;
  while (eventCount++ < EVENTS_MAX_COUNT && (world.step() || clients.release()));

  const { store, shard } = object;
  const lost = [...witness.runs.values()].filter(({ id, revision }) => store.get(id)?.revision !== revision);
  checkOf("durable")(lost.length === 0, () => `${lost[0]?.id} is not stored as it was committed`);
  checkOf("settles")(witness.live.size === 0, () => `${JSON.stringify([...witness.live.values()][0])} never ended`);
  checkOf("settles")(eventCount < EVENTS_MAX_COUNT, () => "the world never came to rest");
  const { holders, signals: buffered, records, recordsKeptUntilMs } = store.tables;
  const left = {
    keys: holders.size,
    signals: buffered.size,
    records: [...records.keys()].filter((runId) => !recordsKeptUntilMs.has(runId)).length,
    leases: store.leased.size + scripts.reduce((total, { name }) => total + Math.abs(shard.load.countOf(name)), 0),
    bytes: shard.load.bytes,
    attempts: daemon.held.size,
  };
  checkOf("leaks")(
    Object.values(left).every((count) => count === 0),
    () => JSON.stringify(left),
  );
  return new Map([...counts, ...world.injected]);
}

function labelOf(fact: Fact): string {
  if (fact.type === "signaled") return `signal ${fact.receipt.status}`;
  if (fact.type === "leased") return fact.job.cleanUp ? "onFailure" : fact.job.hasWaited ? "came back" : "leased";
  if (fact.type === "saved") {
    const { isQueued, debounceKey, revision, lease, status } = fact.run;
    if (debounceKey !== undefined && revision > 1 && status === "pending") return "debounced";
    return isQueued ? "queued" : lease?.isAskedToYield ? "asked to yield" : `run ${status}`;
  }
  if (fact.type !== "logged") return fact.type;
  const { entry } = fact;
  if (entry.type === "wait") return `${entry.wait.kind} ${entry.status}`;
  return entry.type === "operation" ? entry.action : entry.type === "attempt" ? `attempt ${entry.status}` : entry.type;
}
