// OAuth's authorization code flow, with PKCE. The callback exchanges nothing: the caller who began it brings the code
// from the browser. So a link that is passed to somebody else cannot put that person's account into a connection.
import { calculatePKCECodeChallenge, generateRandomCodeVerifier, generateRandomState } from "oauth4webapi";
import type { Credential } from "../../core/connections/credential.ts";
import { destinationOf, type OAuth } from "../../core/connections/settings.ts";
import { refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import type { Reach } from "../../core/outbound.ts";
import { requestTokens } from "./oauth.ts";
import type { Standing } from "./standing.ts";
import type { Key } from "./table.ts";

const LIFETIME_MS = 15 * 60_000;
/** Past this, no more begin until some have finished or expired. */
const PENDING_MAX_COUNT = 5000;

export interface Pending extends Key {
  callerId: string;
  destination: string;
  clientId: string;
  redirectUrl: string;
  verifier: string;
}

export interface Begun {
  url: string;
  redirectUrl: string;
  expiresAt: string;
}

function flowOf({ row, service, credential: { clientId }, problem }: Standing): {
  auth: OAuth;
  authorizeUrl: URL;
  clientId: string;
  destination: string;
} {
  if (service?.auth.type !== "oauth2" || service.auth.grant !== "authorization_code" || !service.auth.authorizeUrl)
    refuse("wrong_state", `${row.name} cannot be authorized: that takes auth of type oauth2, with an authorizeUrl.`);
  if (!clientId) refuse("wrong_state", `${row.name} cannot be authorized. ${problem}`);
  const authorizeUrl = new URL(service.auth.authorizeUrl);
  return { auth: service.auth, authorizeUrl, clientId, destination: destinationOf(service) };
}

/** Before the code goes anywhere, and again before its tokens are stored. */
export function checkUnchanged(standing: Standing, pending: Pending): void {
  const { destination, clientId } = flowOf(standing);
  if (destination !== pending.destination || clientId !== pending.clientId)
    refuse("wrong_state", `${pending.name} has changed since this authorization began. Begin again.`);
}

export function exchangeCode(
  standing: Standing,
  pending: Pending,
  answer: URLSearchParams,
  reach: Reach,
): Promise<Credential> {
  checkUnchanged(standing, pending);
  const { auth, authorizeUrl } = flowOf(standing);
  const [code, issuer] = [answer.get("code"), answer.get("iss")];
  // Providers share one callback, so one of them could have sent the person on to another to get its code.
  if (issuer !== null && (auth.issuer ? issuer !== auth.issuer : URL.parse(issuer)?.origin !== authorizeUrl.origin))
    refuse("forbidden", `The answer is from ${cut(issuer, 200)}. If that is the provider's issuer, set auth.issuer.`);
  const reason = [answer.get("error") ?? "no code", answer.get("error_description") ?? []].flat().join(": ");
  if (!code) refuse("upstream_refused", `The provider did not grant access (${cut(reason, 300)}).`);
  const parameters = { code, redirect_uri: pending.redirectUrl, code_verifier: pending.verifier };
  return requestTokens(auth, standing.credential, "authorization_code", parameters, reach);
}

export class Authorizations {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  async begin(standing: Standing, callerId: string, ownRedirectUrl: string, loopbackPort?: number): Promise<Begun> {
    const { auth, authorizeUrl: url, clientId, destination } = flowOf(standing);
    const { redirectUrl = ownRedirectUrl, scopes } = auth;
    const verifier = generateRandomCodeVerifier();
    const state = generateRandomState() + (loopbackPort ? `.${loopbackPort}` : "");
    const parameters = {
      ...(scopes && { scope: scopes.join(" ") }),
      ...auth.authorizeParameters,
      response_type: "code",
      client_id: clientId,
      redirect_uri: redirectUrl,
      state,
      code_challenge: await calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    };
    for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);

    this.#sql.exec("DELETE FROM authorizations WHERE expires_at <= ?", Date.now());
    if (Number(this.#sql.exec("SELECT count(*) AS count FROM authorizations").one().count) >= PENDING_MAX_COUNT)
      refuse("over_limit", `${PENDING_MAX_COUNT} authorizations are under way. Try again in some minutes.`);
    const { memberId, name } = standing.row;
    const pending: Pending = { memberId, name, callerId, destination, clientId, redirectUrl, verifier };
    const expiresAtMs = Date.now() + LIFETIME_MS;
    this.#sql.exec("INSERT INTO authorizations VALUES (?, ?, ?)", state, JSON.stringify(pending), expiresAtMs);
    return { url: url.href, redirectUrl, expiresAt: new Date(expiresAtMs).toISOString() };
  }

  /** Each can be taken once. */
  take(state: string, callerId: string, memberId: string): Pending {
    const [found] = this.#sql.exec<{ pending: string }>(
      "SELECT pending FROM authorizations WHERE state = ? AND expires_at > ?",
      state,
      Date.now(),
    );
    const pending: Pending | undefined = found && JSON.parse(found.pending);
    if (pending?.callerId !== callerId || pending.memberId !== memberId)
      refuse("not_found", "You have no authorization under way with that state. It may have expired: begin again.");
    this.#sql.exec("DELETE FROM authorizations WHERE state = ?", state);
    return pending;
  }
}
