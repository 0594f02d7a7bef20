// The edge's view of one project: its objects, and its routing from this isolate's cache. The cache has no expiry.
// A shard turns away a start that was made with old routing, and any refusal is checked against the owner once.
import QuickLRU from "quick-lru";
import { Refusal, refuse } from "../../core/errors.ts";
import { Placement, refuseUnknownProject } from "../../core/placement.ts";
import type { Routing } from "../../core/routing.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Runs } from "../../durable-objects/runs/runs.ts";

const RELOADS_MAX_COUNT = 20;

const routings = new QuickLRU<string, Routing>({ maxSize: 250 });

/** What `withRouting` takes to mean that a shard knows a newer version. */
export function refuseStale(): never {
  refuse("unavailable", "The project's settings kept changing during this request. Send it again.");
}

export class ProjectHandle extends Placement<Env> {
  routing: Routing;

  private constructor(env: Env, projectId: string, routing: Routing) {
    super(env, projectId);
    this.routing = routing;
  }

  static async open(env: Env, projectId: string): Promise<ProjectHandle> {
    const routing = routings.get(projectId) ?? (await load(new Placement(env, projectId), 0));
    return new ProjectHandle(env, projectId, routing ?? refuseUnknownProject(projectId));
  }

  /** For an answer that no shard will check. */
  async freshRouting(): Promise<Routing> {
    this.routing = (await load(this, this.routing.version)) ?? this.routing;
    return this.routing;
  }

  /** Runs `work` again if it refuses and the routing turns out to have been old. */
  async withRouting<Result>(work: (routing: Routing) => Promise<Result>): Promise<Result> {
    for (let reloads = 0; ; reloads++) {
      const used = this.routing;
      try {
        return await work(used);
      } catch (error) {
        // A limit refuses after its shard has checked the version, and a flood of those must not reach the project.
        const mayBeStale = error instanceof Refusal && error.code !== "over_limit" && reloads < RELOADS_MAX_COUNT;
        if (!mayBeStale || (await this.freshRouting()) === used) throw error;
      }
    }
  }

  /** A draft's slot may be newer than the routing. */
  async learnSlot(slot: number): Promise<void> {
    if (slot >= this.routing.slots.length) await this.freshRouting();
  }

  shardOfSlot(slot: number): DurableObjectStub<Runs> {
    return this.shard(this.routing.slots[slot] ?? 0);
  }

  allShards(): DurableObjectStub<Runs>[] {
    return [...new Set(this.routing.slots)].map((index) => this.shard(index));
  }
}

async function load(placement: Placement<Env>, knownVersion: number): Promise<Routing | undefined> {
  const routing = (await placement.project().routing(knownVersion)) as Routing | undefined;
  const cachedVersion = routings.get(placement.projectId)?.version ?? 0;
  if (routing && routing.version > cachedVersion) routings.set(placement.projectId, routing);
  return routing;
}
