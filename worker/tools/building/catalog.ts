// The operations as a model may call them. Whatever a model sends or gets is kept in its transcript, so those that
// carry a credential either way are withheld. So are those that let people in, which a text that it reads could ask for.
import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import { z } from "zod";
import { refuse } from "../../../core/errors.ts";
import { valueAtPath } from "../../../core/json.ts";
import { Bytes, type Contract, eventSchemaOf, takesRawBody } from "../../../core/operations/contract.ts";
import { allOperations } from "../../../core/operations/index.ts";
import { admit } from "../../access/authorize.ts";
import { schemaOf } from "../../http/openapi.ts";
import { type Call, invoke } from "../../operations/invoke.ts";
import { ProjectHandle } from "../../projects/project-handle.ts";
import { bounded } from "../answers.ts";
import { progressOf, WAIT_LONGEST_MS } from "../protocol.ts";

export const CONTRACTS: ReadonlyMap<string, Contract> = new Map(
  allOperations.map(({ group, action, contract }) => [`${group}.${action}`, contract]),
);

/** As a key in a schema's JSON. It withholds a new operation that nobody has thought to list below. */
const CREDENTIAL_FIELD = /"(token|secret|credential|password|apiKey|privateKey|\w+(Secret|Token))":\{/;

/** They show a webhook's settings, whose `secret` is only a name. */
const NAMING_SECRETS = new Set(["workflows.list", "draftRuns.build", "enablements.preview", "ownEnablements.preview"]);

/** Those whose fields' names do not give them away. */
const WITH_CREDENTIAL = /^(secrets\.set(Many)?|publications\.(create|addGuest)|\w+\.(authorize|finishAuthorizing))$/;

const DECIDED_BY_PERSON = new Set([
  "runs.approve",
  "connections.answer",
  "spendingCaps.setOfOrganization",
  "spendingCaps.setOfProject",
  "spendingCaps.setOfSession",
]);

/** Of the operations outside a project, all that building takes. */
const OF_ORGANIZATION = new Set(["projects.list", "projects.create", "regions.list", "members.me"]);

const CHANGING_MEMBERS = new Set(["memberships.set", "memberships.delete"]);

const HEARTBEAT_MS = 5000;

function findReason(name: string, contract: Contract): string | undefined {
  const forUser = "Ask the user to do it with the foldwork command.";
  if (DECIDED_BY_PERSON.has(name)) return `It is a person's decision. ${forUser}`;
  if (isOfProject(contract) ? CHANGING_MEMBERS.has(name) : !OF_ORGANIZATION.has(name))
    return `It manages people or the organization, and is no part of building. ${forUser}`;
  if (contract.output === Bytes || eventSchemaOf(contract) || takesRawBody(contract))
    return "It takes or gives a stream. read_file, get_run_logs, documents.read and documents.write do such work as JSON.";
  const schemas = JSON.stringify([schemaOf(contract.input, "input"), schemaOf(contract.output, "output")]);
  if (WITH_CREDENTIAL.test(name) || (CREDENTIAL_FIELD.test(schemas) && !NAMING_SECRETS.has(name)))
    return `It takes or gives a secret, which must stay out of this conversation. ${forUser}`;
  return undefined;
}

const reasons = new Map<string, string | undefined>();

export function whyWithheld(name: string, contract: Contract): string | undefined {
  if (!reasons.has(name)) reasons.set(name, findReason(name, contract));
  return reasons.get(name);
}

export const isOfProject = (contract: Contract): boolean => "projectId" in contract.input.shape;

/** In a project, only for those who may read its program. */
export async function invokeAsBuilder(
  contract: Contract,
  call: Call,
  fields: Record<string, unknown>,
): Promise<unknown> {
  const waitMs = Math.min(Number(fields.waitMs), WAIT_LONGEST_MS);
  const label = "source" in contract.input.shape && contract.path.includes("/session") && { source: "mcp" };
  const read = (): object => ({ ...label, ...fields, ...(waitMs > 0 && { waitMs }) });
  if (!isOfProject(contract)) return invoke(contract, call, read);
  const { projectId } = fields;
  if (typeof projectId !== "string") refuse("invalid_request", "It needs a projectId. list_projects gives them.");
  admit("program:read", await call.credential(await ProjectHandle.open(call.env, projectId)), projectId);
  return invoke(contract, { ...call, projectId }, read);
}

/** Whoever has a webhook's whole URL can start its runs. */
function withoutWebhookTokens({ env }: Call, output: unknown): string {
  return JSON.stringify(output ?? null, (key, value) =>
    key === "url" && typeof value === "string" && value.startsWith(`${env.PUBLIC_URL}/hooks/`)
      ? value.replace(/[^/]+$/, "(hidden; `foldwork webhooks` shows it to the user)")
      : value,
  );
}

export async function callOperation(
  name: string,
  fields: Record<string, unknown>,
  call: Call,
  context: ServerContext,
): Promise<CallToolResult> {
  const contract =
    CONTRACTS.get(name) ?? refuse("not_found", `There is no operation "${name}". find_operations searches them.`);
  const reason = whyWithheld(name, contract);
  if (reason) refuse("forbidden", `${name} is not offered here. ${reason}`);
  if (name === "sessions.command" && valueAtPath(fields, "response.approved") !== undefined)
    refuse("forbidden", "Answering an agent's approval is not offered here. It is a person's decision.");
  if (name === "sessions.command" && ["response.value", "response.action"].some((at) => valueAtPath(fields, at)))
    refuse("forbidden", "Answering a connector's question is not offered here. It is a person's decision.");
  const notify = progressOf(context);
  const heartbeat = setInterval(() => notify?.(`${name} is under way`), HEARTBEAT_MS);
  const output = await invokeAsBuilder(contract, call, fields).finally(() => clearInterval(heartbeat));
  const value: unknown = JSON.parse(withoutWebhookTokens(call, output));
  return bounded(z.util.isPlainObject(value) ? value : { result: value });
}
