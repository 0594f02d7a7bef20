// The account page's part about MCP: the addresses to add to a client, and the clients that are connected.

import { html } from "hono/html";
import { ACCOUNT_PATH } from "../../../core/console-paths.ts";
import type { Env } from "../../../durable-objects/env.ts";
import type { Member } from "../../members/memory.ts";
import { describeRedirect } from "../../oauth/addresses.ts";
import { clientsOf, disconnect } from "../../oauth/connected.ts";
import { form, type Markup, redirect } from "./layout.ts";
import { projectsOf } from "./offers.ts";
import { sessionOf, type Visit } from "./visit.ts";

export async function describeClients(env: Env, member: Member): Promise<Markup> {
  const [projects, clients] = await Promise.all([projectsOf(env, member), clientsOf(env, member.id)]);
  const addresses = projects.map(({ name, mcpUrl }) => html`<li>${name}<br><code>${mcpUrl}</code></li>`);
  const connected = clients.map(({ id, name, redirectUri, projectId, lastUsedAt }) => {
    const place = projects.find((project) => project.id === projectId)?.name ?? projectId ?? "all your projects";
    return html`<li><bdi>${name}</bdi>, at ${describeRedirect(redirectUri)}, for ${place}. Last used on ${lastUsedAt.slice(0, 10)}.
${form("/sign-in/disconnect", { organization: member.organizationId, id }, "Disconnect")}</li>`;
  });
  return html`${addresses.length > 0 && html`<p>To use a project's tools, add its address to your MCP client:</p><ul>${addresses}</ul>`}
${connected.length > 0 && html`<p>Connected clients:</p><ul>${connected}</ul>`}`;
}

export async function disconnectClient(visit: Visit): Promise<Response> {
  const { organization, id = "" } = visit.fields;
  const own = (await sessionOf(visit))?.memberships.find(({ member }) => member.organizationId === organization);
  if (own && /^\w+$/.test(id)) await disconnect(visit.env, own.member, id);
  return redirect(ACCOUNT_PATH);
}
