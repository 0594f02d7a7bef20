// The way to a provider and back. What must be remembered meanwhile is in a sealed cookie, which ties the answer to
// the browser that asked.
import { html } from "hono/html";
import { refuse } from "../../../core/errors.ts";
import { newToken } from "../../../core/ids.ts";
import { sealerOf } from "../../../core/sealing.ts";
import { findInvitation } from "../../members/invitations.ts";
import { admitInvited, admitReturning, admitSwitching } from "../admission.ts";
import { startSession } from "../auth.ts";
import { nextPathOf } from "../next-path.ts";
import { authorizationUrlOf, type Challenge, type Claims, redeem } from "../oidc.ts";
import { type Provider, providerById } from "../provider-store.ts";
import { form, leaveFor, type Markup, redirect } from "./layout.ts";
import { cookieFor, cookieOf } from "./own-cookies.ts";
import { sessionOf, type Visit } from "./visit.ts";

const FLOW_SECONDS = 15 * 60;
const REMEMBER_ORGANIZATION_SECONDS = 365 * 86_400;

interface Flow extends Challenge {
  next: string;
  expiresAtMs: number;
  invitation?: string;
  /** The session of someone who is switching to the provider. */
  sessionId?: string;
}

const purposeOfFlow = (providerId: string): string => `a sign-in through ${providerId}, version 1`;

/** An organization chooses its label, so the host is shown too. */
export function providerButtons(providers: Provider[], hidden: Record<string, string>, verb = "Continue with"): Markup {
  return html`${providers.map(({ id, label, issuer }) =>
    form("/sign-in/provider", { provider: id, ...hidden }, `${verb} ${label} (${new URL(issuer).host})`),
  )}`;
}

function refuseLostFlow(): never {
  refuse("unauthenticated", "This sign-in took too long, or began in another browser. Begin again.");
}

export async function leaveForProvider(visit: Visit): Promise<Response> {
  const { env, fields } = visit;
  const provider =
    (await providerById(env, fields.provider ?? "")) ?? refuse("not_found", "There is no such provider.");
  if (fields.invitation) await findInvitation(env, fields.invitation);
  const flow: Flow = {
    state: newToken(),
    nonce: newToken(),
    verifier: newToken(),
    next: nextPathOf(fields.next),
    expiresAtMs: Date.now() + FLOW_SECONDS * 1000,
    invitation: fields.invitation,
    sessionId: fields.switch && ((await sessionOf(visit)) ?? refuseLostFlow()).id,
  };
  const sealed = sealerOf(env).seal(JSON.stringify(flow), purposeOfFlow(provider.id));
  const response = await leaveFor(authorizationUrlOf(env, provider, flow));
  response.headers.append("set-cookie", cookieFor(env, "flow", sealed, FLOW_SECONDS));
  return response;
}

function flowOf(visit: Visit, providerId: string): Flow | undefined {
  try {
    return JSON.parse(sealerOf(visit.env).open(cookieOf(visit, "flow") ?? "", purposeOfFlow(providerId)));
  } catch {
    return undefined;
  }
}

async function admit(
  visit: Visit,
  provider: Provider,
  claims: Claims,
  { invitation, sessionId }: Flow,
): Promise<string> {
  const { env } = visit;
  if (invitation) return admitInvited(env, provider, claims, await findInvitation(env, invitation));
  if (!sessionId) return admitReturning(env, provider, claims);
  const session = await sessionOf(visit);
  return session?.id === sessionId ? admitSwitching(env, provider, claims, session) : refuseLostFlow();
}

export async function returnFromProvider(visit: Visit): Promise<Response> {
  const { env, context } = visit;
  const providerId = context.req.param("providerId") ?? "";
  const flow = flowOf(visit, providerId);
  if (!flow || flow.expiresAtMs < Date.now()) refuseLostFlow();
  const provider = (await providerById(env, providerId)) ?? refuseLostFlow();
  const userId = await admit(visit, provider, await redeem(env, provider, new URL(context.req.url), flow), flow);
  return redirect(flow.next, [
    ...(await startSession(env, userId)),
    cookieFor(env, "flow"),
    ...(provider.isForEveryone
      ? []
      : [cookieFor(env, "organization", provider.organizationId, REMEMBER_ORGANIZATION_SECONDS)]),
  ]);
}
