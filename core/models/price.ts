import { z } from "zod";
import { ModelName } from "../agents/definition.ts";

/** What one call used. No count includes another. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWrite1h: number;
}

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0 };

const Rate = z.number().min(0).max(100_000);

/** In US dollars for a million tokens. */
export const Rates = z.strictObject({
  inputPerMtok: Rate,
  outputPerMtok: Rate,
  cacheReadPerMtok: Rate.optional().describe("By default the input rate"),
  cacheWritePerMtok: Rate.optional().describe("By default the input rate"),
  cacheWrite1hPerMtok: Rate.optional().describe("By default twice the input rate"),
});
export type Rates = z.infer<typeof Rates>;

export const Alias = z.strictObject({ sameAs: ModelName.describe("The model whose price it has") });

export const OwnPrice = z.union([Rates, Alias]);
export type OwnPrice = z.infer<typeof OwnPrice>;

/** Costs are kept in whole billionths of a dollar, so that their sums are exact. */
export const NANO_PER_USD = 1e9;

export function promptTokensOf({ input, cacheRead, cacheWrite, cacheWrite1h }: Tokens): number {
  return input + cacheRead + cacheWrite + cacheWrite1h;
}

export function costNanoOf(tokens: Tokens, rates: Rates): number {
  const { inputPerMtok } = rates;
  const micro =
    tokens.input * inputPerMtok +
    tokens.output * rates.outputPerMtok +
    tokens.cacheRead * (rates.cacheReadPerMtok ?? inputPerMtok) +
    tokens.cacheWrite * (rates.cacheWritePerMtok ?? inputPerMtok) +
    tokens.cacheWrite1h * (rates.cacheWrite1hPerMtok ?? 2 * inputPerMtok);
  return Math.round(micro * 1000);
}
