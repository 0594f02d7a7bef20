// The one place that calls handlers, and so the one place that checks access, whatever surface a call came by.
import type { z } from "zod";
import { refuse } from "../../core/errors.ts";
import { cut, formatPath } from "../../core/json.ts";
import type { Contract } from "../../core/operations/contract.ts";
import { allOperations, type Operations, type OutputOf } from "../../core/operations/index.ts";
import { refuseUnknownProject } from "../../core/placement.ts";
import { deploymentHandlers, workflowHandlers } from "../deployments/handlers.ts";
import { commitHandlers, fileHandlers } from "../files/handlers.ts";
import { organizationHandlers, projectHandlers, regionHandlers } from "../projects/handlers.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { runHandlers } from "../runs/handlers.ts";
import { secretHandlers } from "../secrets/handlers.ts";
import { toolHandlers } from "../tools/handlers.ts";
import { webhookHandlers } from "../webhooks/handlers.ts";
import type { Handlers, OperationContext } from "./handler.ts";

const ISSUES_MAX_SHOWN = 5;

const HANDLERS: { [Group in keyof Operations]: Handlers<Group> } = {
  organizations: organizationHandlers,
  regions: regionHandlers,
  projects: projectHandlers,
  commits: commitHandlers,
  files: fileHandlers,
  deployments: deploymentHandlers,
  workflows: workflowHandlers,
  secrets: secretHandlers,
  runs: runHandlers,
  webhooks: webhookHandlers,
  tools: toolHandlers,
};

const handlerOf = new Map<Contract, (input: unknown, context: OperationContext) => Promise<unknown>>(
  allOperations.map(({ group, action, contract }) => [contract, Reflect.get(HANDLERS[group], action)]),
);

/** Another organization's project looks the same as one that does not exist. */
export async function reachProject({ env, principal }: OperationContext, projectId: string): Promise<ProjectHandle> {
  const project = await ProjectHandle.open(env, projectId);
  return project.routing.organizationId === principal.organizationId ? project : refuseUnknownProject(projectId);
}

/** The fields are read only once access is granted, so a stranger costs no memory and learns nothing from them. */
export async function invoke<Operation extends Contract>(
  contract: Operation,
  context: OperationContext,
  projectId: string | undefined,
  readFields: () => object | Promise<object>,
): Promise<OutputOf<Operation>> {
  // Every member is an owner, who holds each permission in the organization.
  if (contract.permission === "operator" && !context.principal.isOperator) {
    refuse("forbidden", "Only the operator of this installation may do that.");
  }
  const project = projectId === undefined ? undefined : await reachProject(context, projectId);
  const fields = await readFields();
  const parsed = contract.input.safeParse(project ? { ...fields, projectId } : fields);
  if (!parsed.success) refuse("invalid_request", describeIssues(parsed.error));
  const handler = handlerOf.get(contract);
  return handler?.(parsed.data, project ? Object.assign({ project }, context) : context) as OutputOf<Operation>;
}

function describeIssues({ issues }: z.ZodError): string {
  return issues
    .slice(0, ISSUES_MAX_SHOWN)
    .map(({ path, message }) => `${formatPath("", path) || "The request"}: ${cut(message, 500)}`)
    .join("; ");
}
