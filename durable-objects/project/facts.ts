// What a project has one of: its identity, its version, its organization's policy and its own settings.
import { type Actor, auditEntry } from "../../core/audit.ts";
import { invariant } from "../../core/errors.ts";
import { SLOT_COUNT } from "../../core/ids.ts";
import type { Settings } from "../../core/operations/deployments.ts";
import type { TenantPolicy, VersionedPolicy } from "../../core/policy.ts";
import type { AuditOutbox } from "../shared/audit-outbox.ts";

export interface Identity {
  organizationId: string;
  /** Whether its organization is the operator's. */
  isOperator: boolean;
  name: string;
  slots: number[];
}

export type NewIdentity = Omit<Identity, "slots"> & { shards: number };

/** Writes in one transaction with a new version, and resolves once every shard has that. */
export type Change = <Result>(write: (nowMs: number) => Result) => Promise<Result>;

export class Facts {
  readonly #kv: SyncKvStorage;
  readonly #projectId: string;
  readonly #audit: AuditOutbox;

  constructor(kv: SyncKvStorage, projectId: string, audit: AuditOutbox) {
    this.#kv = kv;
    this.#projectId = projectId;
    this.#audit = audit;
  }

  create({ shards, ...owner }: NewIdentity): void {
    const slots = Array.from({ length: SLOT_COUNT }, (_, slot) => slot % shards);
    this.#kv.put("identity", { ...owner, slots } satisfies Identity);
    this.raiseVersion();
  }

  exists(): boolean {
    return this.version() > 0;
  }

  identity(): Identity {
    const identity = this.#kv.get<Identity>("identity");
    invariant(identity, "the project does not exist");
    return identity;
  }

  version(): number {
    return this.#kv.get<number>("version") ?? 0;
  }

  raiseVersion(): void {
    this.#kv.put("version", this.version() + 1);
  }

  policy(): TenantPolicy {
    return this.#kv.get<VersionedPolicy>("policy")?.policy ?? {};
  }

  setPolicy(policy: VersionedPolicy): void {
    if (policy.version > (this.#kv.get<VersionedPolicy>("policy")?.version ?? 0)) this.#kv.put("policy", policy);
  }

  settings(): Settings {
    return { deployOnPush: true, ...this.#kv.get<Partial<Settings>>("settings") };
  }

  changeSettings(changes: Partial<Settings>, actor: Actor): Settings {
    this.#kv.put("settings", { ...this.settings(), ...changes });
    this.#audit.add(auditEntry(actor, "settings.changed", this.#projectId, changes));
    return this.settings();
  }
}
