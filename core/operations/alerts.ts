import { z } from "zod";
import { AlertKind } from "../alerts.ts";
import { Email, WorkflowName } from "../names.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";

const CHANNELS_PATH = `${PROJECT_PATH}/alert-channels`;
const CHANNEL_PATH = `${CHANNELS_PATH}/:name`;

export const AlertView = z.object({
  id: z.string(),
  kind: z.enum([...AlertKind.options, "test"]),
  projectId: z.string(),
  projectName: z.string(),
  subject: z.string().describe("The name of the workflow, the webhook, the connection or the branch"),
  title: z.string(),
  count: z.int().describe("Of events since the last alert of this kind and subject"),
  isReminder: z.boolean().describe("An earlier alert told of each of its causes"),
  causes: z
    .array(
      z.object({
        message: z.string(),
        count: z.int(),
        isNew: z.boolean(),
        runId: z.string().optional(),
        entryId: z.string().optional().describe("Of an approval, in the inbox"),
      }),
    )
    .describe("Each with its latest message and run. New ones come first, and then the most frequent"),
  firstAt: z.iso.datetime(),
  lastAt: z.iso.datetime(),
  createdAt: z.iso.datetime(),
  url: z.string().describe("A page for a person who is signed in"),
  answerUrl: z.string().optional().describe("Of approvals: the inbox's entry, or for several the inbox"),
  command: z.string().describe("Shows more"),
});
export type AlertView = z.infer<typeof AlertView>;

export const ChannelType = z.enum(["email", "slack", "webhook"]);

export const DeliveryOutcome = z.object({
  alertId: z.string(),
  at: z.iso.datetime(),
  error: z.string().nullable().describe("null once the receiver has taken it"),
});
export type DeliveryOutcome = z.infer<typeof DeliveryOutcome>;

export const ChannelView = z.object({
  name: z.string(),
  type: ChannelType,
  to: z.string().describe("The email address, or the URL's host"),
  kinds: z.array(AlertKind),
  workflows: z.array(z.string()).nullable().describe("null for all"),
  setBy: z.string().describe("It is told only what this member or token may read"),
  lastDelivery: DeliveryOutcome.nullable(),
  waitingCount: z.int().describe("Alerts that its receiver has not taken yet"),
});
export type ChannelView = z.infer<typeof ChannelView>;

const ChannelName = z.string().regex(/^[\w-]{1,64}$/, "must be 1 to 64 letters, digits, dashes or underscores");

const named = { ...inProject, name: ChannelName };
const choice = {
  kinds: z.array(AlertKind).min(1).max(AlertKind.options.length).optional(),
  workflows: z
    .array(WorkflowName)
    .min(1)
    .max(200)
    .nullable()
    .optional()
    .describe("Narrows the kinds that are about a workflow. null for all"),
};

export const alertChannels = {
  create: contract({
    summary: "Add a channel for alerts, by default of every kind that you may read. Its URL cannot be read back",
    method: "POST",
    path: CHANNELS_PATH,
    permission: "automations:write",
    input: z.strictObject({
      ...named,
      type: ChannelType,
      address: Email.optional().describe("For email"),
      url: z.string().max(2000).optional().describe("For slack and webhook"),
      ...choice,
    }),
    output: ChannelView.extend({ secret: z.string().optional().describe("Signs a webhook. It is not shown again") }),
  }),
  change: contract({
    summary: "Choose what a channel is told of. From then on it depends on your access",
    method: "PUT",
    path: CHANNEL_PATH,
    permission: "automations:write",
    input: z.strictObject({ ...named, ...choice }),
    output: ChannelView,
  }),
  delete: contract({
    summary: "Remove a channel, with the alerts that wait for it",
    method: "DELETE",
    path: CHANNEL_PATH,
    permission: "automations:write",
    input: z.strictObject(named),
    output: z.object({ name: z.string() }),
  }),
  test: contract({
    summary: "Send a test alert to a channel, once, and give the outcome",
    method: "POST",
    path: `${CHANNEL_PATH}/test`,
    permission: "automations:write",
    input: z.strictObject(named),
    output: DeliveryOutcome,
  }),
  list: contract({
    summary: "List the channels, each with its last delivery",
    method: "GET",
    path: CHANNELS_PATH,
    permission: "automations:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(ChannelView),
  }),
};

export const alerts = {
  list: contract({
    summary: "List recent alerts of the kinds that you may read, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/alerts`,
    permission: "project",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(AlertView),
  }),
  get: contract({
    summary: "Get a recent alert",
    method: "GET",
    path: `${PROJECT_PATH}/alerts/:alertId`,
    permission: "project",
    input: z.strictObject({ ...inProject, alertId: z.string().max(100) }),
    output: AlertView,
  }),
};
