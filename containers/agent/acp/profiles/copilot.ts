import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { valueAtPath } from "../../../../core/json.ts";
import { binaryPath, programPath } from "../../programs.ts";
import { MCP_SERVER_NAME, type Profile, TOOL_WAIT_MS } from "../profile.ts";

export const copilot: Profile = ({ agent, home, model, modelUrl, gatewayUrl, gatewayKey }) => {
  /** The lines of its record that are events of these types. */
  const eventsOf = async (sessionId: string, ...types: string[]): Promise<string[]> => {
    const record = await readFile(join(home, ".copilot/session-state", sessionId, "events.jsonl"), "utf8");
    return record.split("\n").filter((line) => types.some((type) => line.startsWith(`{"type":"${type}"`)));
  };
  const headers = { Authorization: `Bearer ${gatewayKey}` };
  // ACP has no way to set the timeout.
  const tools = { type: "http", url: `${gatewayUrl}/mcp`, headers, tools: ["*"], timeout: TOOL_WAIT_MS };
  return {
    name: "Copilot",
    command: [
      binaryPath("copilot"),
      "--acp",
      `--model=${model}`,
      ...(agent.effort ? ["--reasoning-effort", agent.effort] : []),
      // A request that the adapter refused would end its turn.
      ...(agent.isReadOnly ? ["--deny-tool=shell", "--deny-tool=write"] : []),
    ],
    env: {
      // Its 235 MB were unpacked there once, and would otherwise be in each home.
      COPILOT_PKG_CACHE_HOME: programPath("copilot", "../unpacked"),
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_ALLOW_ALL: String(!agent.isReadOnly),
      // It would offer the tools of its last start, and so lack `submit_result`.
      COPILOT_MCP_TOOL_CACHE: "false",
      // A resumed session would go on naming the model that it had.
      COPILOT_PROVIDER_WIRE_MODEL: model,
      COPILOT_PROVIDER_TYPE: agent.api,
      COPILOT_PROVIDER_BASE_URL: agent.api === "openai" ? `${modelUrl}/v1` : modelUrl,
      COPILOT_PROVIDER_API_KEY: gatewayKey,
      ...(agent.api === "openai" && { COPILOT_PROVIDER_WIRE_API: "responses" }),
    },
    files: { ".copilot/mcp-config.json": JSON.stringify({ mcpServers: { [MCP_SERVER_NAME]: tools } }) },
    // Without the locks, which name a process of the sandbox that has gone.
    state: [".copilot/session-state/*/!(inuse.*)"],
    hasRecorded: async (sessionId, toolCallId) =>
      (await eventsOf(sessionId, "tool.execution_complete")).some((line) => line.includes(`"${toolCallId}"`)),
    async isModelsText(sessionId, text): Promise<boolean> {
      const last = (await eventsOf(sessionId, "assistant.message", "session.error")).at(-1);
      return String(valueAtPath(JSON.parse(String(last)), "data.content")).includes(text);
    },
    hasFailed: (update) =>
      update.sessionUpdate === "agent_message_chunk"
        ? update.content.type === "text" && update.content.text.startsWith("Error: ")
        : undefined,
    exitCodeOf: (output) => valueAtPath(output, "contents.0.exitCode"),
  };
};
