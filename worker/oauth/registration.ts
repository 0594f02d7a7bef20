// Anyone may register, so a registration proves nothing and should cost nothing. A client's id is the digest of its
// name and redirect URIs, and then the hash of its secret if it wants one: only a new kind of client adds a row.
import { and, eq, inArray, lt, sql } from "drizzle-orm";
import { query } from "../../core/database.ts";
import { newToken, sha256Hex } from "../../core/ids.ts";
import { describeIssues } from "../../core/issues.ts";
import { cut } from "../../core/json.ts";
import { directoryOf } from "../../core/placement.ts";
import { registrations } from "../../core/schema/directory-oauth.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { RequestBody } from "../http/body.ts";
import type { RequestContext } from "../http/route.ts";
import type { Statement } from "../members/change.ts";
import { clientOf } from "../sign-in/client-address.ts";
import { LIMITS, spend } from "../sign-in/rate-limit.ts";
import { comparableRedirect } from "./addresses.ts";
import { type Client, ClientMetadata, METADATA_MAX_BYTES } from "./client-metadata.ts";
import { refuseOAuth } from "./errors.ts";

const UNUSED_DAYS = 30;
const USED_DAYS = 400;
const PRUNED_AT_ONCE = 20;

export const SECRET_METHODS = ["client_secret_basic", "client_secret_post"];

const shortHash = (text: string): string => sha256Hex(text).slice(0, 32);

function partsOf(clientId: string): { digest: string; secretHash: string | undefined } {
  const [, digest = "", secretHash] = /^client_([0-9a-f]{32})(?:_([0-9a-f]{32}))?$/.exec(clientId) ?? [];
  return { digest, secretHash };
}

export function checkClientSecret(clientId: string, secret: string | undefined): void {
  const { secretHash } = partsOf(clientId);
  if (secretHash && secretHash !== shortHash(secret ?? ""))
    refuseOAuth("invalid_client", "That is not this client's secret.");
}

export async function registeredClient(env: Env, clientId: string): Promise<Client | undefined> {
  const isIt = eq(registrations.digest, partsOf(clientId).digest);
  const [row] = await query(directoryOf(env).select().from(registrations).where(isIt));
  return row;
}

const inDays = (days: number): Date => new Date(Date.now() + days * 86_400_000);

/** Writes at most once a day, since every copy of a popular client comes by here. */
function keepFor(env: Env, digest: string, days: number): Statement & PromiseLike<unknown> {
  return directoryOf(env)
    .update(registrations)
    .set({ expiresAt: inDays(days) })
    .where(and(eq(registrations.digest, digest), lt(registrations.expiresAt, inDays(days - 1))));
}

/** For a client that has just been given tokens. */
export function keepRegistration(env: Env, clientId: string): Statement {
  return keepFor(env, partsOf(clientId).digest, USED_DAYS);
}

async function store({ env, req }: RequestContext, digest: string, client: Client): Promise<void> {
  const directory = directoryOf(env);
  const known = directory.select({ one: sql`1` }).from(registrations).where(eq(registrations.digest, digest));
  const [, rows] = await query(directory.batch([keepFor(env, digest, UNUSED_DAYS), known]));
  if (rows.length > 0) return;
  await spend(env, [LIMITS.registrations, ""], [LIMITS.registrationsOfClient, clientOf(env, req.raw)]);
  const expired = directory
    .select({ digest: registrations.digest })
    .from(registrations)
    .where(lt(registrations.expiresAt, new Date()))
    .limit(PRUNED_AT_ONCE)
    .for("update", { skipLocked: true });
  await query(
    directory.batch([
      directory.delete(registrations).where(inArray(registrations.digest, expired)),
      directory
        .insert(registrations)
        .values({ digest, ...client, expiresAt: inDays(UNUSED_DAYS) })
        .onConflictDoNothing(),
    ]),
  );
}

export async function register(context: RequestContext, body: RequestBody): Promise<Response> {
  await body.bytes(METADATA_MAX_BYTES);
  const { data, error } = ClientMetadata.safeParse(await body.json());
  if (error) refuseOAuth("invalid_client_metadata", describeIssues(error.issues, ""));
  const redirectUris = data.redirect_uris.map(
    (uri) =>
      comparableRedirect(uri) ??
      refuseOAuth(
        "invalid_redirect_uri",
        `${cut(uri, 100)} must use https, http on loopback or an app's own scheme, in at most 500 ASCII characters with no fragment.`,
      ),
  );
  const client = { name: data.client_name, redirectUris: [...new Set(redirectUris)].sort() };
  const digest = shortHash(JSON.stringify(client));
  await store(context, digest, client);
  const method = SECRET_METHODS.find((name) => name === data.token_endpoint_auth_method);
  const secret = method && newToken();
  const registered = {
    client_id: secret ? `client_${digest}_${shortHash(secret)}` : `client_${digest}`,
    client_id_issued_at: Math.floor(Date.now() / 1000),
    ...(secret && { client_secret: secret, client_secret_expires_at: 0 }),
    client_name: client.name,
    redirect_uris: data.redirect_uris,
    token_endpoint_auth_method: method ?? "none",
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
  };
  return Response.json(registered, { status: 201, headers: { "cache-control": "no-store" } });
}
