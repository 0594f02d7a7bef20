// An agent uses a member's own credential only once that member has agreed to its definition and its persona.
import { AGENTS_FOLDER } from "../../../../core/agents/definition.ts";
import { refuse, unwrap } from "../../../../core/errors.ts";
import { cut } from "../../../../core/json.ts";
import type { Line } from "../../../connections/line.ts";
import type { AgentContext, ToolCall } from "../tool.ts";

export async function lacksConsent({ project, principal, admission }: AgentContext, line: Line): Promise<boolean> {
  const { slug, hash } = admission.agent;
  return line.opened.owner === "member" && !(await project.connections().hasConsent(principal.caller.id, slug, hash));
}

export async function askConsent(call: ToolCall, line: Line): Promise<void> {
  const { slug, hash, connections = [], sandboxing } = call.admission.agent;
  const callerId = call.principal.caller.id;
  const text = [
    `May the agent ${slug} use your own credentials? It wants ${line.name} now.`,
    `Its connections are ${cut(connections.join(", "), 2000)}, and its sandboxing is "${sandboxing}".`,
    `You agree to ${AGENTS_FOLDER}/${slug}.json and its persona as they are (${hash}), in all your sessions.`,
    `If either changes, you are asked again. To take it back: foldwork connections withdraw ${slug}`,
  ].join("\n");
  const { response } = await call.ask({ kind: "approval", text }, [{ need: "member", callerId }]);
  if (!response.approved) refuse("forbidden", `${line.name} is the member's own, and they did not agree to its use.`);
  unwrap(await call.project.connections().giveConsent(callerId, slug, hash));
}
