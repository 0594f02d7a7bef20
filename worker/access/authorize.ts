// The check that stands before every handler. It goes in two parts: what can be refused before the request's fields
// are read, and what depends on them. A handler that lists things narrows its list by the same principal.

import { hasAnyName, hasName, mayUseDocument } from "../../core/access/access.ts";
import { describeNeed, type Need } from "../../core/access/need.ts";
import { PERMISSIONS } from "../../core/access/permissions.ts";
import type { WorkspaceKind } from "../../core/agents/workspace.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { slotOfRun } from "../../core/ids.ts";
import { cut } from "../../core/json.ts";
import { refuseUnknownProject, refuseUnknownSession } from "../../core/placement.ts";
import { refuseUnknownAgent } from "../agents/resolve.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun, refuseUnknownRun } from "../runs/find.ts";
import { startOf } from "../sessions/starter.ts";
import type { Principal } from "./principal.ts";

/** Workflow code holds only what it declares, and nothing by being its caller. */
export function holds(need: Need, { access, caller, isOperator, isOwner, run }: Principal): boolean {
  switch (need) {
    case "operator":
      return isOperator;
    case "owner":
      return isOwner;
    case "member":
      return caller.kind === "member" && !run;
    case "anyone":
    case "project":
    case "approver":
      return !run;
    case "*":
      return access.permissions.size === PERMISSIONS.length;
    case "workflow":
      return hasAnyName(access.workflows);
    case "own_runs:read":
    case "own_runs:write":
      return access.permissions.has(need === "own_runs:read" ? "runs:read" : "runs:write") || !run;
    case "agent":
      return hasAnyName(access.agents);
    case "own_sessions:read":
      return access.permissions.has("sessions:read") || !run;
    case "own_sessions:write":
      return access.permissions.has("sessions:write") || !run;
    case "documents:read":
      return access.store.length > 0 || access.program.length > 0;
    case "documents:write":
      return access.store.some(({ canWrite }) => canWrite);
    case "connection":
      return hasAnyName(access.connections);
    default:
      return access.permissions.has(need);
  }
}

const IN_PERSON = new Set<Need>(["project", "approver", "member"]);

function refuseNeed(need: Need, { run }: Principal): never {
  if (!run) refuse("forbidden", `That needs ${describeNeed(need)}.`);
  if (IN_PERSON.has(need)) refuse("forbidden", "Only a member or a token can do that, and not a workflow's code.");
  if (need === "workflow")
    refuse(
      "forbidden",
      "Code starts a run only if it holds runs:write, and no trigger started its own. Use callWorkflow for a child.",
    );
  const isNamed = need === "connection" || need === "agent";
  const option = need.startsWith("documents") ? "documents" : isNamed ? `${need}s` : "permissions";
  refuse(
    "forbidden",
    `That needs ${describeNeed(need)}. A run holds only what its workflow lists under \`${option}\` and its caller also has.`,
  );
}

/** A project that the caller has no part in looks the same as one that does not exist. */
export function admit(need: Need, principal: Principal | undefined, projectId: string | undefined): Principal {
  if (!principal || (projectId !== undefined && !principal.isInProject && need !== "approver"))
    refuseUnknownProject(projectId ?? "");
  return holds(need, principal) ? principal : refuseNeed(need, principal);
}

export function refuseUnknownDocument(path: string): never {
  refuse("not_found", `There is no document ${JSON.stringify(cut(path, 200))} that you have access to.`);
}

interface Named {
  workflowName?: string;
  runId?: string;
  path?: string;
  sessionId?: string;
  agent?: string;
  /** Of a session's command. */
  type?: string;
}

function refuseProgram(): never {
  refuse("forbidden", "This session holds the project's files, so that needs the permission program:read.");
}

function checkConnection({ access }: Principal, connection: string | undefined): void {
  if (connection !== undefined && !hasName(access.connections, connection))
    refuse("forbidden", `This session holds a repository's files, so that needs the connection ${connection}.`);
}

/** An agent works only for one who may talk to it now, and may read what its workspace holds. */
export function checkTurn(
  principal: Principal | undefined,
  agent: string,
  { reach, checkout }: WorkspaceKind,
): Principal {
  if (!principal?.isInProject) refuse("forbidden", "Whoever sent this message no longer has access to the project.");
  if (!hasName(principal.access.agents, agent)) refuse("forbidden", `That needs a role that lists the agent ${agent}.`);
  if (reach !== "empty" && !principal.access.permissions.has("program:read")) refuseProgram();
  checkConnection(principal, checkout?.connection);
  return principal;
}

/** Stopping an agent takes less than setting it to work. */
const STOPPING_COMMANDS = ["interrupt", "archive"];

async function checkSession(
  need: "own_sessions:read" | "own_sessions:write",
  principal: Principal,
  project: ProjectHandle,
  { sessionId, agent, type }: Named & { sessionId: string },
): Promise<void> {
  const { access, caller, run } = principal;
  const seesAll = access.permissions.has("sessions:read");
  const reachesAll = need === "own_sessions:read" ? seesAll : access.permissions.has("sessions:write");
  if (!reachesAll && (await startOf(project, sessionId)).starterId !== caller.id)
    return seesAll ? refuseNeed(need, principal) : refuseUnknownSession(sessionId);
  // Its items and its files quote what the agent has read.
  if (need === "own_sessions:read" && !access.permissions.has("program:read"))
    if ((await startOf(project, sessionId)).hasProgram) refuseProgram();
  if (need === "own_sessions:read" && access.connections !== "*")
    checkConnection(principal, (await startOf(project, sessionId)).connection);
  if (type === undefined || STOPPING_COMMANDS.includes(type) || principal.isOwner) return;
  if (run) refuse("forbidden", "Workflow code sets an agent to work with host.sessions.deliver.");
  const info = unwrap(await project.session(sessionId).info());
  checkTurn(principal, (type === "switch" && agent) || info.agent, info.workspace);
  // Its fork would be a branch of the project's too.
  if (type === "fork" && info.workspace.reach === "shared" && !access.permissions.has("program:write"))
    refuseNeed("program:write", principal);
}

/** For the thing that the request names. */
export async function checkReach(
  need: Need,
  principal: Principal,
  project: ProjectHandle,
  named: Named,
): Promise<void> {
  const { workflowName, runId, path, sessionId, agent } = named;
  const { access, caller } = principal;
  if (runId !== undefined) await project.learnSlot(slotOfRun(runId) ?? 0);
  if (need === "workflow" && workflowName !== undefined && !hasName(access.workflows, workflowName))
    refuse("not_found", `There is no workflow "${workflowName}" that you have access to.`);
  if (need === "agent" && agent !== undefined && !hasName(access.agents, agent)) refuseUnknownAgent(agent);
  if ((need === "own_sessions:read" || need === "own_sessions:write") && sessionId !== undefined)
    await checkSession(need, principal, project, { ...named, sessionId });
  if (need === "documents:read" && path !== undefined && !mayUseDocument(access, path, "read"))
    refuseUnknownDocument(path);
  if (need === "documents:write" && path?.startsWith("store/") && !mayUseDocument(access, path, "write"))
    refuseNeed(need, principal);
  if ((need === "own_runs:read" || need === "own_runs:write") && runId !== undefined) {
    const seesAll = access.permissions.has("runs:read");
    if (need === "own_runs:read" ? seesAll : access.permissions.has("runs:write")) return;
    const run = await findRun(project, runId);
    if (run.caller.id !== caller.id) return seesAll ? refuseNeed(need, principal) : refuseUnknownRun(runId);
    // Its parent could catch the failure and go on without it.
    if (need === "own_runs:write" && run.parent)
      refuse("forbidden", `${runId} is a child, so that needs runs:write. You can cancel ${run.parent.rootId}.`);
  }
}
