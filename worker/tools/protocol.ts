// MCP's Streamable HTTP without sessions, for clients of both the current protocol and those of 2025.

import {
  type CallToolResult,
  type CreateMcpHandlerOptions,
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { ERROR_STATUS, Refusal } from "../../core/errors.ts";
import type { RequestBody } from "../http/body.ts";
import { errorBodyOf } from "../http/route.ts";
import { failure } from "./answers.ts";

/** Well under the minute after which most clients give up on a request. */
export const WAIT_DEFAULT_MS = 25_000;
export const WAIT_LONGEST_MS = 50_000;

export const WaitSeconds = z
  .number()
  .min(0)
  .max(WAIT_LONGEST_MS / 1000)
  .default(WAIT_DEFAULT_MS / 1000)
  .describe("The longest to wait");

export async function exchange(
  request: Request,
  body: RequestBody,
  createServer: (method: unknown) => Server | Promise<Server>,
  options?: CreateMcpHandlerOptions,
): Promise<Response> {
  let parsedBody: unknown;
  try {
    if (request.method === "POST") parsedBody = (await body.json()) ?? null;
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "invalid_json")) throw error;
    const { message } = error;
    return Response.json(
      { jsonrpc: "2.0", id: null, error: { code: ProtocolErrorCode.ParseError, message } },
      { status: 400 },
    );
  }
  const server = await createServer(Reflect.get(Object(parsedBody), "method"));
  return createMcpHandler(() => server, options).fetch(request, { parsedBody });
}

/** The library would send the message of any error, our own faults included. */
export function answering<Parts extends unknown[], Result>(
  handle: (...parts: Parts) => Promise<Result>,
): (...parts: Parts) => Promise<Result> {
  return (...parts) =>
    handle(...parts).catch((error) => {
      if (error instanceof ProtocolError) throw error;
      const { code, message } = errorBodyOf(error);
      const isOurs = ERROR_STATUS[code] >= 500;
      throw new ProtocolError(isOurs ? ProtocolErrorCode.InternalError : ProtocolErrorCode.InvalidParams, message);
    });
}

/** The protocol wants an unknown tool as an error of its own, and all else as a result that a model can read. */
export function refuseUnknownTool(message: string): never {
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
}

export function toolErrorOf(error: unknown): CallToolResult {
  if (error instanceof ProtocolError) throw error;
  const { code, message, details } = errorBodyOf(error);
  const result = failure(details === undefined ? message : `${message}\n${JSON.stringify(details)}`);
  return { ...result, _meta: { "foldwork/errorCode": code } };
}

/** Undefined where the client has not asked for progress. No total is known, so it only counts up. */
export function progressOf({ mcpReq }: ServerContext): ((message: string) => Promise<void>) | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  return (message) =>
    mcpReq
      .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } })
      // It fails when the client has gone.
      .catch(() => {});
}
