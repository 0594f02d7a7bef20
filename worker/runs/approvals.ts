// An approver needs no other permission, and so learns nothing of a run but its approvals.

import { isApprover } from "../../core/engine/approvers.ts";
import type { Run, Wait } from "../../core/engine/run.ts";
import { viewOf, viewOfWait } from "../../core/engine/views.ts";
import { Refusal } from "../../core/errors.ts";
import { isDraftRun, slotOfRun } from "../../core/ids.ts";
import { toPage } from "../../core/operations/contract.ts";
import { refuseUnknownProject } from "../../core/placement.ts";
import type { Principal } from "../access/principal.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import { findRun, refuseUnknownRun } from "./find.ts";
import { operate } from "./operations.ts";
import { flushAllHistory, listRuns } from "./search.ts";
import { viewOfRun } from "./view.ts";

const mayOperate = ({ access }: Principal): boolean => access.permissions.has("runs:write");

function approvalsFor(principal: Principal, { waits = [] }: Run): Wait[] {
  return waits.filter((wait) => wait.kind === "approval" && isApprover(wait, principal.caller, mayOperate(principal)));
}

export const approvalHandlers: Pick<Handlers<"runs">, "approve" | "approvals"> = {
  approve: async ({ projectId, runId, pauseId: waitId, approved }, { project, principal }) => {
    const { caller: by, access, isInProject } = principal;
    const refuseUnknown = (): never => (isInProject ? refuseUnknownRun(runId) : refuseUnknownProject(projectId));
    const found = await findRun(project, runId).catch((error) => {
      throw error instanceof Refusal && error.code === "not_found" ? refuseUnknown() : error;
    });
    const maySee = access.permissions.has("runs:read") || (isInProject && found.caller.id === by.id);
    if (!maySee && !approvalsFor(principal, found).some(({ id }) => id === waitId)) refuseUnknown();
    const run = await operate(project, runId, {
      type: "approve",
      waitId,
      approved,
      by,
      mayOperate: mayOperate(principal),
    });
    if (maySee) return viewOfRun(project, run);
    const bare = { ...run, caller: { ...run.caller, externalUserId: null, roles: [], grants: {} } };
    const hidden = { correlationKey: undefined, batch: undefined, waits: approvalsFor(principal, run) };
    return viewOf({ ...bare, ...hidden }, undefined, undefined, null);
  },

  approvals: async ({ projectId, limit, cursor }, { project, principal }) => {
    if (cursor && slotOfRun(cursor) === undefined) refuseCursor();
    await flushAllHistory(project);
    const { caller } = principal;
    const approver = mayOperate(principal) ? undefined : caller;
    const runs = await listRuns(project, { only: "with_approval", approver, beforeId: cursor }, limit + 1);
    const { items, nextCursor } = toPage(runs, limit, ({ id }) => id);
    const open = items.flatMap((run) =>
      approvalsFor(principal, run).map((wait) => ({
        ...viewOfWait(wait),
        runId: run.id,
        workflowName: run.workflowName,
        isDraft: isDraftRun(run.id) || undefined,
      })),
    );
    return open.length > 0 || principal.isInProject ? { items: open, nextCursor } : refuseUnknownProject(projectId);
  },
};
