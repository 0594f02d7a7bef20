// What a connection can do, as a model is told it. An MCP server's list is remembered, and so is its silence.
import QuickLRU from "quick-lru";
import { type HttpOperation, PLACEHOLDER } from "../../../../core/connections/settings.ts";
import { sha256Hex } from "../../../../core/ids.ts";
import { cut } from "../../../../core/json.ts";
import { KIB } from "../../../../core/limits.ts";
import { loadMcp } from "../../../connections/gateway.ts";
import type { Line } from "../../../connections/line.ts";
import type { AgentContext } from "../tool.ts";

const LIST_MAX_CHARACTERS = 256 * KIB;
const SCHEMA_MAX_CHARACTERS = 32 * KIB;
const DESCRIPTION_MAX_CHARACTERS = 4 * KIB;

export interface Action {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  isReading: boolean;
}

/** As JSON, so that no entry holds more memory than its length. */
const lists = new QuickLRU<string, string>({ maxSize: 24, maxAge: 5 * 60_000 });
const silent = new QuickLRU<string, true>({ maxSize: 500, maxAge: 60_000 });

export const isReading = ({ method }: HttpOperation): boolean => method === "GET" || method === "HEAD";

function actionOf([name, operation]: [string, HttpOperation]): Action {
  const { method, path, query = {}, headers = {}, otherArguments, format, description = "" } = operation;
  const placedIn = (text: string): string[] => Array.from(text.matchAll(PLACEHOLDER), ([, one]) => String(one));
  const body = isReading(operation) ? undefined : (operation.body ?? (format === "text" ? "body" : undefined));
  const placed = [path, ...Object.values(query), ...Object.values(headers)].flatMap(placedIn);
  const properties = Object.fromEntries([
    ...(otherArguments ?? []).map((other) => [other, {}]),
    ...placed.map((one) => [one, { type: "string" }]),
    ...(body ? [[body, { description: "The request's body" }]] : []),
  ]);
  const required = [...new Set([...placedIn(path), ...(body ? [body] : [])])];
  const place = body || !["POST", "PUT", "PATCH"].includes(method) ? "query" : "body";
  const others = otherArguments ? "" : ` Other arguments go into the ${place}.`;
  return {
    name,
    description: `${description}\n${method} ${path || "/"}.${others}`.trim(),
    inputSchema: { type: "object", properties, required, additionalProperties: !otherArguments },
    isReading: isReading(operation),
  };
}

async function fetchList(line: Line, maxMs?: number): Promise<Action[]> {
  const actions: Action[] = [];
  let characters = 0;
  for (const { name, description = "", inputSchema, annotations } of await (await loadMcp()).toolsOf(line, maxMs)) {
    const action = {
      name,
      description: cut(description, DESCRIPTION_MAX_CHARACTERS),
      inputSchema,
      isReading: annotations?.readOnlyHint === true,
    };
    const { length } = JSON.stringify(action);
    if (length > SCHEMA_MAX_CHARACTERS || name.length > 200 || characters + length > LIST_MAX_CHARACTERS) continue;
    characters += length;
    actions.push(action);
  }
  return actions;
}

/** With `maxMs`, a server that has lately failed to answer is not asked, and gives undefined. */
export async function actionsOf({ project }: AgentContext, line: Line, maxMs?: number): Promise<Action[] | undefined> {
  const { service, proof } = line.opened;
  if (service.kind !== "mcp") return Object.entries(service.operations ?? {}).map(actionOf);
  // A server may show each account other tools.
  const key = sha256Hex(JSON.stringify([project.projectId, line.name, service, proof?.value]));
  const known = lists.get(key);
  if (known) return JSON.parse(known);
  if (maxMs && silent.has(key)) return undefined;
  const actions = await fetchList(line, maxMs).catch((error) => {
    silent.set(key, true);
    throw error;
  });
  lists.set(key, JSON.stringify(actions));
  return actions;
}
