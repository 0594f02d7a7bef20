// What the server adds to a request that it raises for a tool's call. A sandbox cannot report any of it.
import { z } from "zod";
import type { Need } from "../access/need.ts";

/** One thing that the sender and the approver must both hold, with what it is needed for. */
export const Requirement = z.object({
  need: z.string() as z.ZodType<Need>,
  workflowName: z.string().optional(),
  path: z.string().optional(),
  connection: z.string().optional(),
});
export type Requirement = z.infer<typeof Requirement>;

export const AskingCall = z.object({
  tool: z.string(),
  needs: z.array(Requirement).describe("What whoever answers an approval must hold"),
});
export type AskingCall = z.infer<typeof AskingCall>;
