// Requests to an OAuth token endpoint. Answers are read leniently: GitHub and Slack report errors with a 200, and
// others leave out `token_type`, all of which the library's own readers refuse.
import * as oauth from "oauth4webapi";
import { z } from "zod";
import { basicProof, type Credential, Token } from "../../core/connections/credential.ts";
import type { OAuth } from "../../core/connections/settings.ts";
import { failureOf, Mask, readBody, USER_AGENT } from "../../core/connections/upstream.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import { TOKEN_REQUEST_MAX_MS } from "../../core/limits.ts";
import { fetchOutside, type Reach } from "../../core/outbound.ts";

/** The standard's word, GitHub's and Slack's. A refused client is not among them: that can be mended for all at once. */
const DEAD_GRANT_ERRORS = ["invalid_grant", "bad_refresh_token", "invalid_refresh_token"];

const Tokens = z.object({
  access_token: Token,
  refresh_token: Token.optional().catch(undefined),
  expires_in: z.coerce.number().positive().max(1e10).optional().catch(undefined),
});

const Failure = z.object({ status: z.number().max(499), body: z.object({ error: z.enum(DEAD_GRANT_ERRORS) }) });

export function isDeadGrant(error: unknown): boolean {
  return error instanceof Refusal && Failure.safeParse(error.details).success;
}

function clientAuthOf(auth: OAuth, { clientId = "", clientSecret }: Credential, mask: Mask): oauth.ClientAuth {
  if (!clientSecret) return oauth.None();
  if (auth.clientAuthentication === "body") return oauth.ClientSecretPost(clientSecret);
  // The library's own also escapes "-", "_" and ".", which providers that decode nothing then refuse.
  const { value, secrets } = basicProof(encodeURIComponent(clientId), encodeURIComponent(clientSecret));
  mask.add(secrets);
  return (_server, _client, _body, headers) => headers.set("authorization", value);
}

/** Gives what changes in the credential. */
export async function requestTokens(
  auth: OAuth,
  credential: Credential,
  grantType: string,
  parameters: Record<string, string>,
  reach: Reach,
): Promise<Credential> {
  const { clientId = "", clientSecret, accessToken, refreshToken } = credential;
  const mask = new Mask().add([clientSecret, accessToken, refreshToken, parameters.code_verifier]);
  const askedAtMs = Date.now();
  const response = await oauth.genericTokenEndpointRequest(
    { issuer: auth.issuer ?? auth.tokenUrl, token_endpoint: auth.tokenUrl },
    { client_id: clientId },
    clientAuthOf(auth, credential, mask),
    grantType,
    { ...auth.tokenParameters, ...parameters },
    {
      headers: { "user-agent": USER_AGENT },
      signal: AbortSignal.timeout(TOKEN_REQUEST_MAX_MS),
      [oauth.allowInsecureRequests]: reach.mayReachPrivate,
      [oauth.customFetch]: (url, init) => fetchOutside(url, init, reach),
    },
  );
  const body = await readBody(response, new Mask());
  const { data } = Tokens.safeParse(body);
  if (response.ok && data) {
    return {
      accessToken: data.access_token,
      ...(data.refresh_token && { refreshToken: data.refresh_token }),
      expiresAt: data.expires_in ? new Date(askedAtMs + data.expires_in * 1000).toISOString() : undefined,
    };
  }
  // Nothing else of the answer is passed on, since it may hold a token in a form that we do not know.
  const said = z
    .object({ error: z.string(), error_description: z.string().optional().catch(undefined) })
    .safeParse(body);
  if (response.ok && !said.success) refuse("upstream_failed", "The token endpoint answered without an access_token.");
  throw failureOf("The token endpoint", response, mask.value(said.data ?? null), mask);
}
