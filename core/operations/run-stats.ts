import { z } from "zod";
import { contract, inProject, PROJECT_PATH } from "./contract.ts";
import { RunFilter } from "./runs.ts";

export const StatsPeriod = z.enum(["1h", "24h", "7d", "30d"]);
export type StatsPeriod = z.infer<typeof StatsPeriod>;

export const RunTally = z.object({
  count: z.int(),
  failed: z.int(),
  p50Ms: z.int().nullable().describe("From start to end, waits included, of those that have completed or failed"),
  p95Ms: z.int().nullable(),
});
export type RunTally = z.infer<typeof RunTally>;

export const RunStats = z.object({
  total: RunTally,
  intervalMs: z.int(),
  intervals: z.array(RunTally.extend({ at: z.iso.datetime() })).describe("Oldest first, by when runs started"),
  countedSince: z.iso.datetime().optional().describe("Set where there were too many runs to count further back"),
});
export type RunStats = z.infer<typeof RunStats>;

export const runStats = {
  get: contract({
    summary: "Count the runs that you may see over time, with their failures and durations",
    method: "GET",
    path: `${PROJECT_PATH}/run-stats`,
    permission: "project",
    input: z.strictObject({
      ...inProject,
      ...RunFilter.shape,
      period: StatsPeriod.default("24h").describe("It ends with the interval that holds `until`, or now"),
    }),
    output: RunStats,
  }),
};
