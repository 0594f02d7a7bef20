import { z } from "zod";
import { SessionRequest } from "../sessions/state.ts";
import { AlertView } from "./alerts.ts";
import { AskView } from "./connections.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf, streamOf } from "./contract.ts";
import { durationMs } from "./operating.ts";

const common = {
  id: z.string(),
  projectId: z.string(),
  projectName: z.string(),
  title: z.string().describe("What is asked"),
  since: z.iso.datetime(),
  url: z.string().describe("Its page, for a person who is signed in"),
  mayOpen: z.boolean().describe("Whether you may also read its run or its session"),
};

const inSession = { sessionId: z.string(), sessionTitle: z.string(), agent: z.string(), isSubagent: z.boolean() };

export const InboxEntry = z.discriminatedUnion("kind", [
  z.object({
    ...common,
    kind: z.literal("approval").describe("Answer it with runs.approve"),
    runId: z.string(),
    pauseId: z.string(),
    workflowName: z.string(),
    details: z.string().optional(),
    until: z.iso.datetime().optional(),
  }),
  z.object({ ...common, kind: z.literal("ask").describe("Answer it with connections.answer"), ask: AskView }),
  z.object({
    ...common,
    ...inSession,
    kind: z.literal("request").describe("Answer it with the session's command respond"),
    request: SessionRequest,
  }),
  z.object({
    ...common,
    ...inSession,
    kind: z.literal("cap").describe("Raise the cap, or interrupt the turn"),
    turnId: z.string(),
    scope: z.enum(["session", "project", "organization"]).describe("Whose cap it is"),
    capUsd: z.number().optional().describe("Only for one who may raise it"),
  }),
]);
export type InboxEntry = z.infer<typeof InboxEntry>;

export const InboxEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("changed"), count: z.int().describe("Of your entries, up to 100") }),
  z.object({ type: z.literal("end"), reason: z.enum(["expired", "interrupted"]).describe("Open the stream again") }),
]);
export type InboxEvent = z.infer<typeof InboxEvent>;

export const inbox = {
  list: contract({
    summary: "List what waits for your answer in all of the organization's projects, newest first",
    method: "GET",
    path: "/api/inbox",
    permission: "member",
    input: z.strictObject(paged),
    output: pageOf(InboxEntry),
  }),
  ofProject: contract({
    summary: "List what waits for your answer in one project, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/inbox`,
    permission: "approver",
    input: z.strictObject({
      ...inProject,
      entryId: z.string().max(100).optional().describe("Only this one"),
      ...paged,
    }),
    output: pageOf(InboxEntry),
  }),
  alerts: contract({
    summary: "List the last week's 20 newest alerts that you may read, from all projects, but for those of approvals",
    method: "GET",
    path: "/api/inbox/alerts",
    permission: "member",
    input: z.strictObject({}),
    output: z.object({ items: z.array(AlertView) }),
  }),
  events: contract({
    summary: "Stream an event at once, and then whenever your entries or alerts have changed",
    method: "GET",
    path: "/api/inbox/events",
    permission: "member",
    input: z.strictObject({ durationMs }),
    output: streamOf(InboxEvent),
  }),
};
