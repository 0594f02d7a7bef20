import { auditEntry } from "../../core/audit.ts";
import { type Answer, refuse, unwrap } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { describeIssues } from "../../core/issues.ts";
import { toPage } from "../../core/operations/contract.ts";
import { refuseUnknownSession } from "../../core/placement.ts";
import { type Receipt, SessionCommand } from "../../core/sessions/commands.ts";
import type { SessionInfo, Subagent } from "../../core/sessions/state.ts";
import { deleteSession } from "../../durable-objects/shared/delete-session.ts";
import { actorOf, type Principal, senderOf } from "../access/principal.ts";
import { checkApprover } from "../access/requirements.ts";
import { findAgent } from "../agents/resolve.ts";
import { type Handlers, type ProjectContext, refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { countStart } from "../usage/limits.ts";
import { sessionCallHandlers } from "./calls.ts";
import { follow } from "./events.ts";
import { checkAttachments, readFile, storeAttachment } from "./files.ts";
import { findInfo, identityOf, idFrom, openSession, ownerOf, pageRequestOf, sourceOf } from "./open.ts";

/** They make a session or a turn. Whoever is past a limit can still stop an agent, and answer it. */
const COUNTED_COMMANDS = ["send", "retry", "fork"];

const infoOf = async (project: ProjectHandle, id: string): Promise<SessionInfo> =>
  unwrap(await project.session(id).info());

/** A model decides the price, and who is shown the files. So the choice is theirs who could change the definition. */
export function checkModel({ access }: Principal, model: string | null | undefined): void {
  if (model && !access.permissions.has("program:write"))
    refuse("forbidden", "Choosing another model than the agent's own needs the permission program:write.");
}

/** Each step can be repeated, and the receipt comes last. */
async function fork(
  { project, principal }: ProjectContext,
  sourceId: string,
  id: string,
  turnId: string | undefined,
): Promise<void> {
  const source = await infoOf(project, sourceId);
  const inheritance = unwrap(await project.session(sourceId).inheritance(turnId));
  const baseSha = inheritance.position.sha;
  const info = { ...source, ...identityOf(id, principal), baseSha, isArchived: false, forkedFrom: sourceId };
  unwrap(await project.session(id).create({ ...info, source: sourceOf(principal) }, inheritance));
  // A deletion that began before the fork was listed takes the files that the two share.
  if (((await project.session(sourceId).info()) as Answer<unknown>).refusal) {
    await deleteSession(project, id);
    refuseUnknownSession(sourceId);
  }
}

/** An archived session is purged in time, and a subagent cannot do without those above it. */
async function checkParentIsOpen(project: ProjectHandle, sessionId: string): Promise<void> {
  const { parentId } = await infoOf(project, sessionId);
  if (parentId && (await infoOf(project, parentId)).isArchived)
    refuse("wrong_state", `Its parent, ${parentId}, is archived. Take that back first, or fork this one.`);
}

async function subagentsBelow(project: ProjectHandle, parentId: string): Promise<(Subagent & { parentId: string })[]> {
  const reply = (await project.session(parentId).subagents()) as Answer<Subagent[]>;
  // One that has only just been started may not be there yet.
  const own = reply.refusal?.code === "not_found" ? [] : unwrap(reply);
  const trees = own.map(async (one) => [{ ...one, parentId }, ...(await subagentsBelow(project, one.id))]);
  return (await Promise.all(trees)).flat();
}

export const sessionHandlers: Handlers<"sessions"> = {
  ...sessionCallHandlers,

  create: async ({ idempotencyKey, ...wanted }, context) => {
    const { project, principal } = context;
    checkModel(principal, wanted.model);
    const id = idempotencyKey ? idFrom(project.projectId, ownerOf(senderOf(principal)), idempotencyKey) : newId("ses");
    return openSession(context, id, wanted, idempotencyKey ? await findInfo(project, id) : undefined);
  },

  list: async ({ status, createdBy, parentId, cursor, limit }, { project, principal: { access, caller } }) => {
    const seesAll = access.permissions.has("sessions:read");
    if (!seesAll && (createdBy ?? caller.id) !== caller.id) return { items: [], nextCursor: null };
    if (cursor !== undefined && !/^ses_[0-9a-f]{24}$/.test(cursor)) refuseCursor();
    const filter = { createdBy: seesAll ? createdBy : caller.id, isArchived: status === "archived", parentId, cursor };
    return toPage(await project.project().sessions({ ...filter, limit: limit + 1 }), limit, ({ id }) => id);
  },

  get: async ({ sessionId, waitMs }, { project }) =>
    JSON.parse(unwrap(await project.session(sessionId).snapshot(waitMs))),

  command: async ({ projectId: _, sessionId, commandId, ...fields }, context) => {
    const { project, principal } = context;
    const { data: command, error } = SessionCommand.safeParse(fields);
    if (error) refuse("invalid_request", describeIssues(error.issues, ""));
    if (command.type === "switch") checkModel(principal, command.model);
    const session = project.session(sessionId);
    const sender = senderOf(principal);
    const forkId = command.type === "fork" ? idFrom(sessionId, sender.id, commandId) : undefined;
    const isNew = async (): Promise<boolean> => !unwrap(await session.receipt(commandId, command, sender));
    if (COUNTED_COMMANDS.includes(command.type) && !principal.isOwner && (await isNew()))
      await countStart(project, principal.caller);
    if (command.type === "send" && command.attachments)
      await checkAttachments(project, (await infoOf(project, sessionId)).workspace, command.attachments);
    if (command.type === "switch" && command.agent && (await isNew()))
      await findAgent(project, command.agent, principal.access.permissions.has("program:read"));
    if (command.type === "respond" && (await isNew())) {
      const needs = unwrap(await session.needsOfApproval(command.requestId));
      if (needs) await checkApprover(needs, command.response.approved, principal, project);
    }
    if (command.type === "archive" && command.isArchived === false && (await isNew()))
      await checkParentIsOpen(project, sessionId);
    if (command.type === "fork" && forkId && (await isNew())) await fork(context, sessionId, forkId, command.turnId);
    return unwrap((await session.command(commandId, command, sender, forkId)) as Answer<Receipt>);
  },

  delete: async ({ sessionId }, { project, principal }) => {
    const { agent, createdBy } = await infoOf(project, sessionId);
    // First, so that nothing is deleted that the log lacks.
    const details = { agent, createdBy: createdBy.id };
    await project.project().audit([auditEntry(actorOf(principal), "session.deleted", sessionId, details)]);
    await deleteSession(project, sessionId);
    return { id: sessionId };
  },

  subagents: async ({ sessionId }, { project }) => {
    await infoOf(project, sessionId);
    return { items: await subagentsBelow(project, sessionId) };
  },

  events: ({ sessionId, after, lastEventId, durationMs }, { project, left }) =>
    follow(project.session(sessionId), lastEventId ?? after, durationMs, left),

  items: async ({ sessionId, ...page }, { project }) =>
    unwrap(await project.session(sessionId).items(pageRequestOf(page))),

  turns: async ({ sessionId, ...page }, { project }) =>
    unwrap(await project.session(sessionId).turns(pageRequestOf(page))),

  attach: async ({ sessionId, name, contentType, body }, { project }) => {
    const info = await infoOf(project, sessionId);
    return { file: await storeAttachment(project, info, body), name, contentType };
  },

  file: async ({ sessionId, name }, { project }) =>
    readFile(project, (await infoOf(project, sessionId)).workspace, name),
};
