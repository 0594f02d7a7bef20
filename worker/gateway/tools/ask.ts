// Asking a person in the middle of a tool's call.
import { z } from "zod";
import { auditOfCall } from "../../../core/audit.ts";
import { type Answer, refuse, unwrap } from "../../../core/errors.ts";
import { sha256Hex } from "../../../core/ids.ts";
import { describeIssues } from "../../../core/issues.ts";
import type { Requirement } from "../../../core/sessions/approvals.ts";
import type { Answered } from "../../../core/sessions/engine/raised.ts";
import { Ask } from "../../../core/sessions/items.ts";
import type { SessionRequest } from "../../../core/sessions/state.ts";
import { actorOf } from "../../access/principal.ts";
import { checkNeeds } from "../../access/requirements.ts";
import { errorBodyOf } from "../../http/route.ts";
import { textBlock } from "../../tools/answers.ts";
import { requireConsent } from "./connections/consent.ts";
import { principalNow } from "./context.ts";
import { defineTool } from "./define.ts";
import type { AskOptions, ToolCall } from "./tool.ts";

const RETRY_MS = 500;
const RETRIES_MAX_COUNT = 60;

const Unnamed = Ask.omit({ id: true });

/** The order of an object's keys makes no difference. */
export function digestOf(value: unknown): string {
  const sorted = (_key: string, part: unknown): unknown =>
    z.util.isPlainObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  return sha256Hex(JSON.stringify(value, sorted));
}

export async function askFor(
  call: ToolCall,
  callDigest: string,
  given: Omit<Ask, "id">,
  needs: Requirement[],
  { connector, until, answerOutside }: AskOptions,
): Promise<Answered> {
  const { project, admission, signal, tool } = call;
  const { data: ask, error } = Unnamed.safeParse(given);
  // What is approved is shown whole or not at all.
  if (error) refuse("too_large", `That cannot be shown to a person. ${describeIssues(error.issues, "request")}.`);
  const digest = digestOf([callDigest, ask, needs, connector]);
  const raise = { ask, call: { tool, needs, connector }, callDigest, digest, takerId: crypto.randomUUID() };
  const over = new Promise<undefined>((resolve) => until?.addEventListener("abort", () => resolve(undefined)));
  let { session } = call;
  for (let failures = 0; !signal.aborted && !until?.aborted; ) {
    let answer: Answer<string | undefined> | undefined;
    try {
      // A stub is of no more use once its object has been reset.
      session = project.session(admission.sessionId);
      answer = await Promise.race([session.ask(admission.attemptId, raise), over]);
      failures = 0;
    } catch (error) {
      if (errorBodyOf(error).code !== "unavailable" || ++failures > RETRIES_MAX_COUNT) throw error;
      await scheduler.wait(RETRY_MS);
      continue;
    }
    const { response, respondedBy }: Partial<SessionRequest> = JSON.parse((answer && unwrap(answer)) ?? "{}");
    if (!response || !respondedBy) continue;
    call.session = project.session(admission.sessionId);
    call.principal = await principalNow(call);
    return { response, respondedBy };
  }
  // On the stub that asked, so that it arrives after the question.
  if (until?.aborted) await session.withdraw(admission.attemptId, digest, await answerOutside?.());
  refuse("wrong_state", "The call was given up before an answer came.");
}

/** A build or a listing may have taken a while, and a harness's hanging up is noticed late. */
export async function requireAtWork({ project, admission }: ToolCall): Promise<void> {
  unwrap(await project.session(admission.sessionId).checkAtWork(admission.attemptId));
}

/** Gives who approved it. */
async function approve(call: ToolCall, text: string, needs: Requirement[]): Promise<string> {
  const { response, respondedBy } = await call.ask({ kind: "approval", text }, needs);
  if (response.approved !== true)
    refuse("forbidden", `That was denied, and nothing was done.${response.text ? ` They said: ${response.text}` : ""}`);
  await checkNeeds(needs, call.principal, call.project);
  await requireConsent(call, needs);
  return respondedBy.id;
}

/**
 * Stands before whatever leaves the sandbox, and returns only if it may be done. `text` says exactly what that is, and
 * an approval holds for that text alone. `mustAsk` is for what needs a person where `sandboxing` would not.
 */
export async function permit(call: ToolCall, text: string, needs: Requirement[], mustAsk = false): Promise<void> {
  const { sandboxing } = call.admission.agent;
  if (sandboxing === "contained")
    refuse("forbidden", 'This agent is "contained", so it can change nothing outside its sandbox and its branch.');
  await checkNeeds(needs, call.principal, call.project);
  await requireConsent(call, needs);
  const approvedBy = sandboxing === "publish" && !mustAsk ? undefined : await approve(call, text, needs);
  await requireAtWork(call);
  const { tool, principal, admission } = call;
  const details = { tool, turnId: admission.turnId, approvedBy };
  // First, so that nothing is done that the log lacks.
  await call.project
    .project()
    .audit([auditOfCall(actorOf(principal), "agent.acted", admission.sessionId, text, details)]);
}

export const askUser = defineTool({
  name: "ask_user",
  description: "Asks the user a question and waits for the answer. Use it for what only they can decide.",
  isReadOnly: true,
  input: z.object({ question: Ask.shape.text.min(1), options: Ask.shape.options }),
  async run({ question, options }, call) {
    const { response } = await call.ask({ kind: "question", text: question, options });
    return { content: [textBlock(response.text ?? JSON.stringify(response.value ?? response))] };
  },
});
