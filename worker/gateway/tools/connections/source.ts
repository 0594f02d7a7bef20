// An agent's connections as its tools. What cannot be a tool of its own is reached through `use_connection`.
import { z } from "zod";
import { aliasOf, hasAnyName } from "../../../../core/access/access.ts";
import { Refusal } from "../../../../core/errors.ts";
import { cut } from "../../../../core/json.ts";
import { KIB } from "../../../../core/limits.ts";
import type { Line } from "../../../connections/line.ts";
import { textBlock } from "../../../tools/answers.ts";
import { defineTool } from "../define.ts";
import type { AgentContext, AgentTool } from "../tool.ts";
import { type Action, actionsOf } from "./actions.ts";
import { callConnection, openWithConsent } from "./call.ts";
import { lacksConsent } from "./consent.ts";
import { isPortable, toolNameOf } from "./names.ts";
import { mayOnlyRead, namesOf, openLine, reachOf, verdictOn } from "./reach.ts";

const CONNECTIONS_MAX_COUNT = 20;
/** OpenAI takes 128 tools in all. */
const TOOLS_MAX_COUNT = 64;
const TOOLS_MAX_CHARACTERS = 128 * KIB;
/** All connections are asked at once, so a turn waits no longer than this for them. */
const LISTING_MAX_MS = 2000;

interface Listed {
  /** What the agent calls it by. */
  label: string;
  /** Undefined where they are not known. */
  actions?: Action[];
}

const offered = (context: AgentContext, line: Line, actions: Action[]): Action[] =>
  actions.filter(
    ({ name, isReading }) => verdictOn(context, line, name) !== "deny" && (isReading || !mayOnlyRead(context)),
  );

/** Undefined for a connection that does not exist. */
async function list(context: AgentContext, label: string): Promise<Listed | undefined> {
  const find = async (): Promise<Listed> => {
    const line = await openLine(context, label);
    if (line.opened.service.kind === "mcp" && (await lacksConsent(context, line))) return { label };
    const actions = await actionsOf(context, line, LISTING_MAX_MS);
    return { label, actions: actions && offered(context, line, actions) };
  };
  // A token's renewal can be slow too. The margin lets a server's own silence be remembered first.
  const late = new AbortController();
  const tooLate = scheduler.wait(LISTING_MAX_MS + 500, { signal: late.signal }).then(() => ({ label }));
  try {
    return await Promise.race([find(), tooLate]);
  } catch (error) {
    // `use_connection` tells the cause.
    return error instanceof Refusal && error.code === "not_found" ? undefined : { label };
  } finally {
    late.abort();
  }
}

function toolOf(label: string, { name, description, inputSchema, isReading }: Action): AgentTool {
  return {
    name: toolNameOf(label, name),
    description: `[${name} of the connection ${label}] ${description}`,
    inputSchema: { properties: {}, ...inputSchema },
    isReadOnly: isReading,
    call: (input, call) => callConnection(call, label, name, input as Record<string, unknown>),
  };
}

const useConnection = defineTool({
  name: "use_connection",
  description:
    "Reaches a connection to an outside service, also where its operations are not among your tools. With `connection` alone it lists them, or says what is wrong. With `operation` it calls one.",
  isReadOnly: false,
  input: z.object({
    connection: z.string().min(1).max(500),
    operation: z.string().min(1).max(200).optional(),
    arguments: z.record(z.string(), z.unknown()).default({}),
  }),
  async run({ connection, operation, arguments: args }, call) {
    if (operation) return callConnection(call, connection, operation, args);
    const line = await openWithConsent(call, connection);
    return { content: [textBlock(JSON.stringify(offered(call, line, (await actionsOf(call, line)) ?? [])))] };
  },
});

/** An alias stands for the sender's one connection under it. */
function labelsOf(names: string[]): string[] {
  const byAlias = Map.groupBy(names, aliasOf);
  return names.map((name) => (byAlias.get(aliasOf(name))?.length === 1 ? aliasOf(name) : name));
}

export async function connectionTools(context: AgentContext): Promise<AgentTool[]> {
  if (!hasAnyName(reachOf(context))) return [];
  const labels = labelsOf(await namesOf(context));
  const listed = await Promise.all(labels.slice(0, CONNECTIONS_MAX_COUNT).map((label) => list(context, label)));
  const partial = new Set(listed.flatMap((one) => (one && !one.actions ? one.label : [])));
  // The first of each connection, then the second of each, so that a large one crowds out no other.
  const ranked = listed
    .flatMap((one) => one?.actions?.map((action, rank) => ({ label: one.label, action, rank })) ?? [])
    .sort((a, b) => a.rank - b.rank);
  const tools: AgentTool[] = [];
  let characters = 0;
  for (const { label, action } of ranked) {
    const size = tools.length < TOOLS_MAX_COUNT ? JSON.stringify(action).length : Infinity;
    if (characters + size > TOOLS_MAX_CHARACTERS || !isPortable(action.inputSchema)) partial.add(label);
    else {
      tools.push(toolOf(label, action));
      characters += size;
    }
  }
  const others = cut([...partial, ...labels.slice(CONNECTIONS_MAX_COUNT)].join(", "), 2 * KIB);
  const description = `${useConnection.description}${others && ` These have operations that only this reaches: ${others}.`}`;
  return [...tools, { ...useConnection, description, isReadOnly: mayOnlyRead(context) }];
}
