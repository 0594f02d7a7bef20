// The gateway: finds the caller's connection, applies the tool policies, and makes the call with the credential.
import { verdictOf } from "../../core/access/tool-policy.ts";
import { type Arguments, requestOf } from "../../core/connections/request.ts";
import { readBody, readFailure } from "../../core/connections/upstream.ts";
import { refuse } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import { type Handlers, pageByName } from "../operations/handler.ts";
import { passPolicy } from "./asks.ts";
import { Line } from "./line.ts";

/** The client library builds its schemas as it loads, which would slow every start. */
export const loadMcp = (): Promise<typeof import("./mcp.ts")> => import("./mcp.ts");

/** Refuses an unknown operation and unfit arguments at once, so that nobody is asked about them. */
export function prepare(line: Line, action: string, args: Arguments): () => Promise<unknown> {
  const { kind, baseUrl, operations = {} } = line.opened.service;
  if (kind === "mcp") return async () => (await loadMcp()).callTool(line, action, args);
  const operation = Object.hasOwn(operations, action) ? operations[action] : undefined;
  if (!operation) {
    const known = cut(Object.keys(operations).join(", "), 500) || "none";
    refuse("not_found", `${line.name} has no operation ${JSON.stringify(action)}. It has: ${known}.`);
  }
  const request = requestOf(baseUrl, operation, args);
  return () =>
    line.within(async (signal) => {
      const response = await line.send(request, signal);
      const wantsAll = operation.result === "response";
      if (!response.ok && !(wantsAll && response.status === 304))
        throw await readFailure(line.name, response, line.mask);
      const body = await readBody(response, line.mask);
      if (!wantsAll) return body;
      // A session's cookie is a credential too.
      const headers = Object.fromEntries([...response.headers].filter(([name]) => name !== "set-cookie"));
      return { status: response.status, headers: line.mask.value(headers), body };
    });
}

export const gatewayHandlers: Pick<Handlers<"connections">, "call" | "actions"> = {
  call: async ({ alias, action, args, waitMs }, context) => {
    const line = await Line.open(context, alias, action);
    const makeCall = prepare(line, action, args);
    await passPolicy(context, line, { action, args, waitMs });
    return makeCall();
  },

  actions: async ({ alias, limit, cursor }, context) => {
    const line = await Line.open(context, alias);
    const { service, policies } = line.opened;
    const actions =
      service.kind === "mcp"
        ? await (await loadMcp()).listTools(line)
        : Object.entries(service.operations ?? {}).map(([name, { description }]) => ({ name, description }));
    const views = actions.map((action) => ({ ...action, verdict: verdictOf(policies, action.name) }));
    return pageByName(views, { limit, cursor });
  },
};
