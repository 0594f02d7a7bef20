// What the operator allows one organization. A field that is left out sets no limit.
import { z } from "zod";
import { QUEUE_WEIGHT_MAX } from "./limits.ts";

const OVERRIDES_MAX_COUNT = 200;

const RateLimitOverrides = z
  .record(
    z.string().regex(/^[^\p{Cc}\p{Cs}]{1,500}$/u, "must be a globalKey"),
    z.strictObject({
      capacity: z.number().positive().optional(),
      refillRatePerSecond: z.number().positive().optional(),
    }),
  )
  .refine((all) => Object.keys(all).length <= OVERRIDES_MAX_COUNT, `must have at most ${OVERRIDES_MAX_COUNT} keys`);
export type RateLimitOverrides = z.infer<typeof RateLimitOverrides>;

export const TenantPolicy = z.strictObject({
  maxConcurrentJobs: z.int().min(1).optional().describe("Attempts in flight at once, in each region"),
  maxActiveRuns: z.int().min(0).optional().describe("Runs that have not ended, in each region"),
  queueWeight: z
    .int()
    .min(1)
    .max(QUEUE_WEIGHT_MAX)
    .optional()
    .describe("Its share of a machine's processors, against the 1 of others"),
  retentionDays: z
    .int()
    .min(1)
    .max(36_500)
    .optional()
    .describe("How long finished runs and archived sessions are kept"),
  rateLimitOverrides: RateLimitOverrides.optional().describe("By globalKey. The lower of this and the author's holds"),
});
export type TenantPolicy = z.infer<typeof TenantPolicy>;

export interface VersionedPolicy {
  policy: TenantPolicy;
  /** 0 until the operator has set one. */
  version: number;
}
