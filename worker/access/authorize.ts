// The check that stands before every handler. It goes in two parts: what can be refused before the request's fields
// are read, and what depends on them. A handler that lists things narrows its list by the same principal.

import { hasAnyName, hasName, mayUseDocument } from "../../core/access/access.ts";
import { describeNeed, type Need } from "../../core/access/need.ts";
import { PERMISSIONS } from "../../core/access/permissions.ts";
import { refuse } from "../../core/errors.ts";
import { slotOfRun } from "../../core/ids.ts";
import { cut } from "../../core/json.ts";
import { refuseUnknownProject } from "../../core/placement.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun, refuseUnknownRun } from "../runs/find.ts";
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
  const option = need.startsWith("documents") ? "documents" : need === "connection" ? "connections" : "permissions";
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
}

/** For the thing that the request names. */
export async function checkReach(
  need: Need,
  principal: Principal,
  project: ProjectHandle,
  { workflowName, runId, path }: Named,
): Promise<void> {
  const { access, caller } = principal;
  if (runId !== undefined) await project.learnSlot(slotOfRun(runId) ?? 0);
  if (need === "workflow" && workflowName !== undefined && !hasName(access.workflows, workflowName))
    refuse("not_found", `There is no workflow "${workflowName}" that you have access to.`);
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
