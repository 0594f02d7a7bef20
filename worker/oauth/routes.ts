// What clients call by themselves. The page on which a person approves is among those of sign-in.
import { refuse } from "../../core/errors.ts";
import type { RequestBody } from "../http/body.ts";
import { forAnyOrigin } from "../http/cors.ts";
import { type App, type RequestContext, route } from "../http/route.ts";
import {
  AUTHORIZE_PATH,
  REGISTER_PATH,
  RESOURCE_METADATA_PATH,
  REVOKE_PATH,
  resourceAt,
  TOKEN_PATH,
  urlOfResource,
} from "./addresses.ts";
import { oauthErrorResponse } from "./errors.ts";
import { register, SECRET_METHODS } from "./registration.ts";
import { issueTokens, revokeTokens } from "./token-endpoint.ts";

type Serve = (context: RequestContext, body: RequestBody) => Promise<Response>;

/** RFC 9728. */
async function describeResource({ env, req }: RequestContext): Promise<Response> {
  const named = resourceAt(env, env.PUBLIC_URL + req.path.slice(RESOURCE_METADATA_PATH.length));
  if (named === "foreign") refuse("not_found", "That is not the path of an MCP endpoint.");
  return Response.json({
    resource: named === "unnamed" ? env.PUBLIC_URL : urlOfResource(env, named),
    authorization_servers: [env.PUBLIC_URL],
    bearer_methods_supported: ["header"],
  });
}

/** RFC 8414. There are no scopes: a token holds what its person's roles do. */
async function describeServer({ env: { PUBLIC_URL: issuer } }: RequestContext): Promise<Response> {
  // Some clients take the first.
  const methods = ["none", ...SECRET_METHODS];
  return Response.json({
    issuer,
    authorization_endpoint: issuer + AUTHORIZE_PATH,
    token_endpoint: issuer + TOKEN_PATH,
    registration_endpoint: issuer + REGISTER_PATH,
    revocation_endpoint: issuer + REVOKE_PATH,
    response_types_supported: ["code"],
    response_modes_supported: ["query"],
    grant_types_supported: ["authorization_code", "refresh_token"],
    code_challenge_methods_supported: ["S256"],
    token_endpoint_auth_methods_supported: methods,
    revocation_endpoint_auth_methods_supported: methods,
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
  });
}

const ROUTES: [method: "GET" | "POST", path: string, serve: Serve][] = [
  ["GET", `${RESOURCE_METADATA_PATH}/*`, describeResource],
  // Clients from before resource metadata add the MCP endpoint's path.
  ["GET", "/.well-known/oauth-authorization-server/*", describeServer],
  ["GET", "/.well-known/openid-configuration", describeServer],
  ["POST", REGISTER_PATH, register],
  ["POST", TOKEN_PATH, issueTokens],
  ["POST", REVOKE_PATH, revokeTokens],
];

export function addOAuthRoutes(app: App): void {
  for (const [method, path, serve] of ROUTES)
    app.on([method, "OPTIONS"], path, forAnyOrigin(route(serve, oauthErrorResponse)));
}
