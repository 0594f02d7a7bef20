// An agent uses a member's own credential only once that member has agreed to its definition and its persona.
import { aliasOf } from "../../../../core/access/access.ts";
import { AGENTS_FOLDER, type Agent } from "../../../../core/agents/definition.ts";
import { refuse, unwrap } from "../../../../core/errors.ts";
import { cut } from "../../../../core/json.ts";
import { OWN_CONNECTIONS_MAX_COUNT } from "../../../../core/limits.ts";
import type { Requirement } from "../../../../core/sessions/approvals.ts";
import type { Line } from "../../../connections/line.ts";
import type { AgentContext, ToolCall } from "../tool.ts";

type Definition = NonNullable<Agent["chain"]>[number];

/** A subagent does what its ancestors tell it, so it needs the member's consent to them too. */
async function notAgreedTo({ project, principal, admission: { agent } }: AgentContext): Promise<Definition[]> {
  const all = [...new Map((agent.chain ?? [agent]).map((one) => [one.slug, one])).values()];
  const agreed = await Promise.all(
    all.map(({ slug, hash }) => project.connections().hasConsent(principal.caller.id, slug, hash)),
  );
  return all.filter((_, index) => !agreed[index]);
}

const hasConsent = async (context: AgentContext): Promise<boolean> => (await notAgreedTo(context)).length === 0;

export async function lacksConsent(context: AgentContext, line: Line): Promise<boolean> {
  return line.opened.owner === "member" && !(await hasConsent(context));
}

export async function askConsent(call: ToolCall, connection: string): Promise<void> {
  for (const definition of await notAgreedTo(call)) await askConsentTo(definition, call, connection);
}

async function askConsentTo(definition: Definition, call: ToolCall, connection: string): Promise<void> {
  const { slug, hash, connections = [], sandboxing } = definition;
  const callerId = call.principal.caller.id;
  const text = [
    `May the agent ${slug} use your own credentials? This call can use ${connection}.`,
    `Its connections are: ${cut(connections.join(", "), 2000) || "none"}. Workflows that it runs for you can use others.`,
    `Its sandboxing is "${sandboxing}".`,
    `You agree to ${AGENTS_FOLDER}/${slug}.json and its persona as they are (${hash}), in all your sessions.`,
    `If either changes, you are asked again. To take it back: foldwork connections withdraw ${slug}`,
  ].join("\n");
  const { response } = await call.ask({ kind: "approval", text }, [{ need: "member", callerId }]);
  if (!response.approved) refuse("forbidden", `${connection} is the member's own, and they did not agree to its use.`);
  unwrap(await call.project.connections().giveConsent(callerId, slug, hash));
}

/** For a tool that acts as the member. Workflow code may reach any of their own connections. */
export async function requireConsent(call: ToolCall, needs: Requirement[]): Promise<void> {
  const { kind, id } = call.principal.caller;
  const runsCode = needs.some((one) => one.need === "workflow" || "declared" in one);
  const named = needs.flatMap(({ connection }) => connection ?? []);
  if (kind !== "member" || (!runsCode && named.length === 0) || (await hasConsent(call))) return;
  const own = await call.project.connections().list(id, "", OWN_CONNECTIONS_MAX_COUNT);
  const reached = own.find(({ name }) => runsCode || named.includes(name) || named.includes(aliasOf(name)));
  if (reached) await askConsent(call, reached.name);
}
