// OAuth has its own words for refusals, by which a client decides whether to sign in again (RFC 6749, section 5.2).
import { ERROR_STATUS, type ErrorBody, refuse } from "../../core/errors.ts";

export type OAuthError =
  | "invalid_request"
  | "invalid_client"
  | "invalid_grant"
  | "invalid_target"
  | "unsupported_grant_type"
  | "unsupported_response_type"
  | "invalid_redirect_uri"
  | "invalid_client_metadata";

export function refuseOAuth(oauthError: OAuthError, message: string): never {
  refuse(oauthError === "invalid_client" ? "unauthenticated" : "invalid_request", message, { oauthError });
}

/** Trouble that passes must not read as a bad token, or the client would throw its tokens away. */
export function oauthErrorResponse({ code, message, details }: ErrorBody): Response {
  const status = ERROR_STATUS[code];
  const { oauthError, retryAfterSeconds = 1 } = Object(details) as { oauthError?: string; retryAfterSeconds?: number };
  const mayPass = status === 429 || status >= 500;
  const error = oauthError ?? (mayPass ? "temporarily_unavailable" : "invalid_request");
  const response = Response.json({ error, error_description: message }, { status });
  if (mayPass) response.headers.set("retry-after", String(retryAfterSeconds));
  if (status === 401) response.headers.set("www-authenticate", 'Basic realm="oauth"');
  return response;
}
