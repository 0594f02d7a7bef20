import { randomUUID } from "node:crypto";
import { delimiter, join } from "node:path";
import { valueAtPath } from "../../../../core/json.ts";
import { binaryPath, programPath } from "../../programs.ts";
import { type Profile, TOOL_WAIT_MS } from "../profile.ts";

/** Unless this seems to be there, each start installs it, for plugins that this home never has. */
const PLUGIN_LOCKFILE = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } };

export const opencode: Profile = ({ agent, home, model, modelUrl, gatewayKey }) => {
  // Under the name of the API's maker, it knows the limits and the levels of effort of that maker's models.
  const name = `${agent.api}/${model}`;
  const config = {
    model: name,
    small_model: name,
    enabled_providers: [agent.api],
    provider: { [agent.api]: { options: { baseURL: `${modelUrl}/v1`, apiKey: gatewayKey }, models: { [model]: {} } } },
    agent: { title: { disable: true } },
    // Its question tool hangs over ACP, and the web is out of reach.
    permission: { question: "deny", webfetch: "deny", websearch: "deny", ...(agent.isReadOnly && { edit: "deny" }) },
    experimental: { mcp_timeout: TOOL_WAIT_MS },
    snapshot: false,
    share: "disabled",
  };
  // It would download its own from GitHub.
  const ripgrep = programPath("opencode", `@vscode/ripgrep-${process.platform}-${process.arch}/bin`);
  return {
    name: "OpenCode",
    command: [binaryPath("opencode"), "acp", "--hostname", "127.0.0.1"],
    env: {
      PATH: [process.env.PATH, ripgrep].join(delimiter),
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      OPENCODE_DB: join(home, "opencode.db"),
      // It also serves HTTP, which in an unconfined sandbox any user of the machine could reach.
      OPENCODE_SERVER_PASSWORD: randomUUID(),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    },
    files: {
      ".config/opencode/node_modules/.keep": "",
      ".config/opencode/package-lock.json": JSON.stringify(PLUGIN_LOCKFILE),
    },
    state: ["opencode.db", "opencode.db-wal"],
    // A resumed session would keep the model that it had.
    options: { model: name },
    exitCodeOf: (output) => valueAtPath(output, "metadata.exit"),
  };
};
