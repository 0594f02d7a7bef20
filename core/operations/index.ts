import type { z } from "zod";
import { access, audit, memberships, roles, tokens } from "./access.ts";
import { agents } from "./agents.ts";
import { alertChannels, alerts } from "./alerts.ts";
import { codeHost, pullRequests } from "./code-hosts.ts";
import { connections, organizationConnections, ownConnections } from "./connections.ts";
import { connectors, consents } from "./connectors.ts";
import type { Contract } from "./contract.ts";
import { deliveries, ownDeliveries } from "./deliveries.ts";
import { deployments, settings, workflows } from "./deployments.ts";
import { documents } from "./documents.ts";
import { draftRuns } from "./draft-runs.ts";
import { drafts } from "./drafts.ts";
import { enablements, ownEnablements } from "./enablements.ts";
import { commits, files } from "./files.ts";
import { graphs } from "./graphs.ts";
import { history } from "./history.ts";
import { inbox } from "./inbox.ts";
import { connectedClients, invitations, members, ownTokens, signInLinks, signInProviders } from "./members.ts";
import { branches, merges } from "./merges.ts";
import { modelPrices, modelUsage, spendingCaps } from "./model-costs.ts";
import { modelProviders } from "./model-providers.ts";
import { bulk, events, retention } from "./operating.ts";
import { packs } from "./packs.ts";
import { policies } from "./policies.ts";
import { organizations, projects, regions } from "./projects.ts";
import { publications } from "./publications.ts";
import { pushSubscriptions } from "./push.ts";
import { imports, remote } from "./remotes.ts";
import { runStats } from "./run-stats.ts";
import { runs } from "./runs.ts";
import { ownSchedules, schedules } from "./schedules.ts";
import { masterKey, secrets } from "./secrets.ts";
import { sessionChanges } from "./session-changes.ts";
import { sessionDrafts } from "./session-drafts.ts";
import { sessions } from "./sessions.ts";
import { triggerKinds } from "./trigger-kinds.ts";
import { tools, webhooks } from "./triggers.ts";
import { limits, usage } from "./usage.ts";

export const operations = {
  organizations,
  members,
  invitations,
  ownTokens,
  connectedClients,
  signInLinks,
  signInProviders,
  policies,
  regions,
  projects,
  access,
  roles,
  memberships,
  tokens,
  limits,
  usage,
  audit,
  commits,
  files,
  history,
  merges,
  branches,
  remote,
  imports,
  drafts,
  documents,
  publications,
  deployments,
  settings,
  workflows,
  graphs,
  enablements,
  ownEnablements,
  schedules,
  ownSchedules,
  secrets,
  masterKey,
  connections,
  ownConnections,
  organizationConnections,
  connectors,
  consents,
  modelProviders,
  modelPrices,
  modelUsage,
  spendingCaps,
  codeHost,
  pullRequests,
  runs,
  runStats,
  draftRuns,
  bulk,
  events,
  retention,
  sessions,
  alerts,
  alertChannels,
  inbox,
  pushSubscriptions,
  agents,
  sessionChanges,
  sessionDrafts,
  triggerKinds,
  webhooks,
  deliveries,
  ownDeliveries,
  tools,
  packs,
};
export type Operations = typeof operations;

/** What a caller sends, what a handler gets once defaults are filled in, and what it answers. */
export type InputOf<Operation> = Operation extends Contract ? z.input<Operation["input"]> : never;
export type ParsedInputOf<Operation> = Operation extends Contract ? z.output<Operation["input"]> : never;
export type OutputOf<Operation> = Operation extends Contract ? z.output<Operation["output"]> : never;

export interface NamedContract {
  group: keyof Operations;
  action: string;
  contract: Contract;
}

export const allOperations: NamedContract[] = Object.entries(operations).flatMap(([group, actions]) =>
  Object.entries<Contract>(actions).map(([action, contract]) => ({
    group: group as keyof Operations,
    action,
    contract,
  })),
);
