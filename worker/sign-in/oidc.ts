// Everything that is said to an OpenID Connect provider.
import * as oauth from "oauth4webapi";
import { messageOf, refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { KIB } from "../../core/limits.ts";
import { challengeOf } from "../../core/login.ts";
import { DisplayName, Email } from "../../core/names.ts";
import { bounded, fetchOutside } from "../../core/outbound.ts";
import { sealerOf } from "../../core/sealing.ts";
import type { Env } from "../../durable-objects/env.ts";
import { type Provider, purposeOfSecret, redirectUriOf } from "./provider-store.ts";

const REQUEST_TIMEOUT_MS = 8000;
const ANSWER_MAX_BYTES = 128 * KIB;

export interface ProviderTokens {
  version: 1;
  accessToken: string;
  refreshToken?: string;
}

export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
}

export interface Claims {
  subject: string;
  name: string;
  email: string | undefined;
  /** Undefined where the provider does not say. */
  isEmailVerified: boolean | undefined;
  tokens: ProviderTokens;
}

function transport(isOperators: boolean): oauth.HttpRequestOptions<string, URLSearchParams | undefined> {
  return {
    signal: () => AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    [oauth.allowInsecureRequests]: isOperators,
    [oauth.customFetch]: async (url, init) =>
      bounded(await fetchOutside(url, init, { mayReachPrivate: isOperators }), ANSWER_MAX_BYTES),
  };
}

export function reasonOfFailure(error: unknown): string {
  const isNamed = error instanceof oauth.ResponseBodyError || error instanceof oauth.AuthorizationResponseError;
  return cut(isNamed ? error.error : messageOf(error), 200);
}

/** Gives the provider's discovery document, as JSON. */
export async function discover(issuer: string, isOperators: boolean): Promise<string> {
  try {
    const url = new URL(issuer);
    const server = await oauth.processDiscoveryResponse(url, await oauth.discoveryRequest(url, transport(isOperators)));
    for (const name of ["authorization_endpoint", "token_endpoint", "userinfo_endpoint"] as const) {
      const protocol = URL.parse(String(server[name]))?.protocol;
      if (protocol !== "https:" && !(isOperators && protocol === "http:")) throw new Error(`it has no https ${name}`);
    }
    return JSON.stringify(server);
  } catch (error) {
    refuse("invalid_request", `${issuer} cannot be used as an OpenID Connect issuer: ${reasonOfFailure(error)}`);
  }
}

const serverOf = ({ metadata }: Provider): oauth.AuthorizationServer => JSON.parse(metadata);
const clientOf = ({ clientId }: Provider): oauth.Client => ({ client_id: clientId });

function authenticationOf(env: Env, provider: Provider): oauth.ClientAuth {
  const secret = sealerOf(env).open(provider.sealedSecret, purposeOfSecret(provider.id));
  const takesBasic = serverOf(provider).token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
  return takesBasic ? oauth.ClientSecretBasic(secret) : oauth.ClientSecretPost(secret);
}

export function authorizationUrlOf(env: Env, provider: Provider, { state, nonce, verifier }: Challenge): string {
  const server = serverOf(provider);
  const url = new URL(String(server.authorization_endpoint));
  const knowsOffline = server.scopes_supported?.includes("offline_access") ?? true;
  const parameters = {
    client_id: provider.clientId,
    redirect_uri: redirectUriOf(env, provider.id),
    response_type: "code",
    state,
    nonce,
    code_challenge: challengeOf(verifier),
    code_challenge_method: "S256",
    // All three ask for a refresh token: the standard wants the scope and the prompt, and Google has its own word.
    scope: `openid email profile${knowsOffline ? " offline_access" : ""}`,
    prompt: "consent",
    access_type: "offline",
  };
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url.href;
}

/** Turns the answer that the browser brought back into who the provider says this is. */
export async function redeem(env: Env, provider: Provider, answer: URL, challenge: Challenge): Promise<Claims> {
  const [server, client] = [serverOf(provider), clientOf(provider)];
  try {
    const response = await oauth.authorizationCodeGrantRequest(
      server,
      client,
      authenticationOf(env, provider),
      oauth.validateAuthResponse(server, client, answer, challenge.state),
      redirectUriOf(env, provider.id),
      challenge.verifier,
      transport(provider.isOperators),
    );
    const granted = await oauth.processAuthorizationCodeResponse(server, client, response, {
      expectedNonce: challenge.nonce,
      requireIdToken: true,
    });
    const idToken = oauth.getValidatedIdTokenClaims(granted);
    if (!idToken || !/^[ -~]{1,255}$/.test(idToken.sub))
      throw new Error("its subject is not 1 to 255 ASCII characters");
    const described = await oauth.userInfoRequest(
      server,
      client,
      granted.access_token,
      transport(provider.isOperators),
    );
    const info = await oauth.processUserInfoResponse(server, client, idToken.sub, described);
    const { email: address, email_verified: isVerified } = info.email === undefined ? idToken : info;
    const email = Email.safeParse(address).data;
    return {
      subject: idToken.sub,
      name: DisplayName.safeParse(info.name ?? idToken.name).data ?? email ?? idToken.sub,
      email,
      isEmailVerified: isVerified === undefined ? undefined : String(isVerified) === "true",
      tokens: { version: 1, accessToken: granted.access_token, refreshToken: granted.refresh_token },
    };
  } catch (error) {
    refuse("unauthenticated", `${provider.label} did not sign you in: ${reasonOfFailure(error)}`);
  }
}

/** Gives the tokens to ask with next time, or undefined if the provider says no. Throws if it says neither. */
export async function askAgain(
  env: Env,
  provider: Provider,
  subject: string,
  tokens: ProviderTokens,
): Promise<ProviderTokens | undefined> {
  const [server, client] = [serverOf(provider), clientOf(provider)];
  if (!tokens.refreshToken) {
    const response = await oauth.userInfoRequest(server, client, tokens.accessToken, transport(provider.isOperators));
    if (response.status === 401 || response.status === 403) return void (await response.body?.cancel());
    await oauth.processUserInfoResponse(server, client, subject, response);
    return tokens;
  }
  const response = await oauth.refreshTokenGrantRequest(
    server,
    client,
    authenticationOf(env, provider),
    tokens.refreshToken,
    transport(provider.isOperators),
  );
  try {
    const granted = await oauth.processRefreshTokenResponse(server, client, response);
    if ((oauth.getValidatedIdTokenClaims(granted)?.sub ?? subject) !== subject) return undefined;
    return { ...tokens, accessToken: granted.access_token, refreshToken: granted.refresh_token ?? tokens.refreshToken };
  } catch (error) {
    if (error instanceof oauth.ResponseBodyError && error.error === "invalid_grant") return undefined;
    throw error;
  }
}
