import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { programPath } from "../../programs.ts";
import { type Profile, TOOL_WAIT_MS } from "../profile.ts";

const UNUSABLE_TOOLS = [
  // A sandbox has no internet.
  ...["WebSearch", "WebFetch"],
  // Nobody would be shown the plan, and a checkpoint has only the workspace.
  ...["EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree"],
  // They work between turns, when the gateway is closed.
  ...["Monitor", "ScheduleWakeup", "Workflow"],
];
/** The project's settings could allow these without a request that the adapter would refuse. */
const CHANGING_TOOLS = ["Bash", "Edit", "Write", "NotebookEdit"];

export const claudeCode: Profile = ({ agent, home, model, modelUrl, gatewayKey }) => {
  // A smaller model of its own choosing may not be at this provider, or have no price.
  const models = ["FABLE", "OPUS", "SONNET", "HAIKU"].map((size) => [`ANTHROPIC_DEFAULT_${size}_MODEL`, model]);
  const disallowedTools = [...UNUSABLE_TOOLS, ...(agent.isReadOnly ? CHANGING_TOOLS : [])];
  return {
    name: "Claude Code",
    command: [process.execPath, programPath("claude-code", "@agentclientprotocol/claude-agent-acp/dist/index.js")],
    env: {
      ...Object.fromEntries(models),
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_AUTH_TOKEN: gatewayKey,
      ANTHROPIC_MODEL: model,
      CLAUDE_CONFIG_DIR: join(home, ".claude"),
      // By default it is named after the workspace, which in another sandbox may be elsewhere.
      CLAUDE_CODE_PROJECT_DIR_NAME: "project",
      CLAUDE_CODE_EAGER_FLUSH: "1",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      CLAUDE_CODE_DISABLE_CRON: "1",
      CLAUDE_CODE_MAX_RETRIES: "4",
      CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "0",
      // Not every provider of this API can defer tools.
      ENABLE_TOOL_SEARCH: "false",
      MCP_TOOL_TIMEOUT: String(TOOL_WAIT_MS),
    },
    // Without the long outputs that it keeps beside these, which would be in every save.
    state: [".claude/projects/project/{*.jsonl,memory}", ".claude/tasks"],
    async hasRecorded(sessionId, toolCallId): Promise<boolean> {
      const transcript = await readFile(join(home, ".claude/projects/project", `${sessionId}.jsonl`));
      return transcript.includes(`"tool_use_id":"${toolCallId}"`);
    },
    hasInstructions: true,
    sessionMeta: {
      // With a snapshot, a resumed conversation would keep the persona that it began with.
      systemPrompt: { append: agent.instructions, snapshot: false },
      claudeCode: { options: { disallowedTools } },
    },
    // Its own first mode has a model judge each action.
    mode: "default",
  };
};
