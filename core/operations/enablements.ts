import { z } from "zod";
import { Declaration } from "../access/role.ts";
import { Binding } from "../manifest.ts";
import { WorkflowName } from "../names.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";
import { WebhookView } from "./triggers.ts";

const PATH = `${PROJECT_PATH}/workflows/:workflowName/enablement`;
const ofWorkflow = { ...inProject, workflowName: WorkflowName };
const Digest = z.string().max(100).describe("From the preview");

export const EnablementTerms = Declaration.extend({
  commitSha: z.string(),
  triggers: z.array(Binding),
  secrets: z.array(z.string()),
});
export type EnablementTerms = z.infer<typeof EnablementTerms>;

export const EnablementPreview = EnablementTerms.extend({
  workflowName: z.string(),
  earlier: EnablementTerms.optional().describe("What is agreed to now, where another deployment is enabled"),
  digest: z.string(),
});
export type EnablementPreview = z.infer<typeof EnablementPreview>;

export const EnablementView = z.object({
  workflowName: z.string(),
  memberId: z.string().optional().describe("Absent for the project's own"),
  commitSha: z.string(),
  status: z.enum(["active", "stale", "suspended"]).describe("A stale one goes on, on an earlier commit"),
  reason: z.string().optional().describe("Why it is suspended"),
  webhooks: z.array(WebhookView).optional().describe("Only for its own member"),
});
export type EnablementView = z.infer<typeof EnablementView>;

export const enablements = {
  preview: contract({
    summary: "Show what enabling a workflow for the project agrees to",
    method: "GET",
    path: `${PATH}/preview`,
    permission: "automations:read",
    input: z.strictObject(ofWorkflow),
    output: EnablementPreview,
  }),
  enable: contract({
    summary: "Let a workflow's triggers start runs, which hold all that it declares",
    method: "PUT",
    path: PATH,
    permission: "automations:write",
    input: z.strictObject({ ...ofWorkflow, digest: Digest }),
    output: EnablementView,
  }),
  disable: contract({
    summary: "Stop a workflow's triggers, for the project or for one member. Live runs go on",
    method: "DELETE",
    path: PATH,
    permission: "automations:write",
    input: z.strictObject({ ...ofWorkflow, memberId: z.string().max(100).optional() }),
    output: z.object({ workflowName: z.string() }),
  }),
  list: contract({
    summary: "List the enablements of the project and of its members",
    method: "GET",
    path: `${PROJECT_PATH}/enablements`,
    permission: "automations:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(EnablementView),
  }),
};

const OWN_PATH = `${PROJECT_PATH}/workflows/:workflowName/own-enablement`;

export const ownEnablements = {
  preview: contract({
    summary: "Show what enabling a workflow for yourself agrees to",
    method: "GET",
    path: `${OWN_PATH}/preview`,
    permission: "workflow",
    input: z.strictObject(ofWorkflow),
    output: EnablementPreview,
  }),
  enable: contract({
    summary: "Let a workflow's triggers start runs as you, on exactly this commit",
    method: "PUT",
    path: OWN_PATH,
    permission: "workflow",
    input: z.strictObject({ ...ofWorkflow, digest: Digest }),
    output: EnablementView,
  }),
  disable: contract({
    summary: "Stop a workflow's triggers from starting runs as you",
    method: "DELETE",
    path: OWN_PATH,
    permission: "project",
    input: z.strictObject(ofWorkflow),
    output: z.object({ workflowName: z.string() }),
  }),
  list: contract({
    summary: "List your own enablements",
    method: "GET",
    path: `${PROJECT_PATH}/own-enablements`,
    permission: "project",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(EnablementView),
  }),
};
