// All that a project keeps sealed: its secrets, and the tokens in its webhooks' URLs.
import { type Actor, auditEntry } from "../../core/audit.ts";
import { invariant, refuse } from "../../core/errors.ts";
import { newToken } from "../../core/ids.ts";
import { SECRETS_MAX_COUNT } from "../../core/limits.ts";
import type { SecretView } from "../../core/operations/secrets.ts";
import type { Secret } from "../../core/protocol/link.ts";
import type { ResealCount, Sealer } from "../../core/sealing.ts";
import type { AuditOutbox } from "../shared/audit-outbox.ts";
import { Vault } from "./vault.ts";

export class Secrets {
  readonly #values: Vault;
  readonly #webhookTokens: Vault;
  readonly #audit: AuditOutbox;

  constructor(sql: SqlStorage, sealer: Sealer, projectId: string, audit: AuditOutbox) {
    this.#values = new Vault(sql, sealer, projectId, "secret");
    this.#webhookTokens = new Vault(sql, sealer, projectId, "webhook_token");
    this.#audit = audit;
  }

  get(name: string): string | undefined {
    return this.#values.get(name);
  }

  list(): SecretView[] {
    return this.#values.list();
  }

  /** Gives the time of the change. */
  set(secrets: Secret[], actor: Actor, nowMs: number): string {
    for (const { name, value } of secrets) this.#values.set(name, value, nowMs);
    if (this.list().length > SECRETS_MAX_COUNT)
      refuse("too_large", `A project holds at most ${SECRETS_MAX_COUNT} secrets. Delete some first.`);
    for (const { name } of secrets) this.#audit.add(auditEntry(actor, "secret.set", name));
    return new Date(nowMs).toISOString();
  }

  delete(name: string, actor: Actor): void {
    if (!this.#values.delete(name)) refuse("not_found", `There is no secret named ${name}.`);
    this.#audit.add(auditEntry(actor, "secret.deleted", name));
  }

  webhookToken(name: string): string {
    const token = this.#webhookTokens.get(name);
    invariant(token, `the webhook ${name} has no token`);
    return token;
  }

  ensureWebhookToken(name: string, nowMs: number): void {
    if (!this.#webhookTokens.get(name)) this.#webhookTokens.set(name, newToken(), nowMs);
  }

  rotateWebhookToken(name: string, actor: Actor, nowMs: number): void {
    this.#webhookTokens.set(name, newToken(), nowMs);
    this.#audit.add(auditEntry(actor, "webhook.rotated", name));
  }

  deleteWebhookToken(name: string): void {
    this.#webhookTokens.delete(name);
  }

  reseal(keyId: string, actor: Actor): ResealCount {
    const [values, tokens] = [this.#values.reseal(), this.#webhookTokens.reseal()];
    const resealed = values.resealed + tokens.resealed;
    if (resealed > 0) this.#audit.add(auditEntry(actor, "master_key.resealed", keyId, { resealed }));
    return { resealed, left: values.left + tokens.left };
  }
}
