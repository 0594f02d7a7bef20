import { neon, neonConfig } from "@neondatabase/serverless";
import { drizzle, type NeonHttpDatabase } from "drizzle-orm/neon-http";

export type Database = NeonHttpDatabase;

/** A database that hangs must not hold a request, or a shard's outbox, for ever. */
const QUERY_TIMEOUT_MS = 15_000;

neonConfig.fetchFunction = (url: string, init: RequestInit): Promise<Response> =>
  fetch(url, { ...init, signal: AbortSignal.timeout(QUERY_TIMEOUT_MS) });

/** `endpoint` replaces Neon's own address with a server that speaks the same protocol, as the local stack's does. */
export function openDatabase(connectionString: string, endpoint?: string): Database {
  if (endpoint) neonConfig.fetchEndpoint = endpoint;
  return drizzle(neon(connectionString));
}

/** Postgres's code for why a statement failed. Undefined when no answer came from Postgres. */
export function sqlStateOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const code = "code" in error ? error.code : undefined;
  return typeof code === "string" && /^[0-9A-Z]{5}$/.test(code) ? code : sqlStateOf(error.cause);
}
