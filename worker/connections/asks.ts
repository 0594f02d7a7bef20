import { aliasOf, hasName } from "../../core/access/access.ts";
import { type Verdict, verdictOf } from "../../core/access/tool-policy.ts";
import type { Arguments } from "../../core/connections/request.ts";
import { type Answer, refuse, unwrap } from "../../core/errors.ts";
import { exceedsBytes } from "../../core/json.ts";
import { ASK_ARGUMENTS_MAX_BYTES, ASK_DEFAULT_WAIT_MS, formatBytes } from "../../core/limits.ts";
import type { AskView } from "../../core/operations/connections.ts";
import { toPage } from "../../core/operations/contract.ts";
import { hasEnded } from "../../core/operations/runs.ts";
import type { Answerer, Ask, Settled } from "../../durable-objects/connections/asks.ts";
import type { Principal } from "../access/principal.ts";
import { principalOfCaller } from "../access/run-credential.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { findRun } from "../runs/find.ts";
import { type Line, refuseUnknownConnection } from "./line.ts";

/** So that the step hears of the denial before its own time is up, and is not tried again for a timeout. */
const DENY_EARLY_MS = 1000;

interface Asked {
  action: string;
  args: Arguments;
  waitMs?: number;
}

const verdictOfRoles = ({ access }: Principal, line: Line, action: string): Verdict =>
  verdictOf(access.toolPolicies.get(aliasOf(line.name)) ?? [], action);

export function askOf({ principal }: ProjectContext, line: Line, { action, ...asked }: Asked): Ask {
  const { caller, run } = principal;
  const args = JSON.stringify(asked.args);
  if (exceedsBytes(args, ASK_ARGUMENTS_MAX_BYTES))
    refuse(
      "too_large",
      `A person must allow ${action} on ${line.name}, so its arguments may be ${formatBytes(ASK_ARGUMENTS_MAX_BYTES)} at most.`,
    );
  const { waitMs = run ? Infinity : ASK_DEFAULT_WAIT_MS } = asked;
  const expiresAtMs = Math.min(Date.now() + waitMs, run ? run.deadlineAtMs - DENY_EARLY_MS : Infinity);
  return {
    connection: line.name,
    action,
    args,
    caller: { kind: caller.kind, id: caller.id, externalUserId: caller.externalUserId },
    runId: run?.id,
    sessionId: principal.sessionId,
    expiresAt: new Date(expiresAtMs).toISOString(),
    owner: line.opened.owner,
    approvers: line.opened.service.approvers,
    isByRole: verdictOfRoles(principal, line, action) === "ask",
  };
}

export function requireAllowed(answer: Answer<Settled>, what: string): void {
  const { outcome } = unwrap(answer);
  if (outcome === "denied") refuse("forbidden", `A person denied ${what}.`, { outcome });
  if (outcome === "unanswered") refuse("forbidden", `Nobody allowed ${what} in time, so it is denied.`, { outcome });
}

/** An answer may have taken hours. `isAllowed` says that it came from one whom the tool policy asks. */
export async function checkAfterWait(
  { env, project, principal: { caller, run, sessionId } }: ProjectContext,
  line: Line,
  action: string,
  isAllowed: boolean,
): Promise<void> {
  const checkVerdict = (verdict: Verdict): void => {
    if (verdict === "deny" || (verdict === "ask" && !isAllowed))
      refuse("forbidden", `The tool policy denies ${action} on ${line.name}.`);
  };
  const now = await principalOfCaller(env, project, caller);
  if (!now?.isInProject || !hasName(now.access.connections, line.name)) refuseUnknownConnection(line.name);
  checkVerdict(verdictOfRoles(now, line, action));
  const status = run && !sessionId && (await findRun(project, run.id)).status;
  if (status && (hasEnded(status) || status === "canceling")) refuse("wrong_state", `The run is ${status}.`);
  await line.reopen({ isAllowed });
  checkVerdict(verdictOf(line.opened.policies, action));
}

export async function waitUntilAllowed(context: ProjectContext, line: Line, asked: Asked): Promise<void> {
  const outcome = await context.project.connections().ask(askOf(context, line, asked));
  requireAllowed(outcome, `${asked.action} on ${line.name}`);
  await checkAfterWait(context, line, asked.action, true);
}

/** Returns once the tool policies, and a person where they ask for one, let the call go. */
export async function passPolicy(context: ProjectContext, line: Line, asked: Asked): Promise<void> {
  const { action } = asked;
  if (verdictOf(line.opened.policies, action) === "ask") await waitUntilAllowed(context, line, asked);
  if (verdictOf(line.opened.policies, action) === "deny")
    refuse("forbidden", `The tool policy denies ${action} on ${line.name}.`);
}

export function answererOf({ caller, isOwner, access }: Principal): Answerer {
  return { caller, isOwner, mayManage: access.permissions.has("secrets:write"), toolPolicies: access.toolPolicies };
}

export function viewOfAsk(ask: Ask & { id: string }): AskView {
  const { id, connection, action, args, caller, runId, sessionId, expiresAt } = ask;
  return { id, connection, action, args: JSON.parse(args), caller, runId, sessionId, expiresAt };
}

export const askHandlers: Pick<Handlers<"connections">, "asks" | "answer"> = {
  asks: async ({ limit, cursor = "" }, { project, principal }) => {
    const asks = await project.connections().asks(answererOf(principal), cursor, limit + 1);
    return toPage(asks.map(viewOfAsk), limit, ({ id }) => id);
  },

  answer: async ({ askId, allowed }, { project, principal }) => {
    unwrap(await project.connections().answer(askId, allowed, answererOf(principal)));
    return { id: askId, allowed };
  },
};
