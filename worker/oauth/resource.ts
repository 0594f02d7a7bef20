// An MCP endpoint is an OAuth resource: a project's `mcpUrl`, or `/mcp`, which names no project.
import type { Env } from "../../durable-objects/env.ts";
import { authenticate, type Credential, credentialOfMembers } from "../access/authenticate.ts";
import { bearerTokenOf, membersOfClient } from "../access/members.ts";
import type { RequestBody } from "../http/body.ts";
import { type RequestContext, route } from "../http/route.ts";
import { RESOURCE_METADATA_PATH } from "./addresses.ts";
import { forAnyOrigin } from "./cors.ts";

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

/** In place of `route`: it also answers browsers' preflights, and makes the 401 of an `unauthenticated` refusal. */
export function mcpRoute(
  serve: (context: RequestContext, body: RequestBody) => Promise<Response>,
): (context: RequestContext) => Promise<Response> {
  const answer = route(serve);
  return forAnyOrigin(async (context) => {
    const response = await answer(context);
    if (response.status === 401) response.headers.set("www-authenticate", challengeOf(context));
    return response;
  });
}
