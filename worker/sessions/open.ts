// How a session is named and begun, whoever asks for it.

import { branchOfSession, reachOf, type WorkspaceKind } from "../../core/agents/workspace.ts";
import { standsForProject } from "../../core/caller.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { Operations, ParsedInputOf } from "../../core/operations/index.ts";
import type { Sender, SessionInfo, SessionSource } from "../../core/sessions/state.ts";
import type { PageRequest } from "../../durable-objects/session/pages.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { type Principal, senderOf } from "../access/principal.ts";
import { findAgent } from "../agents/resolve.ts";
import { pusherOf } from "../files/callers.ts";
import { type ProjectContext, refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { countStart } from "../usage/limits.ts";
import { checkOut } from "./checkout.ts";

type Wanted = Omit<ParsedInputOf<Operations["sessions"]["create"]>, "idempotencyKey">;

/** The project's triggers are one owner. Workflows do not share with their caller, whose own chats are not theirs. */
export const ownerOf = (sender: Sender): string =>
  `${sender.run ? "workflows of " : ""}${standsForProject(sender) ? "the project" : sender.id}`;

export function sourceOf({ run }: Principal, kind?: SessionSource["kind"]): SessionSource {
  return run ? { kind: kind ?? "workflow", runId: run.id, workflowName: run.workflowName } : { kind: kind ?? "api" };
}

/** The same for a request that is sent again. */
export const idFrom = (...parts: string[]): string => `ses_${sha256Hex(JSON.stringify(parts)).slice(0, 24)}`;

export function identityOf(
  id: string,
  principal: Principal,
): Pick<SessionInfo, "id" | "branch" | "parentId" | "rootId" | "createdBy" | "createdAt"> {
  return {
    id,
    branch: branchOfSession(id),
    parentId: null,
    rootId: id,
    createdBy: senderOf(principal),
    createdAt: new Date().toISOString(),
  };
}

export function pageRequestOf({ cursor, limit }: { cursor?: string; limit: number }): PageRequest {
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) refuseCursor();
  return { below: cursor === undefined ? undefined : Number(cursor), limit };
}

export async function findInfo(project: ProjectHandle, id: string): Promise<SessionInfo | undefined> {
  return ((await project.session(id).info()) as { value?: SessionInfo }).value;
}

async function newInfo(context: ProjectContext, id: string, wanted: Wanted): Promise<SessionInfo> {
  const { project, principal } = context;
  const { agent, model = null, effort = null, ref, checkout, title = "", source } = wanted;
  if (ref && checkout) refuse("invalid_request", "A session starts from a ref of the project or a checkout, not both.");
  await countStart(project, principal.caller);
  const workspace: WorkspaceKind = { reach: checkout ? "empty" : reachOf(principal.access), originId: id };
  const own = { ...workspace, sessionId: id };
  await findAgent(project, agent, workspace.reach !== "empty");
  if (checkout) workspace.checkout = await checkOut(context, own, checkout);
  const baseSha =
    workspace.checkout?.snapshotSha ?? (await callBranch(project, own, "start", ref, pusherOf(principal)));
  const settings = { title, agent, model, effort, baseSha, workspace, isArchived: false, forkedFrom: null };
  return {
    ...identityOf(id, principal),
    ...settings,
    ancestors: [],
    isReadOnly: false,
    source: sourceOf(principal, source),
  };
}

/** Where two race for one id, both get the winner's. */
export async function openSession(
  context: ProjectContext,
  id: string,
  wanted: Wanted,
  known?: SessionInfo,
): Promise<SessionInfo> {
  const info = known ?? (await newInfo(context, id, wanted));
  // Also for a repeat, whose first try may have ended before the session was in the list.
  return unwrap(
    await context.project.session(id).create(info, { position: { sha: info.baseSha, conversation: null }, items: [] }),
  );
}
