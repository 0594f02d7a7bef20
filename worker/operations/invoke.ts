// The one place that calls handlers, and so the one place that checks access, whatever surface a call came by.
import { z } from "zod";
import { invariant, refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import type { Contract } from "../../core/operations/contract.ts";
import { allOperations, type Operations, type OutputOf } from "../../core/operations/index.ts";
import { refuseUnknownProject } from "../../core/placement.ts";
import { deploymentHandlers, workflowHandlers } from "../deployments/handlers.ts";
import { commitHandlers, fileHandlers } from "../files/handlers.ts";
import { policyHandlers } from "../policies/handlers.ts";
import { organizationHandlers, projectHandlers, regionHandlers } from "../projects/handlers.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { retentionHandlers } from "../retention/sweep.ts";
import { bulkHandlers } from "../runs/bulk.ts";
import { eventHandlers } from "../runs/events.ts";
import { runHandlers } from "../runs/handlers.ts";
import { secretHandlers } from "../secrets/handlers.ts";
import { toolHandlers } from "../tools/handlers.ts";
import { webhookHandlers } from "../webhooks/handlers.ts";
import type { Handlers, OperationContext } from "./handler.ts";

const HANDLERS: { [Group in keyof Operations]: Handlers<Group> } = {
  organizations: organizationHandlers,
  policies: policyHandlers,
  regions: regionHandlers,
  projects: projectHandlers,
  commits: commitHandlers,
  files: fileHandlers,
  deployments: deploymentHandlers,
  workflows: workflowHandlers,
  secrets: secretHandlers,
  runs: runHandlers,
  bulk: bulkHandlers,
  events: eventHandlers,
  retention: retentionHandlers,
  webhooks: webhookHandlers,
  tools: toolHandlers,
};

interface Implementation {
  input: z.ZodType;
  handle(input: unknown, context: OperationContext): Promise<unknown>;
}

// Compiled here, since Workers may generate code only while they start.
const implementations = new Map<Contract, Implementation>(
  allOperations.map(({ group, action, contract }) => [
    contract,
    { input: z.compile(contract.input), handle: Reflect.get(HANDLERS[group], action) },
  ]),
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
  const implementation = implementations.get(contract);
  invariant(implementation, `${contract.path} is not in the list of operations`);
  const parsed = implementation.input.safeParse(project ? Object.assign(fields, { projectId }) : fields);
  if (!parsed.success) refuse("invalid_request", describeIssues(parsed.error.issues, ""));
  return implementation.handle(
    parsed.data,
    project ? Object.assign({ project }, context) : context,
  ) as OutputOf<Operation>;
}
