// Moves what is too large for the link between R2 and the sandbox, as streams.

import type { LeaseEvent } from "../../core/engine/advance.ts";
import type { Run } from "../../core/engine/run.ts";
import { invariant, unwrap } from "../../core/errors.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { Placement } from "../../core/placement.ts";
import { type LeaseId, leaseKey, type SecretsCommand } from "../../core/protocol/link.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { Need, Report } from "../../core/protocol/reports.ts";
import { blobOf, referTo, type StoredValue } from "../../core/values.ts";
import type { Env } from "../env.ts";
import { callDaemon } from "../sandbox/call.ts";

/** An error's message may be as long as a value, and JSON may spend six bytes on a character. */
const OUTPUT_MAX_BYTES = 7 * VALUE_MAX_BYTES;

export function eventOf(report: Report): LeaseEvent {
  return report.type === "ended" ? { ...report.outcome, epoch: report.epoch } : report;
}

export class Transfers {
  readonly #placement: Placement<Env>;
  readonly #leased: ReadonlyMap<string, Run>;

  constructor(placement: Placement<Env>, leased: ReadonlyMap<string, Run>) {
    this.#placement = placement;
    this.#leased = leased;
  }

  async supply(need: Need): Promise<SecretsCommand | undefined> {
    if (need.type === "secrets") return unwrap(await this.#placement.project().secretsOf(need.deploymentId));
    if (need.type === "bundle") {
      const hash = unwrap(await this.#placement.project().bundleOf(need.deploymentId));
      await this.#upload(this.#placement.key("bundles", hash), `/bundles/${need.deploymentId}`);
      return undefined;
    }
    const blob = blobOf(this.#holder(need)?.value ?? "");
    if (blob) await this.#upload(this.#placement.key("values", blob.name), `/inputs/${leaseKey(need)}`);
    return undefined;
  }

  /** Stores the output before the transaction that refers to it: a crash between leaves only an unused object. */
  async collect(lease: LeaseId, outcome: Outcome): Promise<Outcome> {
    if (!this.#holder(lease)) return outcome;
    const stored = await this.#download(lease);
    if (!stored) return { type: "lost", reason: "its sandbox stopped before it handed over the result" };
    if (outcome.type === "failed") return { ...outcome, error: { ...outcome.error, whole: stored } };
    return outcome.type === "succeeded" ? { ...outcome, result: stored } : outcome;
  }

  #holder({ runId, epoch }: LeaseId): Run | undefined {
    const run = this.#leased.get(runId);
    return run?.epoch === epoch ? run : undefined;
  }

  async #upload(key: string, path: string): Promise<void> {
    const object = await this.#placement.bucket().get(key);
    invariant(object, `${key} is missing from R2`);
    await callDaemon(this.#placement.sandbox("workflow"), path, { method: "PUT", body: object.body });
  }

  async #download(lease: LeaseId): Promise<StoredValue | undefined> {
    const response = await callDaemon(this.#placement.sandbox("workflow"), `/outputs/${leaseKey(lease)}`);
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
