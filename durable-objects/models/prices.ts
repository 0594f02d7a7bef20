// A model's price is the organization's own, else the catalog's. An alias leads to one of those, never to an alias.
import { refuse } from "../../core/errors.ts";
import type { OwnPrice, Rates } from "../../core/models/price.ts";
import { splitModelName } from "../../core/models/provider.ts";
import type { PriceView } from "../../core/operations/model-costs.ts";
import type { Env } from "../env.ts";
import { currentCatalog } from "./fetched-prices.ts";
import type { Providers } from "./providers.ts";

const PRICES_MAX_COUNT = 2000;

export class Prices {
  readonly #env: Env;
  readonly #sql: SqlStorage;
  readonly #providers: Providers;

  constructor(sql: SqlStorage, providers: Providers, env: Env) {
    this.#env = env;
    this.#sql = sql;
    this.#providers = providers;
  }

  list(): PriceView[] {
    const rows = this.#sql.exec<{ name: string; price: string }>("SELECT * FROM prices").toArray();
    return rows.map(({ name, price }) => ({ name, ...JSON.parse(price) }));
  }

  set(name: string, price: OwnPrice): void {
    const { others } = this.#sql.exec("SELECT count(*) AS others FROM prices WHERE name != ?", name).one();
    if (Number(others) >= PRICES_MAX_COUNT)
      refuse("too_large", `An organization has at most ${PRICES_MAX_COUNT} prices of its own. Remove one first.`);
    this.#sql.exec("INSERT OR REPLACE INTO prices VALUES (?, ?)", name, JSON.stringify(price));
  }

  delete(name: string): void {
    if (!this.#own(name)) refuse("not_found", `The organization has no price of its own for ${name}.`);
    this.#sql.exec("DELETE FROM prices WHERE name = ?", name);
  }

  async checkAlias(name: string, sameAs: string): Promise<void> {
    if (sameAs === name || !(await this.#directRates(sameAs, Date.now(), 0)))
      refuse("invalid_request", `sameAs must be another model that has a price and is no alias, unlike ${sameAs}.`);
  }

  /** Undefined for a model that is unpriced. */
  ratesOf(name: string, atMs: number, promptTokens: number): Promise<Rates | undefined> {
    const own = this.#own(name);
    return this.#directRates(own && "sameAs" in own ? own.sameAs : name, atMs, promptTokens);
  }

  async current(name: string): Promise<Rates> {
    const rates = await this.ratesOf(name, Date.now(), 0);
    return rates ?? refuse("not_found", `${name} has no price. An owner can give it one with \`foldwork prices set\`.`);
  }

  async #directRates(name: string, atMs: number, promptTokens: number): Promise<Rates | undefined> {
    const own = this.#own(name);
    if (own) return "sameAs" in own ? undefined : own;
    const { listedRates } = await currentCatalog(this.#env);
    const { provider, model } = splitModelName(name);
    const { baseUrl, api = provider } = this.#providers.find(provider) ?? {};
    return listedRates({ baseUrl, id: api }, model, atMs, promptTokens);
  }

  #own(name: string): OwnPrice | undefined {
    const [row] = this.#sql.exec<{ price: string }>("SELECT price FROM prices WHERE name = ?", name);
    return row && JSON.parse(row.price);
  }
}
