import { eq, inArray, or } from "drizzle-orm";
import { html } from "hono/html";
import { ACCOUNT_PATH } from "../../../core/console-paths.ts";
import { query } from "../../../core/database.ts";
import { directoryOf } from "../../../core/placement.ts";
import { providers, sessions } from "../../../core/schema/directory-sign-in.ts";
import type { Env } from "../../../durable-objects/env.ts";
import { forget } from "../../members/memory.ts";
import { sessionCookieOf, sessionTokenOf } from "../cookies.ts";
import { nextPathOf, signInPath } from "../next-path.ts";
import { type Provider, providersWhere } from "../provider-store.ts";
import type { Session } from "../session.ts";
import { describeClients } from "./clients.ts";
import { form, redirect } from "./layout.ts";
import { cookieFor } from "./own-cookies.ts";
import { providerButtons } from "./providers.ts";
import { sessionOf, type View, type Visit } from "./visit.ts";

export function nameOf({ user, memberships }: Session): string {
  const email = user.boundTo ? memberships[0]?.email : user.email;
  return email ? `${user.name} (${email})` : user.name;
}

async function providersToSwitchTo(env: Env, { user, hasProvider, memberships }: Session): Promise<Provider[]> {
  if (user.boundTo) return [];
  const organizationIds = memberships.map(({ member }) => member.organizationId);
  const all = await providersWhere(
    env,
    or(inArray(providers.organizationId, organizationIds), eq(providers.isForEveryone, true)),
  );
  return all.filter(({ isForEveryone }) => !(isForEveryone && hasProvider));
}

/** What is left of the page while the person's provider is away. */
export const showSignOut = (): View => ({ title: "Your account", content: form("/sign-out", {}, "Sign out") });

export async function showAccount(visit: Visit): Promise<View | Response> {
  const session = await sessionOf(visit);
  if (!session) return redirect(signInPath(nextPathOf(visit.fields.next ?? ACCOUNT_PATH)));
  const organizations = await Promise.all(
    session.memberships.map(
      async ({ member, organizationName }, index) => html`<h2>${organizationName}</h2>
<p>You are ${member.isOwner ? "an owner" : "a member"} of <code>${member.organizationId}</code>.</p>
${index > 0 && form("/sign-in/organization", { organization: member.organizationId }, "Work in this organization")}
${await describeClients(visit.env, member)}`,
    ),
  );
  const offered = await providersToSwitchTo(visit.env, session);
  return {
    title: "Your account",
    content: html`<p>Signed in as ${nameOf(session)}. ${organizations.length > 0 && html`<a href="/">Open the console</a>`}</p>
${organizations.length > 0 ? organizations : html`<p>You are in no organization. Ask an owner to invite you.</p>`}
<h2>Command line</h2><p><code>foldwork login ${visit.env.PUBLIC_URL}</code></p>
${
  offered.length > 0 &&
  html`<h2>Single sign-on</h2><p>A provider takes the place of your password, and this cannot be undone.</p>
${providerButtons(offered, { switch: "yes" }, "Switch to")}`
}
${showSignOut().content}`,
  };
}

export async function chooseOrganization(visit: Visit): Promise<Response> {
  const { env, fields } = visit;
  const session = await sessionOf(visit);
  const chosen = session?.memberships.find(({ member }) => member.organizationId === fields.organization);
  if (session && chosen) {
    const { organizationId } = chosen.member;
    await query(directoryOf(env).update(sessions).set({ organizationId }).where(eq(sessions.id, session.id)));
    forget(session.user.id);
  }
  return redirect("/");
}

/** It asks no provider, so it works while one is away. */
export async function signOut({ env, context }: Visit): Promise<Response> {
  const token = sessionTokenOf(env, sessionCookieOf(env, context.req.raw) ?? "");
  const [ended] = token
    ? await query(directoryOf(env).delete(sessions).where(eq(sessions.token, token)).returning())
    : [];
  if (ended) forget(ended.userId);
  return redirect("/sign-in", [cookieFor(env, "session")]);
}
