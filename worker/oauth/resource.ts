// An MCP endpoint is an OAuth resource: a project's `mcpUrl`, or `/mcp`, which names no project.
import { refuse } from "../../core/errors.ts";
import type { Env } from "../../durable-objects/env.ts";
import { authenticate, type Credential, credentialOfMembers } from "../access/authenticate.ts";
import { bearerTokenOf, membersOfClient } from "../access/members.ts";
import type { RequestBody } from "../http/body.ts";
import { forAnyOrigin } from "../http/cors.ts";
import { type RequestContext, route } from "../http/route.ts";
import { LOOPBACK_HOSTS, RESOURCE_METADATA_PATH } from "./addresses.ts";

export const ACCESS_TOKEN_PREFIX = "fwa_";

/** Without a project, the request is for `/mcp`. Nothing else takes a connected client's token. */
export function authenticateMcp(env: Env, request: Request, projectId: string | undefined): Promise<Credential> {
  const token = bearerTokenOf(request);
  if (!token?.startsWith(ACCESS_TOKEN_PREFIX)) return authenticate(env, request);
  return credentialOfMembers(env, () => membersOfClient(env, token, projectId ?? null));
}

/** What a 401 says, so that a client finds out where to sign in (RFC 9728). */
function challengeOf({ env, req }: RequestContext): string {
  const metadata = `resource_metadata="${env.PUBLIC_URL}${RESOURCE_METADATA_PATH}${new URL(req.url).pathname}"`;
  return req.header("authorization") ? `Bearer error="invalid_token", ${metadata}` : `Bearer ${metadata}`;
}

/**
 * A page of another origin may call, since it has only the token that it was given. What is refused is DNS rebinding:
 * a page that has pointed its own name at this server, so that the browser takes the two for one origin.
 */
function checkOrigin({ env, req }: RequestContext): void {
  const origin = req.header("origin");
  if (!origin) return;
  const { hostname } = new URL(req.url);
  if (hostname === new URL(env.PUBLIC_URL).hostname || LOOPBACK_HOSTS.includes(hostname)) return;
  // A page can have its origin sent as "null".
  if ((URL.parse(origin)?.hostname ?? hostname) === hostname)
    refuse("forbidden", `A page must call this server by its own name, ${env.PUBLIC_URL}.`);
}

/** In place of `route`: it also answers browsers' preflights, and makes the 401 of an `unauthenticated` refusal. */
export function mcpRoute(
  serve: (context: RequestContext, body: RequestBody) => Promise<Response>,
): (context: RequestContext) => Promise<Response> {
  const answer = route((context, body) => {
    checkOrigin(context);
    return serve(context, body);
  });
  return forAnyOrigin(async (context) => {
    const response = await answer(context);
    if (response.status === 401) response.headers.set("www-authenticate", challengeOf(context));
    return response;
  });
}
