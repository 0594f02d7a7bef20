// One call of a connection by an agent: consent, then tool policy and sandboxing, and only then the credential.
import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Arguments } from "../../../../core/connections/request.ts";
import { refuse, unwrap } from "../../../../core/errors.ts";
import { newId } from "../../../../core/ids.ts";
import type { Answered } from "../../../../core/sessions/engine/raised.ts";
import { askOf, checkAfterWait, requireAllowed } from "../../../connections/asks.ts";
import { loadMcp, prepare } from "../../../connections/gateway.ts";
import type { Line } from "../../../connections/line.ts";
import type { Elicit } from "../../../connections/mcp.ts";
import { textBlock } from "../../../tools/answers.ts";
import { permit, requireAtWork } from "../ask.ts";
import type { ToolCall } from "../tool.ts";
import { actionsOf } from "./actions.ts";
import { askConsent, lacksConsent } from "./consent.ts";
import { elicit } from "./elicit.ts";
import { mayOnlyRead, openLine, verdictOn } from "./reach.ts";

/** Less than the wait after which an attempt is suspended, so that the agent hears the outcome. */
const ANSWER_MAX_MS = 9 * 60_000;
const QUESTIONS_MAX_COUNT = 10;

/** For listing a connection's actions, which an MCP server does only for a credential. */
export async function openWithConsent(call: ToolCall, alias: string): Promise<Line> {
  const line = await openLine(call, alias);
  if (!(await lacksConsent(call, line))) return line;
  await askConsent(call, line.name);
  return openLine(call, line.name);
}

/** It is also among the project's asks, since an approver may have no part in the session. Its outcome there counts. */
async function askApprovers(call: ToolCall, line: Line, action: string, args: Arguments, text: string): Promise<void> {
  const { project, signal } = call;
  const ask = askOf(call, line, { action, args, waitMs: ANSWER_MAX_MS });
  const { connection, owner, approvers, isByRole, caller } = ask;
  const policy = { connection, action, owner, approvers, isByRole, caller: { id: caller.id } };
  const key = newId("key");
  // One stub, so that the two calls arrive in order.
  const connections = project.connections();
  const ended = new AbortController();
  const outcome = connections.ask({ ...ask, key }).finally(() => ended.abort());
  const answerOutside = async (): Promise<Answered | undefined> => {
    // A failure is thrown below, and must not leave the request pending.
    const { outcome: how, by } = (await outcome.then(unwrap).catch(() => undefined)) ?? {};
    return by && { response: { approved: how === "allowed" }, respondedBy: by };
  };
  const options = { until: ended.signal, answerOutside };
  const shown = call.ask({ kind: "approval", text }, [{ need: "project", policy }], options).then(
    ({ response, respondedBy }) => connections.settleAsk(key, response.approved ? "allowed" : "denied", respondedBy),
    async (error) => {
      if (ended.signal.aborted) return;
      await connections.settleAsk(key, "unanswered");
      throw error;
    },
  );
  const [settled] = await Promise.all([outcome, shown]);
  if (signal.aborted) refuse("wrong_state", "The call was given up before an answer came.");
  requireAllowed(settled, `${action} on ${line.name}`);
  await requireAtWork(call);
}

function eliciting(call: ToolCall, line: Line, check: () => Promise<void>): Elicit {
  let count = 0;
  return async (params, given) => {
    if (++count > QUESTIONS_MAX_COUNT) refuse("upstream_refused", `${line.name} asked too many questions in one call.`);
    const result = await elicit(call, line, params, AbortSignal.any([given, AbortSignal.timeout(ANSWER_MAX_MS)]));
    if (result.action === "accept") await check();
    return result;
  };
}

export async function callConnection(
  call: ToolCall,
  alias: string,
  action: string,
  args: Arguments,
): Promise<CallToolResult> {
  const refuseIfDenied = (line: Line): void => {
    if (verdictOn(call, line, action) === "deny")
      refuse("forbidden", `The tool policy denies ${action} on ${line.name}.`);
  };
  let line = await openLine(call, alias, action);
  refuseIfDenied(line);
  const { name } = line;
  const isMcp = line.opened.service.kind === "mcp";
  if (!isMcp) prepare(line, action, args);
  if (await lacksConsent(call, line)) {
    await askConsent(call, line.name);
    line = await openLine(call, name, action);
    refuseIfDenied(line);
  }
  // Under a policy that asks, this line has no credential yet to list an MCP server's tools with.
  const actions = await actionsOf(call, isMcp && !line.opened.proof ? await openWithConsent(call, name) : line);
  const isReading = actions?.find((one) => one.name === action)?.isReading === true;
  if (!isReading && mayOnlyRead(call))
    refuse("forbidden", `This agent may only read, and ${action} can change things.`);

  const mustAsk = verdictOn(call, line, action) === "ask";
  const { host } = new URL(line.opened.service.baseUrl);
  const text = `Call ${JSON.stringify(action)} on the connection ${name} (${host}), with:\n${JSON.stringify(args, null, 2)}`;
  const check = async (): Promise<void> => {
    await checkAfterWait(call, line, action, mustAsk);
    if (await lacksConsent(call, line)) refuse("forbidden", `The member withdrew their consent to the use of ${name}.`);
  };
  if (mustAsk) await askApprovers(call, line, action, args, text);
  else if (!isReading) await permit(call, text, [{ need: "connection", connection: name }]);
  if (mustAsk || !isReading) await check();

  if (!isMcp) {
    const value = await prepare(line, action, args)();
    return { content: [textBlock(typeof value === "string" ? value : JSON.stringify(value))] };
  }
  const { resultOf } = await loadMcp();
  const listener = { elicit: eliciting(call, line, check), signal: call.signal };
  const { content, structuredContent, isError } = await resultOf(line, action, args, listener);
  return { content, structuredContent, isError };
}
