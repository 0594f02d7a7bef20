// The one place that calls handlers, and so the one place that checks access, whatever surface a call came by.

import { z } from "zod";
import { invariant, refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { type Contract, eventSchemaOf, type StreamedEvent, takesRawBody } from "../../core/operations/contract.ts";
import { allOperations, type Operations, type OutputOf } from "../../core/operations/index.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Credential } from "../access/authenticate.ts";
import { admit, checkReach } from "../access/authorize.ts";
import { accessHandlers, membershipHandlers, roleHandlers, tokenHandlers } from "../access/handlers.ts";
import { whileAllowed } from "../access/while-allowed.ts";
import { sessionChangeHandlers } from "../agents/changes.ts";
import { sessionDraftHandlers } from "../agents/drafts.ts";
import { agentHandlers } from "../agents/handlers.ts";
import { alertChannelHandlers, alertHandlers } from "../alerts/handlers.ts";
import { auditHandlers } from "../audit/handlers.ts";
import {
  connectionHandlers,
  organizationConnectionHandlers,
  ownConnectionHandlers,
} from "../connections/management.ts";
import { deliveryHandlers, ownDeliveryHandlers } from "../deliveries/handlers.ts";
import { graphHandlers } from "../deployments/graphs.ts";
import { deploymentHandlers, settingHandlers, workflowHandlers } from "../deployments/handlers.ts";
import { enablementHandlers, ownEnablementHandlers } from "../enablements/handlers.ts";
import { draftHandlers } from "../files/drafts.ts";
import { commitHandlers, fileHandlers, historyHandlers } from "../files/handlers.ts";
import { branchHandlers, mergeHandlers } from "../files/merges.ts";
import { packHandlers } from "../files/packs.ts";
import { inboxHandlers } from "../inbox/handlers.ts";
import { memberHandlers } from "../members/handlers.ts";
import { invitationHandlers } from "../members/invitations.ts";
import { ownTokenHandlers, signInLinkHandlers } from "../members/tokens.ts";
import { modelPriceHandlers, modelUsageHandlers, spendingCapHandlers } from "../models/costs.ts";
import { modelProviderHandlers } from "../models/providers.ts";
import { connectedClientHandlers } from "../oauth/connected.ts";
import { policyHandlers } from "../policies/handlers.ts";
import { organizationHandlers, projectHandlers, regionHandlers } from "../projects/handlers.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { pushSubscriptionHandlers } from "../push/subscriptions.ts";
import { importHandlers, remoteHandlers } from "../remotes/handlers.ts";
import { retentionHandlers } from "../retention/sweep.ts";
import { bulkHandlers } from "../runs/bulk.ts";
import { draftRunHandlers } from "../runs/drafts.ts";
import { eventHandlers } from "../runs/events.ts";
import { runHandlers } from "../runs/handlers.ts";
import { runStatsHandlers } from "../runs/stats.ts";
import { ownScheduleHandlers, scheduleHandlers } from "../schedules/handlers.ts";
import { secretHandlers } from "../secrets/handlers.ts";
import { masterKeyHandlers } from "../secrets/reseal.ts";
import { sessionHandlers } from "../sessions/handlers.ts";
import { signInProviderHandlers } from "../sign-in/providers.ts";
import { toolHandlers } from "../tools/handlers.ts";
import { triggerKindHandlers } from "../triggers/operator-kinds.ts";
import { usageHandlers } from "../usage/calls.ts";
import { limitHandlers } from "../usage/limits.ts";
import { webhookHandlers } from "../webhooks/handlers.ts";
import { type Handlers, loadedOnUse, type OperationContext } from "./handler.ts";

const HANDLERS: { [Group in keyof Operations]: Handlers<Group> } = {
  organizations: organizationHandlers,
  members: memberHandlers,
  invitations: invitationHandlers,
  ownTokens: ownTokenHandlers,
  connectedClients: connectedClientHandlers,
  signInLinks: signInLinkHandlers,
  signInProviders: signInProviderHandlers,
  policies: policyHandlers,
  regions: regionHandlers,
  projects: projectHandlers,
  access: accessHandlers,
  roles: roleHandlers,
  memberships: membershipHandlers,
  tokens: tokenHandlers,
  limits: limitHandlers,
  usage: usageHandlers,
  audit: auditHandlers,
  commits: commitHandlers,
  files: fileHandlers,
  history: historyHandlers,
  merges: mergeHandlers,
  branches: branchHandlers,
  remote: remoteHandlers,
  imports: importHandlers,
  drafts: draftHandlers,
  documents: loadedOnUse(async () => (await import("../documents/handlers.ts")).documentHandlers),
  publications: loadedOnUse(async () => (await import("../publications/handlers.ts")).publicationHandlers),
  deployments: deploymentHandlers,
  settings: settingHandlers,
  workflows: workflowHandlers,
  graphs: graphHandlers,
  enablements: enablementHandlers,
  ownEnablements: ownEnablementHandlers,
  schedules: scheduleHandlers,
  ownSchedules: ownScheduleHandlers,
  secrets: secretHandlers,
  masterKey: masterKeyHandlers,
  connections: connectionHandlers,
  ownConnections: ownConnectionHandlers,
  organizationConnections: organizationConnectionHandlers,
  connectors: loadedOnUse(async () => (await import("../connectors/handlers.ts")).connectorHandlers),
  consents: loadedOnUse(async () => (await import("../connectors/handlers.ts")).consentHandlers),
  modelProviders: modelProviderHandlers,
  modelPrices: modelPriceHandlers,
  modelUsage: modelUsageHandlers,
  spendingCaps: spendingCapHandlers,
  codeHost: loadedOnUse(async () => (await import("../code-hosts/repositories.ts")).codeHostHandlers),
  pullRequests: loadedOnUse(async () => (await import("../code-hosts/pull-requests.ts")).pullRequestHandlers),
  runs: runHandlers,
  draftRuns: draftRunHandlers,
  runStats: runStatsHandlers,
  bulk: bulkHandlers,
  events: eventHandlers,
  sessions: sessionHandlers,
  retention: retentionHandlers,
  alerts: alertHandlers,
  alertChannels: alertChannelHandlers,
  inbox: inboxHandlers,
  pushSubscriptions: pushSubscriptionHandlers,
  agents: agentHandlers,
  sessionChanges: sessionChangeHandlers,
  sessionDrafts: sessionDraftHandlers,
  triggerKinds: triggerKindHandlers,
  webhooks: webhookHandlers,
  deliveries: deliveryHandlers,
  ownDeliveries: ownDeliveryHandlers,
  tools: toolHandlers,
  packs: packHandlers,
};

interface Implementation {
  input: z.ZodType<object>;
  handle(input: unknown, context: OperationContext): Promise<unknown>;
}

// Compiled here, since Workers may generate code only while they start.
const implementations = new Map<Contract, Implementation>(
  allOperations.map(({ group, action, contract }) => [
    contract,
    { input: z.compile(contract.input), handle: Reflect.get(HANDLERS[group], action) },
  ]),
);

/** A caller who waited for longer is checked again before it gets the answer. */
export const LONG_WAIT_MS = 1000;

/** A sender who has lost access while it was sending stores nothing. */
async function* checkedAtEnd(body: AsyncIterable<Uint8Array>, check: () => Promise<true>): AsyncGenerator<Uint8Array> {
  yield* body;
  await check();
}

export interface Call {
  env: Env;
  credential: Credential;
  /** Absent for an operation of the organization or the installation. */
  projectId?: string;
  left?: AbortSignal;
}

/** The fields are read only once access is granted, so a stranger costs no memory and learns nothing from them. */
export async function invoke<Operation extends Contract>(
  contract: Operation,
  { env, credential, projectId, left }: Call,
  readFields: () => object | Promise<object>,
): Promise<OutputOf<Operation>> {
  const need = contract.permission;
  const project = projectId === undefined ? undefined : await ProjectHandle.open(env, projectId);
  const beganAtMs = Date.now();
  let principal = admit(need, await credential(project), projectId);
  const fields = await readFields();
  const implementation = implementations.get(contract);
  invariant(implementation, `${contract.path} is not in the list of operations`);
  const parsed = implementation.input.safeParse(project ? Object.assign(fields, { projectId }) : fields);
  if (!parsed.success) refuse("invalid_request", describeIssues(parsed.error.issues, ""));
  const input = parsed.data;
  // A body can be sent as slowly as its sender likes.
  if (Date.now() - beganAtMs > LONG_WAIT_MS) principal = admit(need, await credential(project), projectId);
  if (project) await checkReach(need, principal, project, input);

  const checkAgain = async (): Promise<true> => {
    const now = admit(need, await credential(project), projectId);
    if (project) await checkReach(need, now, project, input);
    return true;
  };
  if ("body" in input && takesRawBody(contract))
    input.body = checkedAtEnd(input.body as AsyncIterable<Uint8Array>, checkAgain);
  const output = await implementation.handle(
    input,
    project ? Object.assign({ env, principal, left }, { project }) : { env, principal, left },
  );
  if (eventSchemaOf(contract))
    return whileAllowed(output as AsyncIterable<StreamedEvent>, checkAgain) as OutputOf<Operation>;
  if ("waitMs" in input && Date.now() - beganAtMs > LONG_WAIT_MS) await checkAgain();
  return output as OutputOf<Operation>;
}
