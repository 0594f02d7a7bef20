// An entry as it is shown. What is long or may hold a secret is not in the index, and is read from its owner.
import { paths } from "../../core/console-paths.ts";
import type { Indexed } from "../../core/inbox.ts";
import type { InboxEntry } from "../../core/operations/inbox.ts";
import { checkReach } from "../access/authorize.ts";
import { viewOfAsk } from "../connections/asks.ts";
import { modelsOf } from "../models/providers.ts";
import type { ProjectContext } from "../operations/handler.ts";
import { passes } from "./entries.ts";

async function mayOpenAsk(
  { principal, project }: ProjectContext,
  { runId, sessionId }: { runId?: string; sessionId?: string },
): Promise<boolean> {
  if (!(sessionId ?? runId)) return false;
  const [need, named] = sessionId
    ? (["own_sessions:read", { sessionId }] as const)
    : (["own_runs:read", { runId }] as const);
  return passes(() => checkReach(need, principal, project, named));
}

/** Undefined for one that has ended, and that the index has yet to hear of. */
export async function viewOfEntry(context: ProjectContext, entry: Indexed): Promise<InboxEntry | undefined> {
  const { env, project, principal } = context;
  const { projectId } = project;
  const { permissions } = principal.access;
  const common = {
    id: entry.id,
    projectId,
    projectName: project.routing.name,
    title: entry.title,
    since: new Date(entry.sinceMs).toISOString(),
    url: env.PUBLIC_URL + paths.inboxEntry(projectId, entry.id),
  };
  if (entry.kind === "approval") {
    const { kind, runId, pauseId, workflowName, details, until, callerId } = entry;
    const mayOpen = permissions.has("runs:read") || (principal.isInProject && callerId === principal.caller.id);
    return { ...common, mayOpen, kind, runId, pauseId, workflowName, details, until };
  }
  if (entry.kind === "ask") {
    const ask = await project.connections().openAsk(entry.askId);
    return ask && { ...common, mayOpen: await mayOpenAsk(context, ask), kind: "ask", ask: viewOfAsk(ask) };
  }
  const { sessionId, sessionTitle, agent, isSubagent } = entry;
  const inSession = { ...common, mayOpen: true, sessionId, sessionTitle, agent, isSubagent };
  if (entry.kind === "request") {
    const json = await project.session(sessionId).pendingRequest(entry.requestId);
    return json ? { ...inSession, kind: "request", request: JSON.parse(json) } : undefined;
  }
  const bound = await modelsOf(context).boundOfPaused(sessionId);
  if (!bound) return undefined;
  const scope = bound.scope.sessionId ? "session" : bound.scope.projectId ? "project" : "organization";
  const mayRaise = scope === "session" ? permissions.has("sessions:write") : principal.isOwner;
  return { ...inSession, kind: "cap", turnId: entry.turnId, scope, capUsd: mayRaise ? bound.capUsd : undefined };
}
