// The part of @pydantic/genai-prices' published data that prices a call.
import type { MatchLogic } from "@pydantic/genai-prices";
import { z } from "zod";

/** Their lists stand in for every address that the catalog does not know. */
const NEEDED_SELLERS = ["anthropic", "openai"];

const Pattern = z.string().refine((source) => {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}, "must be a regular expression");

const Match: z.ZodType<MatchLogic> = z.lazy(() =>
  z.union([
    z.object({ equals: z.string() }),
    z.object({ or: z.array(Match) }),
    z.object({ and: z.array(Match) }),
    z.object({ starts_with: z.string() }),
    z.object({ ends_with: z.string() }),
    z.object({ contains: z.string() }),
    z.object({ regex: z.string() }),
  ]),
);

const Amount = z.number().min(0);
const Tiered = z.object({ base: Amount, tiers: z.array(z.object({ start: Amount, price: Amount })) });
const Prices = z.record(z.string(), z.union([Amount, Tiered]));

/** The library checks each constraint when it reads the model. */
const DatedPrices = z
  .array(z.object({ constraint: z.record(z.string(), z.string()).optional(), prices: Prices }))
  .min(1);

export const PriceList = z
  .array(
    z.object({
      id: z.string(),
      name: z.string(),
      api_pattern: Pattern,
      provider_match: Match.optional(),
      models: z.array(z.object({ id: z.string(), match: Match, prices: z.union([DatedPrices, Prices]) })),
    }),
  )
  .refine(
    (sellers) => NEEDED_SELLERS.every((needed) => sellers.some(({ id, models }) => id === needed && models.length > 0)),
    `must list models of ${NEEDED_SELLERS.join(" and ")}`,
  );
