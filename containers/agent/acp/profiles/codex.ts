import { globSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { valueAtPath } from "../../../../core/json.ts";
import { programPath } from "../../programs.ts";
import { MCP_SERVER_NAME, type Profile, TOOL_WAIT_MS } from "../profile.ts";

const UNWANTED_FEATURES = [
  // They need OpenAI's own servers, or a tier that the gateway refuses.
  "apps",
  "plugins",
  "image_generation",
  "fast_mode",
  "ultrafast_mode",
  // It would go on working between turns, when the gateway is closed.
  "goals",
  // A turn would never fail.
  "unbounded_connection_retries",
];

export const codex: Profile = ({ agent, home, model, modelUrl, gatewayUrl, gatewayKey }) => {
  const settings = {
    model,
    // For a model that Codex does not know, and so offers no levels for.
    model_reasoning_effort: agent.effort === "max" ? "high" : agent.effort,
    // Never the provider's own name: a conversation cannot be resumed under another.
    model_provider: "foldwork",
    "model_providers.foldwork.name": "Foldwork",
    "model_providers.foldwork.base_url": `${modelUrl}/v1`,
    "model_providers.foldwork.wire_api": "responses",
    "model_providers.foldwork.env_key": "FOLDWORK_GATEWAY_KEY",
    // This entry replaces the one given over ACP, which has no way to set the timeout.
    [`mcp_servers.${MCP_SERVER_NAME}.url`]: `${gatewayUrl}/mcp`,
    [`mcp_servers.${MCP_SERVER_NAME}.bearer_token_env_var`]: "FOLDWORK_GATEWAY_KEY",
    [`mcp_servers.${MCP_SERVER_NAME}.tool_timeout_sec`]: TOOL_WAIT_MS / 1000,
    [`mcp_servers.${MCP_SERVER_NAME}.required`]: true,
    web_search: "disabled",
    check_for_update_on_startup: false,
    "analytics.enabled": false,
    ...Object.fromEntries(UNWANTED_FEATURES.map((name) => [`features.${name}`, false])),
  };
  // TOML reads these values as JSON writes them.
  const lines = Object.entries(settings).flatMap(([key, value]) =>
    value === undefined ? [] : `${key} = ${JSON.stringify(value)}\n`,
  );
  return {
    name: "Codex",
    command: [process.execPath, programPath("codex", ".bin/codex-acp")],
    // Its own sandbox would shut commands off from the registry and the relay.
    env: { FOLDWORK_GATEWAY_KEY: gatewayKey, INITIAL_AGENT_MODE: "agent-full-access", NO_BROWSER: "1" },
    files: { ".codex/config.toml": lines.join("") },
    state: [".codex/sessions"],
    async hasRecorded(sessionId, toolCallId): Promise<boolean> {
      const [path = ""] = globSync(`.codex/sessions/**/*${sessionId}.jsonl`, { cwd: home });
      return (await readFile(join(home, path))).includes(`"call_id":"${toolCallId}","output"`);
    },
    hasFailed: (update) => {
      const status = valueAtPath(update, "_meta.codex.threadStatus.type");
      return status === undefined ? undefined : status === "systemError";
    },
  };
};
