// Answers Neon's SQL-over-HTTP protocol from any Postgres, so that the Worker has one driver everywhere.
// A request is one transaction. Its connection string carries the secret, and names the schema.
import { hash, timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { messageOf } from "../../../core/errors.ts";
import { type Backend, inTransaction, type Result } from "./backend.ts";

/** Neon's own limit. */
const REQUEST_MAX_BYTES = 64 * 1024 * 1024;
/** Shorter than the Worker's patience, so that it hears why. */
const TRANSACTION_TIMEOUT_MS = 12_000;

const Statement = z.object({ query: z.string(), params: z.array(z.string().nullable()) });
const Body = z.union([Statement, z.object({ queries: z.array(Statement) })]);

export interface BridgeOptions {
  backend: Backend;
  secret: string;
  schemas: string[];
}

type Reply = [status: number, body: object];

function authorizedSchema(request: IncomingMessage, { secret, schemas }: BridgeOptions): string | undefined {
  const url = URL.parse(String(request.headers["neon-connection-string"]));
  if (!url || !timingSafeEqual(hash("sha256", url.password, "buffer"), hash("sha256", secret, "buffer")))
    return undefined;
  return schemas.find((schema) => url.pathname === `/${schema}`);
}

function run(backend: Backend, schema: string, body: z.infer<typeof Body>): Promise<object> {
  return backend.withSession(
    (session) =>
      inTransaction(session, schema, async () => {
        if ("query" in body) return session.execute(body);
        const results: Result[] = [];
        for (const statement of body.queries) results.push(await session.execute(statement));
        return { results };
      }),
    TRANSACTION_TIMEOUT_MS,
  );
}

/** A FATAL error, such as a shutdown, ends the connection and says nothing about the statement. */
function isRefusedStatement(error: unknown): error is Error {
  return error instanceof Error && "severity" in error && error.severity !== "FATAL" && error.severity !== "PANIC";
}

async function answer(request: IncomingMessage, options: BridgeOptions): Promise<Reply> {
  const schema = authorizedSchema(request, options);
  if (!schema) return [401, { message: "The connection string is not one of this stack's." }];
  if (!(Number(request.headers["content-length"]) <= REQUEST_MAX_BYTES)) {
    return [413, { message: `A request must state its length, of at most ${REQUEST_MAX_BYTES} bytes.` }];
  }
  let body: z.infer<typeof Body>;
  try {
    body = Body.parse(JSON.parse((await buffer(request)).toString()));
  } catch (error) {
    return [400, { message: `The body must be {query, params} or {queries}: ${messageOf(error)}` }];
  }
  try {
    return [200, await run(options.backend, schema, body)];
  } catch (error) {
    // The driver takes the SQLSTATE and the other fields from a 400 alone.
    if (isRefusedStatement(error)) return [400, { ...error, message: error.message }];
    return [503, { message: `Postgres is not available: ${describeFailure(error)}` }];
  }
}

/** A host with several addresses fails with an error for each, and no message of its own. */
export function describeFailure(error: unknown): string {
  return error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error);
}

export function createBridge(options: BridgeOptions): Server {
  // Closing an idle connection would race with workerd's next use of it.
  return createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const [status, body] = await answer(request, options);
    response.statusCode = status;
    response.setHeader("content-type", "application/json").end(JSON.stringify(body));
  });
}
