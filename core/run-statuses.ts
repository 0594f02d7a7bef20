/** Apart from the schema, so that a page can list them without loading zod. */
export const RUN_STATUSES = [
  "pending",
  "running",
  "waiting",
  "paused",
  "canceling",
  "completed",
  "failed",
  "canceled",
] as const;
