// An organization's model providers.
import { DurableObject } from "cloudflare:workers";
import { type Actor, auditEntry } from "../../core/audit.ts";
import { type Answer, answer } from "../../core/errors.ts";
import type { ProviderSettings, ProviderView } from "../../core/operations/model-providers.ts";
import type { Reach } from "../../core/outbound.ts";
import { directoryOf } from "../../core/placement.ts";
import { type ResealCount, sealerOf } from "../../core/sealing.ts";
import type { Env } from "../env.ts";
import { AuditOutbox } from "../shared/audit-outbox.ts";
import { migrate } from "../shared/migrate.ts";
import { Providers } from "./providers.ts";
import { SCHEMA } from "./schema.ts";

export class Models extends DurableObject<Env> {
  readonly #organizationId = String(this.ctx.id.name);
  readonly #sealer = sealerOf(this.env);
  readonly #audit = new AuditOutbox(this.ctx.storage.kv, this.#organizationId, () => directoryOf(this.env));
  readonly #providers = new Providers(this.ctx.storage.sql, this.#sealer, this.#organizationId);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  providers(): ProviderView[] {
    return this.#providers.list();
  }

  setProvider(settings: ProviderSettings, reach: Reach, actor: Actor): Promise<Answer<ProviderView>> {
    return this.#change(() => {
      const view = this.#providers.set(settings, reach);
      this.#audit.add(auditEntry(actor, "model_provider.set", view.name, { api: view.api, baseUrl: view.baseUrl }));
      return view;
    });
  }

  deleteProvider(name: string, actor: Actor): Promise<Answer<void>> {
    return this.#change(() => {
      this.#providers.delete(name);
      this.#audit.add(auditEntry(actor, "model_provider.deleted", name));
    });
  }

  flushAudit(): Promise<Answer<void>> {
    return answer(() => this.#audit.flush());
  }

  reseal(keyId: string, actor: Actor): Promise<Answer<ResealCount>> {
    return this.#change(() => {
      this.#sealer.checkCurrent(keyId);
      const count = this.#providers.reseal();
      const details = { what: "model providers", resealed: count.resealed };
      if (count.resealed > 0) this.#audit.add(auditEntry(actor, "master_key.resealed", keyId, details));
      return count;
    });
  }

  #change<Value>(write: () => Value): Promise<Answer<Value>> {
    return answer(() => this.ctx.storage.transactionSync(write));
  }
}
