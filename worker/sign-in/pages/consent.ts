// OAuth's authorization endpoint, where a person lets an MCP client act for them. Anyone can register any address, so
// nothing leaves for one without a click, and nothing is looked up or fetched for a visitor who is not signed in.

import { html } from "hono/html";
import { z } from "zod";
import { ACCOUNT_PATH } from "../../../core/console-paths.ts";
import { refuse } from "../../../core/errors.ts";
import {
  AUTHORIZE_PATH,
  comparableRedirect,
  describeRedirect,
  resourceAt,
  urlOfResource,
} from "../../oauth/addresses.ts";
import { type Client, clientOfDocument, isDocumentUrl } from "../../oauth/client-metadata.ts";
import type { OAuthError } from "../../oauth/errors.ts";
import { registeredClient } from "../../oauth/registration.ts";
import { nextPathOf, signInPath } from "../next-path.ts";
import { LIMITS, spendOne } from "../rate-limit.ts";
import type { Session } from "../session.ts";
import { issueTicket } from "../tickets.ts";
import { nameOf } from "./account.ts";
import { form, leaveFor, type Markup, redirect } from "./layout.ts";
import { type Offer, offersOf, projectsOf } from "./offers.ts";
import { read, sessionOf, type View, type Visit } from "./visit.ts";

const Authorization = z.object({
  client_id: z.string().regex(/^[!-~]{1,500}$/, "must be 1 to 500 ASCII characters"),
  redirect_uri: z.string().optional(),
  response_type: z.string().optional(),
  // A form would change a line break.
  state: z
    .string()
    .regex(/^\P{Cc}{0,4000}$/u, "must be one line of at most 4,000 characters")
    .optional(),
  code_challenge: z.string().optional(),
  code_challenge_method: z.string().optional(),
  resource: z.string().optional(),
});
type Authorization = z.infer<typeof Authorization>;

/** A request whose client is known, and whose redirect URI is that client's. */
interface Asking {
  visit: Visit;
  request: Authorization;
  session: Session;
  client: Client;
  redirectUri: string;
}

const pathOf = (request: Authorization): string => `${AUTHORIZE_PATH}?${new URLSearchParams(request)}`;

async function clientOf({ env }: Visit, { user }: Session, clientId: string): Promise<Client> {
  if (isDocumentUrl(clientId)) return clientOfDocument(clientId, () => spendOne(env, LIMITS.clientDocuments, user.id));
  return (
    (await registeredClient(env, clientId)) ??
    refuse("invalid_request", "This server does not know that client. Remove the server from it, and add it again.")
  );
}

async function askingOf(visit: Visit, request: Authorization, session: Session): Promise<Asking> {
  const client = await clientOf(visit, session, request.client_id);
  const { redirectUris } = client;
  const [first = ""] = redirectUris;
  // It may be left out where there is no doubt. On loopback there is, about the port.
  const redirectUri = request.redirect_uri ?? (redirectUris.length === 1 && !first.startsWith("http:") ? first : "");
  const wanted = comparableRedirect(redirectUri);
  if (!wanted || !redirectUris.some((uri) => comparableRedirect(uri) === wanted))
    refuse("invalid_request", "The client asks to return to an address that it has not registered as its own.");
  return { visit, request, session, client, redirectUri };
}

/** `iss` tells a client of several servers which one this is from (RFC 9207). */
function answerUrl({ visit, request: { state }, redirectUri }: Asking, answer: Record<string, string>): string {
  const query = new URLSearchParams({ ...answer, ...(state && { state }), iss: visit.env.PUBLIC_URL });
  return `${new URL(redirectUri).href}${redirectUri.includes("?") ? "&" : "?"}${query}`;
}

function faultOf({ visit, request }: Asking): [OAuthError, string] | undefined {
  if (request.response_type !== "code") return ["unsupported_response_type", "response_type must be code."];
  if (request.code_challenge_method !== "S256" || !/^[\w-]{43}$/.test(request.code_challenge ?? ""))
    return ["invalid_request", "The client must use PKCE, with the method S256."];
  if (resourceAt(visit.env, request.resource) === "foreign")
    return ["invalid_target", `resource must be the URL of an MCP endpoint under ${visit.env.PUBLIC_URL}.`];
  return undefined;
}

function returnLink(asking: Asking, answer: Record<string, string>): Markup {
  return html`<p><a href="${answerUrl(asking, answer)}">Return to ${describeRedirect(asking.redirectUri)}</a></p>`;
}

function otherwise({ request }: Asking): Markup {
  return html`${form(AUTHORIZE_PATH, request, "Deny")}
<p><a href="${signInPath(pathOf(request))}">Sign in as someone else</a></p>`;
}

async function showChoices(asking: Asking): Promise<View> {
  const { visit, request, session } = asking;
  const projects = await Promise.all(session.memberships.map(({ member }) => projectsOf(visit.env, member)));
  const own = { name: "Your organization's own endpoint", mcpUrl: urlOfResource(visit.env, { projectId: null }) };
  const mayBuild = (await offersOf(visit.env, session, { projectId: null })).length > 0;
  const links = [...projects.flat(), ...(mayBuild ? [own] : [])].map(
    ({ name, mcpUrl }) =>
      html`<li><a href="${pathOf({ ...request, resource: mcpUrl })}">${name}</a><br><code>${mcpUrl}</code></li>`,
  );
  return {
    title: "Which address did you add?",
    content: html`<p>The client did not say. Choose the one that you gave it.</p><ul>${links}</ul>${otherwise(asking)}`,
  };
}

function showOffers(asking: Asking, offers: Offer[]): View {
  const { request, session, client, redirectUri } = asking;
  const approvals = offers.map(
    ({ member, description }) =>
      html`${description}${form(AUTHORIZE_PATH, { ...request, organization: member.organizationId }, "Allow")}`,
  );
  return {
    title: "Connect an MCP client",
    content: html`<p><strong><bdi>${client.name}</bdi></strong> asks to act as ${nameOf(session)}.
${client.publisher ? html`It is described by <strong>${client.publisher}</strong>.` : "It chose that name itself."}</p>
<p role="note">Access goes to <strong>${describeRedirect(redirectUri)}</strong>.
Allow it only if you have just asked to connect from there.</p>
${approvals}${otherwise(asking)}
<p>You can disconnect it at any time, on <a href="${ACCOUNT_PATH}">your account page</a>.</p>`,
  };
}

function showSignInFirst(request: Authorization): View | Response {
  const path = pathOf(request);
  if (nextPathOf(path) !== "/") return redirect(signInPath(path));
  // It is too long to be carried through signing in.
  return {
    title: "Sign in first",
    content: html`<p><a href="/sign-in" target="_blank">Sign in</a> in another tab, and then <a href="${path}">go on</a>.</p>`,
  };
}

export async function showConsent(visit: Visit): Promise<View | Response> {
  const request = read(Authorization, visit.fields);
  const session = await sessionOf(visit);
  if (!session) return showSignInFirst(request);
  const asking = await askingOf(visit, request, session);
  const [error, error_description = ""] = faultOf(asking) ?? [];
  if (error) {
    const content = html`<p role="alert">${error_description}</p>${returnLink(asking, { error, error_description })}`;
    return { title: "The client's request is not valid", content };
  }
  const resource = resourceAt(visit.env, request.resource);
  if (typeof resource === "string") return showChoices(asking);
  const offers = await offersOf(visit.env, session, resource);
  if (offers.length > 0) return showOffers(asking, offers);
  return {
    title: "Nothing to connect to",
    content: html`<p>There is nothing at that address that ${nameOf(session)} has access to.
If you have an invitation, accept it first, and then reload this page.</p>${otherwise(asking)}`,
  };
}

/** With no organization it is a denial. */
export async function decideConsent(visit: Visit): Promise<View | Response> {
  const { env, fields } = visit;
  const request = read(Authorization, fields);
  const session = await sessionOf(visit);
  if (!session) return showSignInFirst(request);
  const asking = await askingOf(visit, request, session);
  if (!fields.organization) return leaveFor(answerUrl(asking, { error: "access_denied" }));
  const resource = resourceAt(env, request.resource);
  if (faultOf(asking) || typeof resource === "string") return redirect(pathOf(request));
  const offer = (await offersOf(env, session, resource)).find(
    ({ member }) => member.organizationId === fields.organization,
  );
  if (!offer) return redirect(pathOf(request));
  const { token: code } = await issueTicket(env, "client", {
    memberId: offer.member.id,
    sessionId: session.id,
    challenge: String(request.code_challenge),
    projectId: resource.projectId,
    clientId: request.client_id,
    name: asking.client.name,
    redirectUri: asking.redirectUri,
  });
  return leaveFor(answerUrl(asking, { code }));
}
