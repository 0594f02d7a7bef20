// Opens a program's session: the one that was carried here if the program can go on with it, and otherwise a new one.
import {
  type ClientContext,
  type InitializeResponse,
  type McpServer,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import type { HarnessSetting } from "../harness.ts";
import { type Launch, MCP_SERVER_NAME } from "./profile.ts";

export interface Session {
  sessionId: string;
  hasResumed: boolean;
  /** What the person should know of how it was opened. */
  notices: string[];
  hasInstructions: boolean;
  takesImages: boolean;
  takesSteering: boolean;
}

type Opened = Pick<NewSessionResponse, "configOptions">;

/** The message of a JSON-RPC error is often only "Internal error", with the cause in its data. */
export function wordsOf({ message, data }: RequestError): string {
  const { details, message: said = details } = Object(data);
  const cause = typeof data === "string" ? data : said;
  const words = typeof cause === "string" && !message.includes(cause) ? `${message}: ${cause}` : message;
  return words.replace(/^Internal error: /, "");
}

async function initialize(program: ClientContext): Promise<InitializeResponse> {
  const answer = await program.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: { session: { notices: {} }, _meta: { terminal_output: true } },
  });
  if (answer?.protocolVersion === PROTOCOL_VERSION) return answer;
  throw new RequestError(-32600, `It speaks version ${answer?.protocolVersion} of ACP, and not ${PROTOCOL_VERSION}.`);
}

async function configure(
  program: ClientContext,
  { sessionId, configOptions }: NewSessionResponse,
  { mode, options = {} }: Launch,
  effort: string | undefined,
): Promise<void> {
  const set = (configId: string, value: string): Promise<Opened> =>
    program.request("session/set_config_option", { sessionId, configId, value });
  if (mode) await program.request("session/set_mode", { sessionId, modeId: mode });
  // The levels of effort depend on the model, which may be one of the options.
  for (const [id, value] of Object.entries(options)) ({ configOptions } = await set(id, value));
  const option = configOptions?.find(({ category }) => category === "thought_level");
  if (!effort || option?.type !== "select" || option.id in options) return;
  const levels = option.options.flatMap((one) => ("group" in one ? one.options : one));
  if (levels.some(({ value }) => value === effort)) await set(option.id, effort);
}

export async function openSession(
  program: ClientContext,
  launch: Launch,
  { agent, workspace, gatewayUrl, gatewayKey }: HarnessSetting,
  carriedId: string | undefined,
): Promise<Session> {
  const { agentCapabilities: can = {}, _meta } = await initialize(program);
  const headers = [{ name: "Authorization", value: `Bearer ${gatewayKey}` }];
  const tools: McpServer = { type: "http", name: MCP_SERVER_NAME, url: `${gatewayUrl}/mcp`, headers };
  const takesSystemPrompt = !launch.hasInstructions && Boolean(can.sessionCapabilities?.systemPrompt);
  const content = [{ type: "text" as const, text: agent.instructions }];
  const request = {
    cwd: workspace,
    mcpServers: can.mcpCapabilities?.http ? [tools] : [],
    systemPrompt: takesSystemPrompt && agent.instructions ? { mode: "append" as const, content } : undefined,
    _meta: launch.sessionMeta,
  };

  const notices: string[] = [];
  const resume = can.sessionCapabilities?.resume ? "session/resume" : can.loadSession && "session/load";
  let opened: NewSessionResponse | undefined;
  if (carriedId !== undefined && resume) {
    try {
      opened = {
        ...(await program.request<Opened>(resume, { ...request, sessionId: carriedId })),
        sessionId: carriedId,
      };
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      notices.push(`${launch.name} could not resume its conversation, and was given a record of it: ${wordsOf(error)}`);
    }
  }
  const hasResumed = opened !== undefined;
  opened ??= await program.request<NewSessionResponse>("session/new", request);
  const { sessionId } = opened;
  // Without a title, it would pay a model to make one up.
  if (can.sessionCapabilities?.title) {
    await program.request("session/set_title", { sessionId, title: agent.name }).catch(console.error);
  }
  await configure(program, opened, launch, agent.effort);
  return {
    sessionId,
    hasResumed,
    notices,
    hasInstructions: launch.hasInstructions ?? takesSystemPrompt,
    takesImages: can.promptCapabilities?.image === true,
    takesSteering: Object(_meta?.steering).supported === true,
  };
}
