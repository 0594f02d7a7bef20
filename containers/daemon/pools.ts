import { randomUUID } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { unpack } from "./archive.ts";
import { Pool } from "./pool.ts";

/** Idle deployments kept warm besides the newest, such as one that an enablement has stayed on. */
const IDLE_POOLS_MAX_COUNT = 1;

export class Pools {
  readonly #byDeployment = new Map<string, Pool>();
  readonly #unpacking = new Map<Pool, Promise<void>>();

  of(deploymentId: string): Pool {
    const existing = this.#byDeployment.get(deploymentId);
    if (existing) return existing;
    const idle = [...this.#byDeployment].filter(([, pool]) => pool.tasks.size === 0 && !this.#unpacking.has(pool));
    for (const [id, pool] of idle.slice(0, -IDLE_POOLS_MAX_COUNT)) {
      this.#byDeployment.delete(id);
      pool.close().catch(console.error);
    }
    // A name of its own, since an earlier pool of this deployment may still be deleting its files.
    const pool = new Pool(randomUUID());
    this.#byDeployment.set(deploymentId, pool);
    return pool;
  }

  /** Several shards may each send the same bundle, so they take turns. */
  async receiveBundle(deploymentId: string, archive: Readable): Promise<void> {
    const pool = this.of(deploymentId);
    while (this.#unpacking.has(pool)) await this.#unpacking.get(pool)?.catch(() => {});
    if (pool.hasBundle) {
      await finished(archive.resume());
      return;
    }
    const unpacking = (async () => {
      await rm(pool.root, { recursive: true, force: true });
      await mkdir(pool.root);
      await unpack(archive, pool.root);
      pool.hasBundle = true;
    })().finally(() => this.#unpacking.delete(pool));
    this.#unpacking.set(pool, unpacking);
    await unpacking;
  }
}
