// Clients and operators. One who gets no answer asks again, with the same idempotency key.
import type { Caller } from "../../core/caller.ts";
import { operate, type RunOperation } from "../../core/engine/operations.ts";
import type { NewRun, Run } from "../../core/engine/run.ts";
import type { Shard } from "../../core/engine/shard.ts";
import { type SignalRequest, sendSignal } from "../../core/engine/signals.ts";
import { cancelByKey, startRuns } from "../../core/engine/starts.ts";
import type { Tell } from "./facts.ts";
import { APPROVER, POLICIES, type Script, SIGNALS } from "./scripts.ts";
import type { ShardObject } from "./shard-object.ts";
import type { World } from "./world.ts";

const KEYS = ["ada", "bo"];

const member = (id: string): Caller => ({ kind: "member", id, externalUserId: null, roles: [], grants: {} });
const OPERATOR = member("member_operator");

export class Clients {
  readonly #world: World;
  readonly #scripts: Script[];
  readonly #object: ShardObject;
  #requestCount = 0;

  constructor(world: World, scripts: Script[], object: ShardObject) {
    this.#world = world;
    this.#scripts = scripts;
    this.#object = object;
  }

  act(): void {
    const run = this.#world.pick(this.#liveRuns()) as Run | undefined;
    if (!run || this.#world.chance(0.4)) this.#start();
    else this.#actOn(run);
  }

  /** Does what only people can do for runs to end. Tells whether there was any such thing. */
  release(): boolean {
    const before = this.#requestCount;
    for (const run of this.#liveRuns()) {
      if (run.isPaused) this.#operate(run.id, { type: "resume", by: OPERATOR });
      this.#answer(run, member(APPROVER));
    }
    return this.#requestCount > before;
  }

  #liveRuns(): Run[] {
    return [...this.#object.store.tables.runs.values()].filter(({ endedAtMs }) => endedAtMs === undefined);
  }

  #send(work: (shard: Shard, tell: Tell) => unknown): void {
    const world = this.#world;
    this.#requestCount++;
    const done = (isAnswered: boolean) => {
      if (!isAnswered || world.strikes("reply_lost", 0.1)) world.after(world.between(0, 1500), () => this.#send(work));
    };
    world.after(world.between(0, 30), () => this.#object.submit({ work, done }));
  }

  #start(): void {
    const world = this.#world;
    const key = `start${this.#requestCount}`;
    const { name: workflowName, debounce } = world.pick(this.#scripts);
    const onConflict = world.chance(0.2) ? world.pick(POLICIES) : undefined;
    const request: NewRun = {
      workflowName,
      deploymentId: "first",
      source: "api",
      caller: member("member_starter"),
      input: JSON.stringify(key),
      correlationKey: world.pick([undefined, ...KEYS]),
      debounceKey: debounce && "",
    };
    this.#send((shard, tell) => {
      const receipt = { key, digest: null };
      const result = startRuns(shard, { slot: 0, runs: [request], onConflict, receipt }, world.nowMs);
      tell({ type: "started", request, onConflict, result });
    });
  }

  #signal({ id, workflowName, correlationKey }: Run): void {
    const world = this.#world;
    const key = `signal${this.#requestCount}`;
    const request: SignalRequest = {
      workflowName,
      correlationKey,
      runId: correlationKey && world.chance(0.6) ? undefined : id,
      signal: world.pick(SIGNALS),
      value: JSON.stringify(key),
      receipt: { key, digest: null },
    };
    this.#send((shard, tell) => tell({ type: "signaled", request, receipt: sendSignal(shard, request, world.nowMs) }));
  }

  #actOn(run: Run): void {
    const world = this.#world;
    const { id, workflowName, correlationKey = "nobody" } = run;
    const action = world.pick(["signal", "signal", "signal", "signal", "answer", "answer", "cancel", "hold", "move"]);
    if (action === "signal") this.#signal(run);
    else if (action === "answer") this.#answer(run, member(world.pick([APPROVER, APPROVER, "member_stranger"])));
    else if (action === "move") this.#operate(id, { type: "move", deploymentId: "second", by: OPERATOR });
    else if (action === "hold") {
      this.#operate(id, { type: "pause", by: OPERATOR });
      world.after(world.between(0, 4000), () => this.#operate(id, { type: "resume", by: OPERATOR }));
    } else if (world.chance(0.5)) this.#operate(id, { type: "cancel" });
    else this.#send((shard) => cancelByKey(shard, workflowName, correlationKey, undefined, world.nowMs));
  }

  #answer({ id, waits = [] }: Run, by: Caller): void {
    for (const { id: waitId, kind } of waits) {
      if (kind === "pause") this.#operate(id, { type: "resume_pause", waitId, value: '"by id"', by });
      if (kind === "approval") this.#operate(id, { type: "approve", waitId, approved: this.#world.chance(0.5), by });
    }
  }

  #operate(runId: string, operation: RunOperation): void {
    this.#send((shard) => operate(shard, runId, operation, this.#world.nowMs));
  }
}
