import { z } from "zod";
import { KEY_MAX_CHARACTERS } from "../limits.ts";
import { JsonSchema } from "../manifest.ts";
import { HeaderName } from "../webhooks/config.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";
import { RunView, WaitMs } from "./runs.ts";

export const WebhookView = z.object({
  name: z.string(),
  url: z.string(),
  workflows: z.array(z.string()),
  scheme: z.string().nullable().describe("How its sender is verified. Null where the URL is the only guard"),
  missingSecrets: z.array(z.string()).describe("Names that checking a request needs, and that are not set"),
});
export type WebhookView = z.infer<typeof WebhookView>;

export const Hints = z.object({
  readOnly: z.boolean(),
  destructive: z.boolean(),
  idempotent: z.boolean(),
  openWorld: z.boolean(),
});
export type Hints = z.infer<typeof Hints>;

export const ToolView = z.object({
  name: z.string(),
  title: z.string().optional(),
  description: z.string(),
  ...Hints.shape,
  workflowName: z.string(),
  inputSchema: JsonSchema.describe("Always of an object. Any other input is wrapped as {input}"),
  outputSchema: JsonSchema.optional().describe("Of the structured content that an MCP call gives"),
});
export type ToolView = z.infer<typeof ToolView>;

export const webhooks = {
  list: contract({
    summary: "List the enabled webhooks, with their URLs",
    method: "GET",
    path: `${PROJECT_PATH}/webhooks`,
    permission: "webhooks:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(WebhookView),
  }),
  rotate: contract({
    summary: "Give a webhook a new URL. The old one stops working",
    method: "POST",
    path: `${PROJECT_PATH}/webhooks/:name/rotate`,
    permission: "webhooks:write",
    input: z.strictObject({ ...inProject, name: z.string().max(100) }),
    output: WebhookView,
  }),
  send: contract({
    summary: "Sign a test delivery as the webhook's sender would, and deliver it. It also needs secrets:write",
    method: "POST",
    path: `${PROJECT_PATH}/webhooks/:name/send`,
    permission: "webhooks:write",
    input: z.strictObject({
      ...inProject,
      name: z.string().max(100),
      body: z.string().optional().describe("The exact text. A sample of the sender's by default"),
      event: z
        .string()
        .regex(/^[ -~]{1,200}$/, "must be plain text")
        .optional()
        .describe("The sender's name for it"),
      deliveryId: z
        .string()
        .regex(/^[!-~]{1,200}$/, "must be plain text without spaces")
        .optional(),
      headers: z
        .record(HeaderName, z.string().regex(/^[ -~]{0,4096}$/, "must be up to 4,096 characters of ASCII"))
        .default({}),
    }),
    output: z.object({
      sent: z.object({ headers: z.record(z.string(), z.string()), body: z.string() }).describe("Without its signature"),
      status: z.int(),
      answer: z.unknown().describe("What the sender would get, parsed if it is JSON"),
    }),
  }),
};

export const tools = {
  list: contract({
    summary: "List the enabled tools that the caller may run, as MCP clients see them",
    method: "GET",
    path: `${PROJECT_PATH}/tools`,
    permission: "project",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(ToolView),
  }),
  call: contract({
    summary: "Start a run of a tool's workflow, as an MCP call does",
    method: "POST",
    path: `${PROJECT_PATH}/tools/:name/runs`,
    permission: "project",
    input: z.strictObject({
      ...inProject,
      name: z.string().max(500),
      arguments: z.unknown().optional(),
      idempotencyKey: z
        .string()
        .min(1)
        .max(KEY_MAX_CHARACTERS)
        .optional()
        .describe("A repeat within 30 days gives the first call's run"),
      waitMs: WaitMs.default(0),
    }),
    output: RunView,
  }),
};
