// Who gets a lease next. Among workflows the one with the fewest leases goes first, and within one the oldest run.
import { MIB } from "../limits.ts";
import type { Run } from "./run.ts";
import type { Shard } from "./shard.ts";

/** Past either of these, runs wait their turn. */
export const LEASES_MAX_COUNT = 512;
const LEASES_MAX_BYTES = 96 * MIB;

/** No one workflow fills the shard, so slow steps of one leave room for the others. */
export const WORKFLOW_LEASES_MAX_COUNT = 448;

/** How many rows are read at a time, each of which may hold two full inline values. */
const READ_MAX_RUNS = 64;

/** A batch or a flow keeps its lease this long while another workflow waits for one. */
const TURN_MS = 1000;

/** This shard's part of limits that hold across shards. */
export interface Allowance {
  leases(): number;
  /** Of a workflow whose `concurrency.limit` is `limit`. */
  ofWorkflow(workflowName: string, limit: number): number;
  /** Whether more leases may be had for the asking, so that nobody need yield yet. */
  mayGrow?(): boolean;
}

/** For a project of one shard, in an organization without a limit. */
export const WHOLE_ALLOWANCE: Allowance = { leases: () => LEASES_MAX_COUNT, ofWorkflow: (_, limit) => limit };

/** Leases as many waiting runs as there is room for. Only for a shard whose sandbox is listening. */
export function dispatch(shard: Shard, nowMs: number, allowance: Allowance = WHOLE_ALLOWANCE): void {
  const { store, load } = shard;
  let waiting = store.readyWorkflows();
  if (waiting.length === 0) return;
  const leasesMax = Math.min(LEASES_MAX_COUNT, allowance.leases());
  const room = (): number => (load.bytes < LEASES_MAX_BYTES ? leasesMax - store.leased.size : 0);
  const hasRoomFor = (run: Run): boolean => {
    const limit = shard.planOf(run).concurrency?.limit;
    const most = limit === undefined ? WORKFLOW_LEASES_MAX_COUNT : allowance.ofWorkflow(run.workflowName, limit);
    return room() > 0 && load.countOf(run.workflowName) < Math.min(most, WORKFLOW_LEASES_MAX_COUNT);
  };

  /** Tells whether the workflow could take more. */
  const serve = (workflowName: string, count: number): boolean => {
    const runs = store.ready(workflowName, count);
    for (const run of runs) {
      if (!hasRoomFor(run)) return false;
      shard.applyTo(run, { type: "lease" }, nowMs);
      load.noteTurn(workflowName);
    }
    return runs.length === count;
  };

  while (waiting.length > 0 && room() > 0) {
    const share = Math.min(READ_MAX_RUNS, Math.ceil(room() / waiting.length));
    if (waiting.length > 1)
      waiting.sort((a, b) => load.countOf(a) - load.countOf(b) || load.lastTurnOf(a) - load.lastTurnOf(b));
    waiting = waiting.filter((name) => {
      // One row first, which is enough to find a workflow at its limit.
      const isFull = load.countOf(name) >= WORKFLOW_LEASES_MAX_COUNT;
      return !isFull && (room() <= 0 || (serve(name, 1) && (share === 1 || serve(name, share - 1))));
    });
  }
  if (waiting.some((name) => load.countOf(name) === 0) && !allowance.mayGrow?.()) askLongHoldersToYield(shard, nowMs);
}

/** The first `count` that have had their turn, counting those that were asked before. */
export function askLongHoldersToYield(shard: Shard, nowMs: number, count = LEASES_MAX_COUNT): void {
  const holders = [...shard.store.leased.values()].filter((run) => {
    const hasHadTurn = run.lease && nowMs - run.lease.startedAtMs >= TURN_MS;
    return hasHadTurn && !run.ending && shard.planOf(run).steps[run.step]?.kind !== "boundary";
  });
  for (const run of holders.slice(0, count)) shard.applyTo(run, { type: "ask_to_yield" }, nowMs);
}
