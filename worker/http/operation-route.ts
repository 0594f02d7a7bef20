import { refuse } from "../../core/errors.ts";
import {
  Bytes,
  type Contract,
  eventSchemaOf,
  headersOf,
  type StreamedEvent,
  takesBody,
  takesRawBody,
} from "../../core/operations/contract.ts";
import { authenticate } from "../access/authenticate.ts";
import { invoke } from "../operations/invoke.ts";
import type { RequestBody } from "./body.ts";
import { eventSocketResponse } from "./event-socket.ts";
import { eventStreamResponse } from "./event-stream.ts";
import type { RequestContext } from "./route.ts";

/** Users' files are never shown as pages of this origin. */
const BYTES_HEADERS = {
  "content-type": "application/octet-stream",
  "x-content-type-options": "nosniff",
  "content-disposition": "attachment",
  "content-security-policy": "sandbox; default-src 'none'",
  "cache-control": "private, no-store",
};

async function fieldsOfBody(body: RequestBody): Promise<object> {
  const fields = (await body.json()) ?? {};
  if (typeof fields === "object" && !Array.isArray(fields)) return fields;
  refuse("invalid_request", "The request's body must be a JSON object.");
}

/** `?status=` is how forms and templates say that there is no filter. A condition must not vanish in that way. */
function fieldsOfQuery(query: object): object {
  return Object.fromEntries(Object.entries(query).filter(([name, value]) => value !== "" || name === "ifVersion"));
}

function fieldsOfRawBody({ req }: RequestContext, body: RequestBody): object {
  const encoding = req.header("content-encoding") ?? "identity";
  if (encoding !== "identity") refuse("invalid_request", "Send the bytes as they are, with no Content-Encoding.");
  return { contentType: req.header("content-type") || undefined, ...fieldsOfQuery(req.query()), body: body.chunks() };
}

/** The router passes on an escape that it cannot decode, which would give one path two spellings. */
function checkEscapes(url: string): void {
  try {
    decodeURIComponent(new URL(url).pathname);
  } catch {
    refuse("invalid_request", 'The path is not percent-encoded UTF-8. Write a "%" of its own as "%25".');
  }
}

/** A condition that was passed over would overwrite the very change that it was sent to protect. */
async function checkCondition({ req }: RequestContext, body: RequestBody, isJson: boolean): Promise<void> {
  const misplaced =
    req.header("if-match") ??
    req.header("if-none-match") ??
    (isJson
      ? req.query("ifVersion")
      : req.method === "DELETE"
        ? Reflect.get(await fieldsOfBody(body), "ifVersion")
        : undefined);
  if (misplaced !== undefined)
    refuse("invalid_request", `Send the condition as ifVersion, in the ${isJson ? "JSON body" : "query"}.`);
}

export function serveOperation(contract: Contract): (context: RequestContext, body: RequestBody) => Promise<Response> {
  const isStream = eventSchemaOf(contract) !== undefined;
  const canResume = "lastEventId" in contract.input.shape;
  const isRaw = takesRawBody(contract);
  const isJson = takesBody(contract);
  const isConditional = "ifVersion" in contract.input.shape;
  return async (context, body) => {
    const { req, env } = context;
    const credential = await authenticate(env, req.raw);
    const parameters: Record<string, string> = req.param();
    if (parameters.path?.includes("%")) checkEscapes(req.url);
    const lastEventId = canResume && req.header("last-event-id");
    if (lastEventId) parameters.lastEventId = lastEventId;
    const leaving = isStream ? new AbortController() : undefined;
    const call = { env, credential, projectId: parameters.projectId, left: leaving?.signal };
    const output = await invoke(contract, call, async () => {
      if (isConditional) await checkCondition(context, body, isJson);
      return Object.assign(
        isJson ? await fieldsOfBody(body) : isRaw ? fieldsOfRawBody(context, body) : fieldsOfQuery(req.query()),
        parameters,
      );
    });
    if (contract.output === Bytes)
      return new Response(output as ReadableStream, { headers: { ...BYTES_HEADERS, ...headersOf(output as object) } });
    if (!leaving) return Response.json(output);
    const respond = req.header("upgrade")?.toLowerCase() === "websocket" ? eventSocketResponse : eventStreamResponse;
    return respond(output as AsyncIterable<StreamedEvent>, leaving);
  };
}
