// An address is only ever set together with a key, so a key never follows its provider to another host.
import { refuse } from "../../core/errors.ts";
import type { ProviderSettings, ProviderView } from "../../core/operations/model-providers.ts";
import { checkOutsideUrl, type Reach } from "../../core/outbound.ts";
import type { ResealCount, Sealer } from "../../core/sealing.ts";

const PROVIDERS_MAX_COUNT = 100;

export type OpenProvider = ProviderSettings & Reach;

type Row = ProviderView & { mayReachPrivate: number; sealed: string };

function baseUrlOf(given: string, reach: Reach): string {
  const url = checkOutsideUrl(given, reach);
  if (url.protocol === "http:" && !reach.mayReachPrivate)
    refuse("invalid_request", "A key crosses the public internet only over https.");
  if (url.search || url.hash) refuse("invalid_request", "baseUrl must have no query and no fragment.");
  const baseUrl = url.origin + url.pathname.replace(/\/+$/, "");
  if (baseUrl.endsWith("/v1") && url.pathname !== "/")
    refuse("invalid_request", "Give baseUrl without /v1, which the gateway adds.");
  return baseUrl;
}

export function refuseUnknownProvider(name: string): never {
  refuse("not_found", `There is no model provider "${name}". An owner can add it with \`foldwork providers add\`.`);
}

export class Providers {
  readonly #sql: SqlStorage;
  readonly #sealer: Sealer;
  readonly #organizationId: string;

  constructor(sql: SqlStorage, sealer: Sealer, organizationId: string) {
    this.#sql = sql;
    this.#sealer = sealer;
    this.#organizationId = organizationId;
  }

  list(): ProviderView[] {
    return this.#sql.exec<ProviderView>("SELECT name, api, baseUrl, updatedAt FROM providers ORDER BY name").toArray();
  }

  find(name: string): Row | undefined {
    return this.#sql.exec<Row>("SELECT * FROM providers WHERE name = ?", name).toArray()[0];
  }

  open(name: string): OpenProvider {
    const { api, baseUrl, mayReachPrivate, sealed } = this.find(name) ?? refuseUnknownProvider(name);
    const apiKey = this.#sealer.open(sealed, this.#purposeOf(name));
    return { name, api, baseUrl, apiKey, mayReachPrivate: mayReachPrivate === 1 };
  }

  set({ name, api, baseUrl: given, apiKey }: ProviderSettings, reach: Reach): ProviderView {
    if (!this.find(name) && this.list().length >= PROVIDERS_MAX_COUNT)
      refuse("too_large", `An organization has at most ${PROVIDERS_MAX_COUNT} model providers. Remove one first.`);
    const view = { name, api, baseUrl: baseUrlOf(given, reach), updatedAt: new Date().toISOString() };
    const sealed = this.#sealer.seal(apiKey, this.#purposeOf(name));
    const values = [name, api, view.baseUrl, Number(reach.mayReachPrivate), sealed, view.updatedAt];
    this.#sql.exec("INSERT OR REPLACE INTO providers VALUES (?, ?, ?, ?, ?, ?)", ...values);
    return view;
  }

  delete(name: string): void {
    if (!this.find(name)) refuse("not_found", `There is no model provider "${name}".`);
    this.#sql.exec("DELETE FROM providers WHERE name = ?", name);
  }

  reseal(): ResealCount {
    const count = { resealed: 0, left: 0 };
    for (const { name, sealed } of this.#sql.exec<Row>("SELECT * FROM providers").toArray()) {
      if (sealed.startsWith(this.#sealer.prefix)) continue;
      const resealed = this.#sealer.reseal(sealed, this.#purposeOf(name));
      if (resealed) this.#sql.exec("UPDATE providers SET sealed = ? WHERE name = ?", resealed, name);
      count[resealed ? "resealed" : "left"]++;
    }
    return count;
  }

  #purposeOf(name: string): string {
    return `the key of the model provider ${name} of ${this.#organizationId}`;
  }
}
