// A connector's question to the person.
import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import { refuse } from "../../../../core/errors.ts";
import { describeIssues } from "../../../../core/issues.ts";
import { cut } from "../../../../core/json.ts";
import { Form } from "../../../../core/sessions/elicitation.ts";
import type { Line } from "../../../connections/line.ts";
import type { ToolCall } from "../tool.ts";

const MESSAGE_MAX_CHARACTERS = 8000;
const URL_MAX_CHARACTERS = 8000;

function pageOf(given: string): URL {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.href.length > URL_MAX_CHARACTERS)
    refuse("upstream_refused", "A connector can send a person only to a plain http or https address.");
  return url;
}

function formOf(given: unknown): Form {
  const { data, error } = Form.safeParse(given);
  return data ?? refuse("upstream_refused", `That form cannot be shown. ${describeIssues(error.issues, "schema")}.`);
}

/** Once `until` aborts, the question is taken back and counts as canceled. */
export async function elicit(
  call: ToolCall,
  line: Line,
  params: ElicitRequestParams,
  until: AbortSignal,
): Promise<ElicitResult> {
  const { name, opened } = line;
  const url = params.mode === "url" ? pageOf(params.url).href : undefined;
  const schema = formOf(params.mode === "url" ? { properties: {} } : params.requestedSchema);
  const text = cut(params.message, MESSAGE_MAX_CHARACTERS);
  // What is given for a member's own account is that member's to give.
  const callerId = opened.owner === "member" ? call.principal.caller.id : undefined;
  const connector = { name, host: new URL(opened.service.baseUrl).host, url };
  try {
    const needs = [{ need: "connection", connection: name, callerId }] as const;
    const { response } = await call.ask({ kind: "question", text, schema }, [...needs], { connector, until });
    const { action = "accept", value = {} } = response;
    return action === "accept" && !url ? { action, content: value as ElicitResult["content"] } : { action };
  } catch (error) {
    if (until.aborted) return { action: "cancel" };
    throw error;
  }
}
