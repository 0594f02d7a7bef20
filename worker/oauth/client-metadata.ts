// What a client says of itself: when it registers (RFC 7591), or in a document at the URL that is its id.
import QuickLRU from "quick-lru";
import { z } from "zod";
import { messageOf, refuse } from "../../core/errors.ts";
import { describeIssues } from "../../core/issues.ts";
import { cut } from "../../core/json.ts";
import { KIB } from "../../core/limits.ts";
import { DisplayName } from "../../core/names.ts";
import { bounded, fetchOutside } from "../../core/outbound.ts";

export const METADATA_MAX_BYTES = 16 * KIB;
const DOCUMENT_TIMEOUT_MS = 5000;
/** A document is kept this long, unless it asks not to be kept. */
const DOCUMENT_CACHE_MS = 5 * 60_000;

export interface Client {
  name: string;
  redirectUris: string[];
  /** The host that serves its document, which is all that is ever proven about a client. */
  publisher?: string;
}

export const ClientMetadata = z.object({
  // Invisible characters could reorder the sentence that a name stands in.
  client_name: z
    .string()
    .nullish()
    .transform((name) => name?.replace(/\p{Cf}/gu, "").trim() || "Unnamed client")
    .pipe(DisplayName),
  redirect_uris: z.array(z.string()).min(1).max(10),
  token_endpoint_auth_method: z.string().nullish(),
});

const ClientDocument = ClientMetadata.extend({
  client_id: z.string(),
  token_endpoint_auth_methods_supported: z.array(z.string()).default([]),
});

const documents = new QuickLRU<string, Client>({ maxSize: 200, maxAge: DOCUMENT_CACHE_MS });

export const isDocumentUrl = (clientId: string): boolean => clientId.startsWith("https://");

async function download(url: URL): Promise<{ document: unknown; mayKeep: boolean }> {
  // Whoever wrote the link chose this address, so not even the operator's people reach a private one by it.
  const response = await fetchOutside(
    url,
    {
      headers: { accept: "application/json", "user-agent": "Foldwork" },
      signal: AbortSignal.timeout(DOCUMENT_TIMEOUT_MS),
    },
    { mayReachPrivate: false },
  );
  if (response.status !== 200) {
    await response.body?.cancel();
    throw new Error(`It answered ${response.status}.`);
  }
  const mayKeep = !/no-store|no-cache|max-age=0/.test(response.headers.get("cache-control") ?? "");
  return { document: await bounded(response, METADATA_MAX_BYTES).json(), mayKeep };
}

async function readDocument(clientId: string): Promise<Client> {
  const url = new URL(clientId);
  if (url.href !== clientId || url.pathname === "/" || clientId.includes("#"))
    throw new Error("Its address must have a path, and no dot segment or fragment.");
  const { document, mayKeep } = await download(url);
  const { data, error } = ClientDocument.safeParse(document);
  if (error) throw new Error(describeIssues(error.issues, ""));
  if (data.client_id !== clientId) throw new Error("Its client_id is not its own address.");
  if (![data.token_endpoint_auth_method ?? "none", ...data.token_endpoint_auth_methods_supported].includes("none"))
    throw new Error('It must allow the token_endpoint_auth_method "none".');
  const client = { name: data.client_name, redirectUris: data.redirect_uris, publisher: url.host };
  if (mayKeep) documents.set(clientId, client);
  return client;
}

/** `beforeFetch` may refuse. */
export async function clientOfDocument(clientId: string, beforeFetch: () => Promise<void>): Promise<Client> {
  const known = documents.get(clientId);
  if (known) return known;
  await beforeFetch();
  return readDocument(clientId).catch((error) =>
    refuse("invalid_request", `The client's document at ${clientId} cannot be used. ${cut(messageOf(error), 300)}`),
  );
}
