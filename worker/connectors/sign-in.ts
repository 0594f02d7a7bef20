// How an MCP server wants its callers to sign in, found by asking it with no credential.

import {
  checkResourceAllowed,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  type FetchLike,
  registerClient,
} from "@modelcontextprotocol/client";
import { Credential } from "../../core/connections/credential.ts";
import { Auth } from "../../core/connections/settings.ts";
import { USER_AGENT } from "../../core/connections/upstream.ts";
import { CONNECTION_CALLBACK_PATH } from "../../core/console-paths.ts";
import { refuse } from "../../core/errors.ts";
import { KIB } from "../../core/limits.ts";
import { bounded, fetchOutside, type Reach } from "../../core/outbound.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Plan } from "./add.ts";

const DISCOVERY_MAX_MS = 20_000;
const METADATA_MAX_BYTES = 256 * KIB;

interface SignIn {
  auth: Auth;
  credential?: Credential;
}

/** The operator's own connections may use http, which a stranger's entry must not get the benefit of. */
function checkSecure(url: string, { mayReachPrivate }: Reach): void {
  if (!mayReachPrivate && !url.startsWith("https://"))
    refuse("upstream_refused", "A server from the registry, and its sign-in, must be reached over https.");
}

async function discoverOAuth(
  env: Env,
  resource: string,
  challenge: Response,
  fetchFn: FetchLike,
): Promise<SignIn | undefined> {
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(challenge);
  const found = await discoverOAuthServerInfo(resource, { resourceMetadataUrl, fetchFn }).catch(() => undefined);
  const { authorizationServerMetadata: metadata, resourceMetadata } = found ?? {};
  if (!found || !metadata) return undefined;
  const audience = resourceMetadata?.resource ?? resource;
  // It could otherwise be given a token that is meant for another server.
  if (!checkResourceAllowed({ requestedResource: resource, configuredResource: audience }))
    refuse("upstream_refused", "That server asks for tokens that are meant for another address.");
  const { authorization_endpoint: authorizeUrl, token_endpoint: tokenUrl, issuer } = metadata;
  const scopes = scope?.split(" ") ?? resourceMetadata?.scopes_supported;
  // Where they differ, one provider's code could be passed to another. A person then looks at both.
  const mayRegister = metadata.registration_endpoint && new URL(authorizeUrl).origin === new URL(tokenUrl).origin;
  const methods = metadata.token_endpoint_auth_methods_supported ?? ["client_secret_basic"];
  const method = ["none", "client_secret_post"].find((one) => methods.includes(one)) ?? "client_secret_basic";
  const clientMetadata = {
    client_name: "Foldwork",
    redirect_uris: [env.PUBLIC_URL + CONNECTION_CALLBACK_PATH],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: method,
  };
  // Many providers register only clients that they know. The answer then says that it needs one.
  const client = mayRegister
    ? await registerClient(found.authorizationServerUrl, { metadata, clientMetadata, fetchFn }).catch(() => undefined)
    : undefined;
  const { data: auth } = Auth.safeParse({
    type: "oauth2",
    authorizeUrl,
    tokenUrl,
    issuer,
    ...(scopes?.length && { scopes }),
    clientAuthentication: (client?.token_endpoint_auth_method ?? method) === "client_secret_basic" ? "basic" : "body",
    authorizeParameters: { resource: audience },
    tokenParameters: { resource: audience },
  });
  const given = client && {
    clientId: client.client_id,
    ...(client.client_secret && { clientSecret: client.client_secret }),
  };
  return auth && { auth, credential: Credential.safeParse(given).data };
}

export async function discoverSignIn(env: Env, { settings, key }: Plan, reach: Reach): Promise<SignIn> {
  checkSecure(settings.baseUrl, reach);
  const signal = AbortSignal.timeout(DISCOVERY_MAX_MS);
  const fetchFn: FetchLike = async (url, init) => {
    const headers = new Headers(init?.headers);
    headers.set("user-agent", USER_AGENT);
    return bounded(await fetchOutside(url, { ...init, headers, signal }, reach), METADATA_MAX_BYTES);
  };
  const response = await fetchFn(settings.baseUrl, {
    method: "POST",
    headers: { ...settings.headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }),
  });
  await response.body?.cancel();
  const { status } = response;
  if (key?.isRequired) return { auth: key.auth };
  if (status === 401 || status === 403) {
    const found = await discoverOAuth(env, settings.baseUrl, response, fetchFn);
    if (found?.auth.type !== "oauth2") return { auth: key?.auth ?? { type: "bearer" } };
    for (const url of [found.auth.tokenUrl, String(found.auth.authorizeUrl)]) checkSecure(url, reach);
    return found;
  }
  // A server with sessions answers 400 to a request outside one.
  if (!response.ok && status !== 400) refuse("upstream_failed", `${settings.baseUrl} answered ${status}.`);
  return { auth: { type: "none" } };
}
