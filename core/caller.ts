import { z } from "zod";

/** Who asked for a run. Stamped from the verified identity, never from the input. */
export const Caller = z.object({
  kind: z.enum(["member", "token", "webhook"]),
  id: z.string(),
  externalUserId: z.string().nullable(),
  roles: z.array(z.string()),
  grants: z.record(z.string(), z.array(z.string())),
});
export type Caller = z.infer<typeof Caller>;
