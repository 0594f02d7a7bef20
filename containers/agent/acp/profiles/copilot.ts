import { valueAtPath } from "../../../../core/json.ts";
import { binaryPath, programPath } from "../../programs.ts";
import { MCP_SERVER_NAME, type Profile, TOOL_WAIT_MS } from "../profile.ts";

export const copilot: Profile = ({ agent, model, modelUrl, gatewayUrl, gatewayKey }) => {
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
    ],
    env: {
      // Its 235 MB were unpacked there once, and would otherwise be in each home.
      COPILOT_PKG_CACHE_HOME: programPath("copilot", "../unpacked"),
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_ALLOW_ALL: String(!agent.isReadOnly),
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
    hasFailed: (update) =>
      update.sessionUpdate === "agent_message_chunk"
        ? update.content.type === "text" && update.content.text.startsWith("Error: ")
        : undefined,
    exitCodeOf: (output) => valueAtPath(output, "contents.0.exitCode"),
  };
};
