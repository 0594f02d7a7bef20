// How the models of Codex, OpenCode and Copilot call their tools.
import type { ContractRow } from "./agent-contract.ts";

const patchOf = (path: string, oldText: string, newText: string) =>
  `*** Begin Patch\n*** Update File: ${path}\n@@\n-${oldText}\n+${newText}\n*** End Patch`;

export const CODEX: ContractRow = {
  kind: "codex",
  api: "openai",
  model: "gpt-5.5",
  tools: {
    edit: (...edit) => ({ name: "exec_command", input: { cmd: `apply_patch <<'EOF'\n${patchOf(...edit)}\nEOF` } }),
    // It ends what a command leaves behind. Its way to the background is to stop waiting.
    shell: (command) => ({
      name: "exec_command",
      input: { cmd: command.replace(/&$/, ""), yield_time_ms: command.endsWith("&") ? 250 : 30_000 },
    }),
    ask: (question) => ({ namespace: "mcp__foldwork", name: "ask_user", input: { question } }),
  },
};

export const OPENCODE: ContractRow = {
  kind: "opencode",
  api: "anthropic",
  tools: {
    edit: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
    // Its commands write to a socket, on which that file cannot be opened.
    shell: (command) => ({ name: "bash", input: { command: command.replace("> /dev/stderr", ">&2") } }),
    ask: (question) => ({ name: "foldwork_ask_user", input: { question } }),
  },
};

export const OPENCODE_ON_OPENAI: ContractRow = {
  ...OPENCODE,
  api: "openai",
  tools: { ...OPENCODE.tools, edit: (...edit) => ({ name: "apply_patch", input: { patchText: patchOf(...edit) } }) },
};

export const COPILOT: ContractRow = {
  kind: "copilot",
  api: "anthropic",
  tools: {
    edit: (path, old_str, new_str) => ({ name: "edit", input: { path, old_str, new_str } }),
    shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
    ask: (question) => ({ name: "foldwork-ask_user", input: { question } }),
  },
};

export const COPILOT_ON_OPENAI: ContractRow = { ...COPILOT, api: "openai" };
