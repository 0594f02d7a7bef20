// Makers' list prices. The library also matches names by their start, which would give a new model an older one's
// price, so only the names that it spells out count here.
import {
  calcPrice,
  findProvider,
  type MatchLogic,
  type ModelInfo,
  type ModelPrice,
  type Provider,
  updatePrices,
} from "@pydantic/genai-prices";
import type { Rates } from "../../core/models/price.ts";

export interface Seller {
  baseUrl?: string;
  /** In the catalog. It stands in where the catalog does not know the address, as for a proxy. */
  id: string;
}

function isSpelledOut(match: MatchLogic, model: string): boolean {
  return "or" in match ? match.or.some((one) => isSpelledOut(one, model)) : "equals" in match && match.equals === model;
}

function pricesOf(provider: Provider, model: ModelInfo, atMs: number): ModelPrice | undefined {
  const models = [{ ...model, match: { equals: "it" } }];
  return calcPrice({}, "it", { provider: { ...provider, models }, timestamp: new Date(atMs) })?.model_price;
}

/** Throws unless the library can price every model in it. */
export function checkedList(list: object[]): Provider[] {
  const providers = list as Provider[];
  for (const provider of providers) for (const model of provider.models) pricesOf(provider, model, Date.now());
  return providers;
}

/** For the whole isolate, in place of the data that came with the library. */
export function adoptList(providers: Provider[]): void {
  updatePrices(({ setProviderData }) => setProviderData(providers));
}

/** A tier holds for the whole of a call whose prompt is longer than its start. */
export function listedRates(seller: Seller, model: string, atMs: number, promptTokens: number): Rates | undefined {
  const provider =
    (seller.baseUrl && findProvider({ providerApiUrl: `${seller.baseUrl}/v1` })) ||
    findProvider({ providerId: seller.id });
  const listed =
    provider?.models.find(({ id }) => id === model) ?? provider?.models.find(({ match }) => isSpelledOut(match, model));
  if (!provider || !listed) return undefined;
  const prices = pricesOf(provider, listed, atMs);
  const rate = (name: string): number | undefined => {
    const price = prices?.[`${name}_mtok`];
    if (typeof price !== "object") return price;
    return price.tiers.findLast(({ start }) => promptTokens > start)?.price ?? price.base;
  };
  const [inputPerMtok, outputPerMtok] = [rate("input"), rate("output")];
  if (inputPerMtok === undefined || outputPerMtok === undefined) return undefined;
  return {
    inputPerMtok,
    outputPerMtok,
    cacheReadPerMtok: rate("cache_read"),
    cacheWritePerMtok: rate("cache_write"),
    cacheWrite1hPerMtok: rate("cache_write_1h"),
  };
}
