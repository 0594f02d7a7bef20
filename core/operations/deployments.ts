import { z } from "zod";
import { WorkflowManifest } from "../manifest.ts";
import { contract, inProject, PROJECT_PATH, paged, pageOf } from "./contract.ts";
import { Ref } from "./files.ts";

export const DeploymentView = z.object({
  id: z.string(),
  commitSha: z.string(),
  workflows: z.array(
    z.object({
      name: z.string(),
      triggers: z.array(z.object({ kind: z.string(), name: z.string() })),
      enabled: z.boolean().describe("Whether its triggers start runs of this deployment"),
    }),
  ),
  staleEnablements: z
    .array(z.object({ workflowName: z.string(), commitSha: z.string() }))
    .describe(
      "Workflows whose triggers, secrets or declared access changed. Their triggers stay on that commit until enabled again",
    ),
  missingSecrets: z.array(z.string()),
});
export type DeploymentView = z.infer<typeof DeploymentView>;

export const ListedDeployment = z.object({
  id: z.string(),
  commitSha: z.string(),
  createdBy: z.string(),
  createdAt: z.iso.datetime(),
});
export type ListedDeployment = z.infer<typeof ListedDeployment>;

export const deployments = {
  create: contract({
    summary: "Build a commit and make it live",
    method: "POST",
    path: `${PROJECT_PATH}/deployments`,
    permission: "program:publish",
    input: z.strictObject({
      ...inProject,
      ref: Ref,
      enable: z.boolean().default(false).describe("Also enable its triggers"),
    }),
    output: DeploymentView,
  }),
  list: contract({
    summary: "List the deployments, newest first. The first is live, and deploying another's commit takes no build",
    method: "GET",
    path: `${PROJECT_PATH}/deployments`,
    permission: "program:read",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(ListedDeployment),
  }),
};

export const Settings = z.object({ deployOnPush: z.boolean().describe("Whether a git push to main deploys it") });
export type Settings = z.infer<typeof Settings>;

export const settings = {
  get: contract({
    summary: "Get the project's settings",
    method: "GET",
    path: `${PROJECT_PATH}/settings`,
    permission: "program:read",
    input: z.strictObject(inProject),
    output: Settings,
  }),
  set: contract({
    summary: "Change the settings that are given",
    method: "PUT",
    path: `${PROJECT_PATH}/settings`,
    permission: "program:publish",
    input: z.strictObject({ ...inProject, ...Settings.partial().shape }),
    output: Settings,
  }),
};

export const WorkflowView = WorkflowManifest.partial({ file: true, line: true, triggers: true, steps: true }).extend({
  commitSha: z.string(),
  triggerKinds: z.array(z.string()).describe("Of its triggers, each once"),
});
export type WorkflowView = z.infer<typeof WorkflowView>;

export const workflows = {
  list: contract({
    summary:
      "List the live workflows, with their schemas. Without program:read, only those that the caller may run, and nothing of their code",
    method: "GET",
    path: `${PROJECT_PATH}/workflows`,
    permission: "project",
    input: z.strictObject({ ...inProject, ...paged }),
    output: pageOf(WorkflowView),
  }),
};
