import type { Context, Hono } from "hono";
import { ERROR_STATUS, type ErrorBody, Refusal } from "../../core/errors.ts";
import type { Env } from "../../durable-objects/env.ts";
import { RequestBody } from "./body.ts";

export type App = Hono<{ Bindings: Env }>;
export type RequestContext = Context<{ Bindings: Env }>;

/** What a caller is told of an error. Our own faults are logged, and shown only as such. */
export function errorBodyOf(error: unknown): ErrorBody {
  if (error instanceof Refusal) return error.toJSON();
  console.error(error);
  // The runtime marks the errors of an object that was reset or is overloaded.
  const isPassing = ["retryable", "overloaded", "durableObjectReset"].some((mark) => Reflect.get(Object(error), mark));
  return isPassing
    ? { code: "unavailable", message: "A part of the server is restarting or overloaded. Try again shortly." }
    : { code: "internal", message: "The server failed through a fault of its own, which its log describes." };
}

function errorResponse(error: ErrorBody): Response {
  const response = Response.json({ error }, { status: ERROR_STATUS[error.code] });
  if (error.code === "unauthenticated") response.headers.set("www-authenticate", "Bearer");
  if (error.code === "unavailable") response.headers.set("retry-after", "1");
  const seconds: unknown = Reflect.get(Object(error.details), "retryAfterSeconds");
  if (seconds) response.headers.set("retry-after", String(seconds));
  const allowed: unknown = Reflect.get(Object(error.details), "allow");
  if (Array.isArray(allowed)) response.headers.set("allow", allowed.join(", "));
  return response;
}

/** Gives every route the same body limits and, unless it has its own, the same form of error. */
export function route(
  serve: (context: RequestContext, body: RequestBody) => Promise<Response>,
  refusal: (error: ErrorBody) => Response = errorResponse,
): (context: RequestContext) => Promise<Response> {
  return async (context) => {
    const body = new RequestBody(context.req.raw);
    try {
      return await serve(context, body);
    } catch (error) {
      // It fails when the sender has gone, and then there is nobody to answer.
      await body.discard().catch(() => {});
      return refusal(errorBodyOf(error));
    }
  };
}
