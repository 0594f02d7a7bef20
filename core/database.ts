import { neon, neonConfig } from "@neondatabase/serverless";
import { DrizzleQueryError } from "drizzle-orm";
import { drizzle, type NeonHttpDatabase } from "drizzle-orm/neon-http";
import { messageOf, refuse } from "./errors.ts";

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

/** Why a query failed. The outer error's own message quotes the parameters, which are users' data. */
export function reasonOf(error: unknown): string {
  return messageOf(error instanceof DrizzleQueryError ? error.cause : error);
}

/** For a query that a caller waits for: a database that is away is a 503, and no fault of ours. */
export async function query<Result>(running: PromiseLike<Result>): Promise<Result> {
  try {
    return await running;
  } catch (error) {
    const isAway = /^(08|53|57|58|$)/.test(sqlStateOf(error) ?? "");
    if (!isAway) throw new Error(`A query failed: ${reasonOf(error)}`);
    console.error(`The database did not answer: ${reasonOf(error)}`);
    refuse("unavailable", "The database cannot be reached. Runs go on; try this request again shortly.");
  }
}
