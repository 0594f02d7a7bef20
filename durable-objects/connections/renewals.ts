// Keeps access tokens fresh. A connection has one renewal under way however many calls want it, and its result is
// stored before any of them is answered, since a provider that rotates refresh tokens takes each only once.
import { auditEntry } from "../../core/audit.ts";
import type { Credential } from "../../core/connections/credential.ts";
import type { Service } from "../../core/connections/settings.ts";
import type { Reach } from "../../core/outbound.ts";
import type { AuditOutbox } from "../shared/audit-outbox.ts";
import { mintInstallationToken } from "./github.ts";
import { isDeadGrant, requestTokens } from "./oauth.ts";
import { type Standing, termsOf } from "./standing.ts";
import type { ConnectionTable, Held, Key } from "./table.ts";

const RENEW_EARLY_MS = 60_000;
/** A service that refuses every token gets no new one for each call. */
const FORCE_EVERY_MS = 30_000;

export function withTokens(held: Held, tokens: Credential): Held {
  const lifeMs = Date.parse(tokens.expiresAt ?? "") - Date.now();
  const renewAtMs = Number.isNaN(lifeMs) ? undefined : Date.now() + lifeMs - Math.min(RENEW_EARLY_MS, lifeMs / 2);
  return { ...held, credential: { ...held.credential, ...tokens }, renewAtMs };
}

export function isUsable({ accessToken, expiresAt }: Credential): boolean {
  return accessToken !== undefined && (expiresAt === undefined || Date.parse(expiresAt) > Date.now());
}

export function canRenew({ service, credential }: Standing): boolean {
  const auth = service?.auth;
  if (auth?.type !== "oauth2") return auth?.type === "github_app";
  return auth.grant === "client_credentials" || credential.refreshToken !== undefined;
}

function obtain({ auth, baseUrl }: Service, credential: Credential, reach: Reach): Promise<Credential> {
  if (auth.type !== "oauth2") return mintInstallationToken(baseUrl, credential, reach);
  return auth.grant === "client_credentials"
    ? requestTokens(auth, credential, auth.grant, auth.scopes ? { scope: auth.scopes.join(" ") } : {}, reach)
    : requestTokens(auth, credential, "refresh_token", { refresh_token: credential.refreshToken ?? "" }, reach);
}

export class Renewals {
  readonly #table: ConnectionTable;
  readonly #audit: AuditOutbox;
  /** By the id of the credential. */
  readonly #underWay = new Map<string, Promise<void>>();

  constructor(table: ConnectionTable, audit: AuditOutbox) {
    this.#table = table;
    this.#audit = audit;
  }

  /** Undefined where none is due. `wasRefused` says that the service has just turned down the current token. */
  renew(standing: Standing, wasRefused: boolean, reach: Reach): Promise<void> | undefined {
    const { service, held, credential, row } = standing;
    if (!service || !held || !canRenew(standing)) return undefined;
    const isForced = wasRefused && Date.now() - (held.forcedAtMs ?? 0) > FORCE_EVERY_MS;
    if (!isForced && isUsable(credential) && Date.now() < (held.renewAtMs ?? Infinity)) return undefined;
    const terms = termsOf(service, credential);
    const renewal =
      this.#underWay.get(held.id) ??
      obtain(service, credential, reach)
        .then(
          (tokens) =>
            this.#store(row, held, (now) =>
              withTokens({ ...now, terms, isExpired: false, forcedAtMs: isForced ? Date.now() : 0 }, tokens),
            ),
          (error) => this.#fail(standing, held, terms, error),
        )
        .finally(() => this.#underWay.delete(held.id));
    this.#underWay.set(held.id, renewal);
    return renewal;
  }

  #fail({ row, service }: Standing, held: Held, terms: string, error: unknown): void {
    const hasGrant = service?.auth.type === "oauth2" && service.auth.grant === "authorization_code";
    if (!hasGrant || !isDeadGrant(error)) throw error;
    this.#store(row, held, (now) => {
      this.#audit.add(
        auditEntry({ id: "gateway" }, "connection.expired", row.name, { memberId: row.memberId || undefined }),
      );
      return { ...now, terms, isExpired: true };
    });
  }

  /** Does nothing where the credential has been replaced or removed meanwhile. */
  #store(key: Key, { id }: Held, change: (now: Held) => Held): void {
    const row = this.#table.get(key);
    const now = row && this.#table.open(row);
    if (row && now?.id === id) this.#table.put({ ...row, sealed: this.#table.seal(row, change(now)) });
  }
}
