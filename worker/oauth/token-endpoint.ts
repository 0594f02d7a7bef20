// Where a client trades a code or a refresh token for tokens, and gives them up (RFC 7009).
import { KIB } from "../../core/limits.ts";
import { challengeOf } from "../../core/login.ts";
import type { Env } from "../../durable-objects/env.ts";
import { confirmMember } from "../access/members.ts";
import type { RequestBody } from "../http/body.ts";
import type { RequestContext } from "../http/route.ts";
import { takeTicket } from "../sign-in/tickets.ts";
import { type Resource, resourceAt, urlOfResource } from "./addresses.ts";
import { disconnect, IDLE_DAYS, idleSince } from "./connected.ts";
import { refuseOAuth } from "./errors.ts";
import { checkClientSecret } from "./registration.ts";
import { connect, holderOf, isRefreshToken, rotate, type TokenAnswer } from "./tokens.ts";

const FORM_MAX_BYTES = 16 * KIB;

/** From a client that has proven what it can. */
type Form = Record<string, string | undefined> & { client_id: string };

async function readForm({ req }: RequestContext, body: RequestBody): Promise<Form> {
  const sent = new URLSearchParams(new TextDecoder().decode(await body.bytes(FORM_MAX_BYTES)));
  const fields = Object.fromEntries(sent);
  if (Object.keys(fields).length < sent.size) refuseOAuth("invalid_request", "Each parameter may be sent once.");
  const basic = /^Basic +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1] ?? "";
  // Both parts are form-encoded.
  const inHeader = new URLSearchParams(`id=${Buffer.from(basic, "base64").toString().replace(":", "&secret=")}`);
  const clientId =
    fields.client_id ||
    inHeader.get("id") ||
    refuseOAuth("invalid_request", "client_id is missing. Send a form, not JSON.");
  checkClientSecret(clientId, inHeader.get("secret") || fields.client_secret);
  return { ...fields, client_id: clientId };
}

function required(form: Form, name: string): string {
  return form[name] || refuseOAuth("invalid_request", `${name} is missing.`);
}

function checkResource(env: Env, form: Form, approved: Resource): void {
  const named = resourceAt(env, form.resource);
  if (named === "foreign" || (named !== "unnamed" && named.projectId !== approved.projectId))
    refuseOAuth("invalid_target", `The approval is for ${urlOfResource(env, approved)} alone.`);
}

function refuseCode(): never {
  refuseOAuth("invalid_grant", "That code has been used, has expired, or was for another request. Sign in again.");
}

async function exchangeCode(env: Env, form: Form): Promise<TokenAnswer> {
  const verifier = required(form, "code_verifier");
  const ticket = (await takeTicket(env, "client", required(form, "code"))) ?? refuseCode();
  const { memberId, sessionId, challenge, ...approved } = ticket;
  const { client_id, redirect_uri = approved.redirectUri } = form;
  if (challenge !== challengeOf(verifier) || client_id !== approved.clientId || redirect_uri !== approved.redirectUri)
    refuseCode();
  checkResource(env, form, approved);
  const member = (await confirmMember(env, memberId)) ?? refuseCode();
  return (await connect(env, member, sessionId, approved)) ?? refuseCode();
}

async function refresh(env: Env, form: Form): Promise<TokenAnswer> {
  const token = required(form, "refresh_token");
  const connected = isRefreshToken(token) ? await holderOf(env, token) : undefined;
  const isLive = connected?.clientId === form.client_id && connected.refreshedAt > idleSince();
  const member = isLive && (await confirmMember(env, connected.memberId));
  if (!member) refuseOAuth("invalid_grant", `That token was revoked, or unused for ${IDLE_DAYS} days. Sign in again.`);
  checkResource(env, form, connected);
  const answer = await rotate(env, connected, token);
  if (answer) return answer;
  await disconnect(env, member, connected.id, "An old refresh token was used again.");
  refuseOAuth("invalid_grant", "That token had been replaced, so someone else may hold it. Sign in again.");
}

export async function issueTokens(context: RequestContext, body: RequestBody): Promise<Response> {
  const form = await readForm(context, body);
  const grantType = required(form, "grant_type");
  if (grantType !== "authorization_code" && grantType !== "refresh_token")
    refuseOAuth("unsupported_grant_type", "Use authorization_code or refresh_token. A program uses a project token.");
  const answer = await (grantType === "refresh_token" ? refresh : exchangeCode)(context.env, form);
  return Response.json(answer, { headers: { "cache-control": "no-store" } });
}

/** Either token ends them all. One that is unknown has the same answer, so asking twice is safe. */
export async function revokeTokens(context: RequestContext, body: RequestBody): Promise<Response> {
  const { env } = context;
  const form = await readForm(context, body);
  const connected = await holderOf(env, required(form, "token"));
  const member = connected?.clientId === form.client_id && (await confirmMember(env, connected.memberId));
  if (member) await disconnect(env, member, connected.id, "The client asked.");
  return Response.json({});
}
