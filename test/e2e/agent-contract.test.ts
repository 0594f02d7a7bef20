import { describe } from "vitest";
import { agentContract, type ContractRow } from "../support/agent-contract.ts";
import { BUILTIN_TOOLS, CLAUDE_CODE_TOOLS } from "../support/conversation.ts";
import { CODEX, OPENCODE } from "../support/harness-rows.ts";

const HARNESSES: ContractRow[] = [
  { kind: "builtin", api: "anthropic", tools: BUILTIN_TOOLS },
  { kind: "builtin", api: "openai", tools: BUILTIN_TOOLS },
  { kind: "claude-code", api: "anthropic", tools: CLAUDE_CODE_TOOLS },
  CODEX,
  OPENCODE,
];

describe.each(HARNESSES)("$kind on $api", agentContract);
