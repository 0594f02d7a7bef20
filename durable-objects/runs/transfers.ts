// Moves what is too large for the link between R2 and the sandbox, as streams.

import { jobInputOf } from "../../core/engine/run.ts";
import type { Shard } from "../../core/engine/shard.ts";
import { unwrap } from "../../core/errors.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { Placement } from "../../core/placement.ts";
import { type LeaseId, leaseKey, type SecretsCommand } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { Need } from "../../core/protocol/reports.ts";
import { loadText, storedObject } from "../../core/stored-values.ts";
import { blobOf, isInline, referTo, type StoredValue } from "../../core/values.ts";
import type { Env } from "../env.ts";
import { callDaemon } from "../sandbox/call.ts";

/** An error's message may be as long as a value, and JSON may spend six bytes on a character. */
const OUTPUT_MAX_BYTES = 7 * VALUE_MAX_BYTES;

export class Transfers {
  readonly #placement: Placement<Env>;
  readonly #shard: Shard;
  readonly #index: number;

  constructor(placement: Placement<Env>, shard: Shard, index: number) {
    this.#placement = placement;
    this.#shard = shard;
    this.#index = index;
  }

  async supply(need: Need): Promise<SecretsCommand | undefined> {
    if (need.type === "secrets")
      return unwrap(await this.#placement.project().secretsOf(need.deploymentId, this.#index));
    if (need.type === "bundle") {
      const hash = unwrap(await this.#placement.project().bundleOf(need.deploymentId, this.#index));
      await this.#upload(`/bundles/${need.deploymentId}`, (await storedObject(this.#placement, "bundles", hash)).body);
      return undefined;
    }
    const run = this.#shard.holderOf(need);
    const input = run && jobInputOf(run);
    if (!input || isInline(input)) return undefined;
    const blob = blobOf(input);
    const body = blob
      ? (await storedObject(this.#placement, "values", blob.name)).body
      : await loadText(this.#placement, input);
    await this.#upload(`/inputs/${leaseKey(need)}`, body);
    return undefined;
  }

  /** The leases that cannot begin without it. */
  waitingFor(need: Need): LeaseId[] {
    if (need.type === "input") return [need];
    return [...this.#shard.store.leased.values()]
      .filter((run) => run.deploymentId === need.deploymentId)
      .map(({ id, epoch }) => ({ runId: id, epoch }));
  }

  /** Stores the output before the transaction that refers to it: a crash between leaves only an unused object. */
  async collect(lease: LeaseId, outcome: Outcome): Promise<Outcome> {
    if (!this.#shard.holderOf(lease)) return outcome;
    const stored = await this.#download(lease);
    if (!stored) return { type: "lost", reason: "its sandbox stopped before it handed over the result" };
    if (outcome.type === "failed") return { ...outcome, error: { ...outcome.error, whole: stored } };
    if (outcome.type === "waiting") return { ...outcome, payload: stored };
    return outcome.type === "succeeded" ? { ...outcome, result: stored } : outcome;
  }

  async #upload(path: string, body: BodyInit): Promise<void> {
    await callDaemon(this.#placement.sandboxOfShard(this.#index), path, { method: "PUT", body });
  }

  async #download(lease: LeaseId): Promise<StoredValue | undefined> {
    const response = await callDaemon(this.#placement.sandboxOfShard(this.#index), `/outputs/${leaseKey(lease)}`);
    const bytes = Number(response.headers.get("content-length"));
    if (!response.body || !(bytes > 0 && bytes <= OUTPUT_MAX_BYTES)) {
      await response.body?.cancel();
      return undefined;
    }
    const name = `${lease.runId}/${lease.epoch}`;
    await this.#placement.bucket().put(this.#placement.key("values", name), response.body);
    return referTo({ name, bytes });
  }
}
