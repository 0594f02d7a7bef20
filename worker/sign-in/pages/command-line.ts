// The server's side of `foldwork login`.
import { html } from "hono/html";
import { refuse } from "../../../core/errors.ts";
import { challengeOf, LOGIN_APPROVAL_PATH, LoginExchange, LoginRequest } from "../../../core/login.ts";
import type { Env } from "../../../durable-objects/env.ts";
import { confirmMember } from "../../access/members.ts";
import type { RequestBody } from "../../http/body.ts";
import { issueLoginToken, LOGIN_TOKEN_DAYS } from "../../members/tokens.ts";
import { signInPath } from "../next-path.ts";
import { issueTicket, takeTicket } from "../tickets.ts";
import { nameOf } from "./account.ts";
import { form, leaveFor, redirect } from "./layout.ts";
import { read, sessionOf, type View, type Visit } from "./visit.ts";

const EXCHANGE_MAX_BYTES = 1024;

export async function showApproval(visit: Visit): Promise<View | Response> {
  const request = read(LoginRequest, visit.fields);
  const { organization, ...kept } = request;
  const session = await sessionOf(visit);
  const choices = session?.memberships.filter(
    ({ member }) => member.organizationId === (organization ?? member.organizationId),
  );
  const signIn = signInPath(`${LOGIN_APPROVAL_PATH}?${new URLSearchParams(request)}`, organization);
  if (!session || !choices) return redirect(signIn);
  const otherwise = html`${form(LOGIN_APPROVAL_PATH, kept, "Deny")}<p><a href="${signIn}">Sign in as someone else</a></p>`;
  if (choices.length === 0) {
    const lack = organization ? html`is not a member of <code>${organization}</code>` : "is in no organization";
    return { title: "Nothing to approve", content: html`<p>${nameOf(session)} ${lack}.</p>${otherwise}` };
  }
  const options = choices.map(
    ({ member, organizationName }) => html`<option value="${member.organizationId}">${organizationName}</option>`,
  );
  return {
    title: "Approve the command line",
    content: html`<p>"${request.name}" asks to act as ${nameOf(session)} for ${LOGIN_TOKEN_DAYS} days.
Approve only if you have just run <code>foldwork login</code> on this computer.</p>
${form(LOGIN_APPROVAL_PATH, kept, "Approve", html`<label>Organization<select name="organization">${options}</select></label>`)}
${otherwise}`,
  };
}

/** With no organization it is a denial. */
export async function decideApproval(visit: Visit): Promise<Response> {
  const { redirect_uri, state, code_challenge: challenge, name, organization } = read(LoginRequest, visit.fields);
  if (!organization) return leaveFor(`${redirect_uri}?${new URLSearchParams({ error: "access_denied", state })}`);
  const session = await sessionOf(visit);
  const chosen = session?.memberships.find(({ member }) => member.organizationId === organization);
  if (!session || !chosen)
    refuse("unauthenticated", "You are not signed in to that organization. Run `foldwork login` again.");
  const content = { memberId: chosen.member.id, sessionId: session.id, challenge, name };
  const { token: code } = await issueTicket(visit.env, "login", content);
  return leaveFor(`${redirect_uri}?${new URLSearchParams({ code, state })}`);
}

export async function exchangeCode(env: Env, body: RequestBody): Promise<Response> {
  const form = new URLSearchParams(new TextDecoder().decode(await body.bytes(EXCHANGE_MAX_BYTES)));
  const { code, code_verifier } = read(LoginExchange, Object.fromEntries(form));
  const ticket = await takeTicket(env, "login", code);
  const member = ticket?.challenge === challengeOf(code_verifier) && (await confirmMember(env, ticket.memberId));
  const grant = ticket && member && (await issueLoginToken(env, member, ticket.name, ticket.sessionId));
  if (!grant)
    refuse("unauthenticated", "That approval has been used, has expired, or was for another login. Log in again.");
  return Response.json(grant, { headers: { "cache-control": "no-store" } });
}
