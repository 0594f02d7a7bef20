// What the server adds to a request that it raises for a tool's call. A sandbox cannot report any of it.
import { z } from "zod";
import type { Need } from "../access/need.ts";
import { Declaration } from "../access/role.ts";

/** What decides who answers where a tool policy asks. */
export const PolicyAsk = z.object({
  connection: z.string(),
  action: z.string(),
  owner: z.enum(["project", "organization", "member"]),
  approvers: z.array(z.string()).optional(),
  isByRole: z.boolean(),
  caller: z.object({ id: z.string() }),
});
export type PolicyAsk = z.infer<typeof PolicyAsk>;

/** One thing that the sender and the approver must both hold, with what it is needed for. */
export const Requirement = z.object({
  need: z.string() as z.ZodType<Need>,
  workflowName: z.string().optional(),
  path: z.string().optional(),
  connection: z.string().optional(),
  callerId: z.string().optional().describe("The only one who may answer"),
  policy: PolicyAsk.optional().describe("Only those whom the connection's rules allow may answer"),
  declared: z.array(Declaration).optional().describe("All that this gives a workflow"),
  merge: z
    .object({ sessionId: z.string(), expectedSha: z.string() })
    .optional()
    .describe("A checkpoint that changes roles"),
});
export type Requirement = z.infer<typeof Requirement>;

export const AskingCall = z.object({
  tool: z.string(),
  needs: z.array(Requirement).describe("What whoever answers an approval must hold"),
  connector: z
    .object({ name: z.string(), host: z.string(), url: z.string().optional().describe("A page that it wants opened") })
    .optional()
    .describe("Set where a connector asks. The text and the schema are then its words, and not Foldwork's"),
});
export type AskingCall = z.infer<typeof AskingCall>;
