// `host.sessions`, which callers of the API have too. A key is its owner's alone: it is part of the session's id.

import { hasName } from "../../core/access/access.ts";
import { DEFAULT_AGENT } from "../../core/agents/definition.ts";
import { type Answer, refuse, unwrap } from "../../core/errors.ts";
import { sha256Hex, slotOfRun } from "../../core/ids.ts";
import { cut } from "../../core/json.ts";
import type { sessionCalls } from "../../core/operations/session-calls.ts";
import { refuseUnknownSession } from "../../core/placement.ts";
import type { TurnSignal } from "../../core/protocol/turns.ts";
import type { Receipt, SessionCommand } from "../../core/sessions/commands.ts";
import { checkResultSchema } from "../../core/sessions/result-schema.ts";
import type { SessionInfo } from "../../core/sessions/state.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Delivery } from "../../durable-objects/session/deliveries.ts";
import { checkTurn } from "../access/authorize.ts";
import { type Principal, senderOf } from "../access/principal.ts";
import { checkStillEnabled } from "../access/run-credential.ts";
import { refuseUnknownAgent } from "../agents/resolve.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { shardOfRun } from "../runs/find.ts";
import { countStart } from "../usage/limits.ts";
import { checkOutAgain } from "./checkout.ts";
import { findInfo, idFrom, openSession, ownerOf, pageRequestOf } from "./open.ts";

interface Address {
  key?: string;
  sessionId?: string;
}

function idOf({ project, principal }: ProjectContext, { key, sessionId }: Address): string {
  if ((key === undefined) === (sessionId === undefined))
    refuse("invalid_request", "Give one of key and sessionId, and not both.");
  return sessionId ?? idFrom(project.projectId, ownerOf(senderOf(principal)), "key", String(key));
}

function checkReaches(principal: Principal, info: SessionInfo, use: "read" | "write"): void {
  const { access, caller, run } = principal;
  const isOwn = run ? ownerOf(info.createdBy) === ownerOf(senderOf(principal)) : info.createdBy.id === caller.id;
  if (!isOwn && !access.permissions.has("sessions:read")) refuseUnknownSession(info.id);
  if (!isOwn && !access.permissions.has(`sessions:${use}`))
    refuse("forbidden", "This session is another's, so that needs the permission sessions:write.");
  checkTurn(principal, info.agent, info.workspace);
}

async function reach(context: ProjectContext, address: Address, use: "read" | "write"): Promise<string> {
  const id = idOf(context, address);
  const info = await findInfo(context.project, id);
  if (!info && address.key) refuse("not_found", `You have no session with the key "${cut(address.key, 100)}".`);
  checkReaches(context.principal, info ?? refuseUnknownSession(id), use);
  return id;
}

async function stop(
  context: ProjectContext,
  address: Address,
  command: SessionCommand,
): Promise<{ sessionId: string; turnId?: string }> {
  const sessionId = await reach(context, address, "write");
  const reply = await context.project
    .session(sessionId)
    .command(crypto.randomUUID(), command, senderOf(context.principal));
  return { sessionId, turnId: unwrap(reply as Answer<Receipt>).turnId };
}

function agentFor({ access: { agents } }: Principal, slug: string | undefined): string {
  const [only = DEFAULT_AGENT] = agents !== "*" && agents.size === 1 ? agents : [];
  return hasName(agents, slug ?? only) ? (slug ?? only) : refuseUnknownAgent(slug ?? only);
}

const deliver: Handlers<"sessions">["deliver"] = async (input, context) => {
  const { key, sessionId, content: text, requestId, checkout, resultSchema, dispatch, signal } = input;
  const { project, principal } = context;
  const sender = senderOf(principal);
  const { run } = sender;
  if (principal.sessionId) refuse("forbidden", "An agent sets another to work only as its subagent.");
  if (signal && !run) refuse("invalid_request", "Only a run can be sent a signal.");
  if (input.signalOnRequest && !signal) refuse("invalid_request", "signalOnRequest needs a signal.");
  if (requestId !== undefined && (checkout || resultSchema || dispatch))
    refuse("invalid_request", "An answer begins no turn, so it takes no checkout, resultSchema or dispatch.");
  if (resultSchema) checkResultSchema(resultSchema);
  await checkStillEnabled(project, sender);

  const deliveryId = sha256Hex(JSON.stringify([ownerOf(sender), input.idempotencyKey ?? crypto.randomUUID()]));
  const isUnnamed = key === undefined && sessionId === undefined;
  const id = isUnnamed ? idFrom(project.projectId, "delivery", deliveryId) : idOf(context, input);
  const session = project.session(id);
  const found = await findInfo(project, id);
  if (!found && (sessionId !== undefined || requestId !== undefined)) refuseUnknownSession(id);
  const info = found ?? (await openSession(context, id, { ...input, agent: agentFor(principal, input.agentSlug) }));
  checkReaches(principal, info, "write");

  const isNew = !unwrap(await session.hasDelivery(deliveryId));
  if (isNew && requestId === undefined) await countStart(project, principal.caller);
  const isFetched = !found && info.workspace.checkout?.ref === (checkout?.ref ?? "HEAD");
  const checkedOut = isNew && checkout ? await checkOutAgain(context, info, checkout, isFetched) : undefined;
  const delivery: Delivery = {
    id: deliveryId,
    sender,
    command:
      requestId === undefined
        ? { type: "send", text, dispatch, resultSchema, checkout: checkedOut }
        : { type: "respond", requestId, response: { text } },
    reopens: key !== undefined,
    watcher:
      run && signal
        ? { runId: run.id, workflowName: run.workflowName, signal, onRequest: input.signalOnRequest }
        : undefined,
  };
  return { sessionId: id, turnId: unwrap(await session.deliver(delivery)) };
};

export const sessionCallHandlers: Pick<Handlers<"sessions">, keyof typeof sessionCalls> = {
  deliver,

  inspect: async (input, context) =>
    unwrap(await context.project.session(await reach(context, input, "read")).inspect(input.turnId, input.waitMs)),

  history: async (input, context) =>
    unwrap(await context.project.session(await reach(context, input, "read")).items(pageRequestOf(input))),

  results: async (input, context) =>
    unwrap(await context.project.session(await reach(context, input, "read")).outcomes(pageRequestOf(input))),

  usage: async (input, context) => unwrap(await context.project.session(await reach(context, input, "read")).usage()),

  interrupt: (input, context) => stop(context, input, { type: "interrupt", turnId: input.turnId }),

  close: (input, context) => stop(context, input, { type: "archive" }),
};

/** A run that has ended discards it. */
export async function signalRun(env: Env, projectId: string, { key, ...signal }: TurnSignal): Promise<void> {
  const project = await ProjectHandle.open(env, projectId);
  await project.learnSlot(slotOfRun(signal.runId) ?? 0);
  const receipt = { key: JSON.stringify(["turn", key]), digest: "" };
  unwrap(await shardOfRun(project, signal.runId).signal({ ...signal, receipt }));
}
