import { refuse } from "../../core/errors.ts";
import { Bytes, type Contract, eventSchemaOf, type StreamedEvent, takesBody } from "../../core/operations/contract.ts";
import { authenticate } from "../access/authenticate.ts";
import { invoke } from "../operations/invoke.ts";
import type { RequestBody } from "./body.ts";
import { eventStreamResponse } from "./event-stream.ts";
import type { RequestContext } from "./route.ts";

/** Users' files are never shown as pages of this origin. */
const BYTES_HEADERS = { "content-type": "application/octet-stream", "x-content-type-options": "nosniff" };

async function fieldsOfBody(body: RequestBody): Promise<object> {
  const fields = (await body.json()) ?? {};
  if (typeof fields === "object" && !Array.isArray(fields)) return fields;
  refuse("invalid_request", "The request's body must be a JSON object.");
}

/** `?status=` is how forms and templates say that there is no filter. */
function fieldsOfQuery(query: object): object {
  return Object.fromEntries(Object.entries(query).filter(([, value]) => value !== ""));
}

export function serveOperation(contract: Contract): (context: RequestContext, body: RequestBody) => Promise<Response> {
  const isStream = eventSchemaOf(contract) !== undefined;
  const canResume = "lastEventId" in contract.input.shape;
  return async ({ req, env }, body) => {
    const credential = await authenticate(env, req.raw);
    const parameters: Record<string, string> = req.param();
    const lastEventId = canResume && req.header("last-event-id");
    if (lastEventId) parameters.lastEventId = lastEventId;
    const output = await invoke(contract, { env, credential, projectId: parameters.projectId }, async () =>
      Object.assign(takesBody(contract) ? await fieldsOfBody(body) : fieldsOfQuery(req.query()), parameters),
    );
    if (contract.output === Bytes) return new Response(output as ReadableStream, { headers: BYTES_HEADERS });
    if (isStream) return eventStreamResponse(output as AsyncIterable<StreamedEvent>);
    return Response.json(output);
  };
}
