// The harness programs that Foldwork installs, each pinned by the lockfile in its folder under programs/. They are
// too large to be dependencies, so a machine gets each on first use, and the image has them all.
import { createHash } from "node:crypto";
import claudeCode from "./programs/claude-code/package-lock.json" with { type: "json" };
import codex from "./programs/codex/package-lock.json" with { type: "json" };
import copilot from "./programs/copilot/package-lock.json" with { type: "json" };
import opencode from "./programs/opencode/package-lock.json" with { type: "json" };

/** Where the image has them, and where a confined sandbox sees the machine's, read-only. */
export const PROGRAMS_FOLDER = "/opt/harnesses";

export interface Program {
  title: string;
  lockfile: { packages: { "": object } };
  /** Globs for this platform's binaries, its own first. npm takes their packages for optional, and succeeds without. */
  binaries: string[];
  /** Names the folder into which its binary unpacks itself when it first runs. That is done once, into `unpacked`. */
  unpackVariable?: string;
}

export const PROGRAMS = {
  "claude-code": { title: "Claude Code", lockfile: claudeCode, binaries: ["@anthropic-ai/claude-agent-sdk-*/claude"] },
  codex: { title: "Codex", lockfile: codex, binaries: ["@openai/codex-*/vendor/*/bin/codex"] },
  opencode: {
    title: "OpenCode",
    lockfile: opencode,
    binaries: ["opencode-*/bin/opencode", "@vscode/ripgrep-*/bin/rg"],
  },
  copilot: {
    title: "Copilot",
    lockfile: copilot,
    binaries: ["@github/copilot-*/copilot"],
    unpackVariable: "COPILOT_PKG_CACHE_HOME",
  },
} satisfies Record<string, Program>;
export type ProgramName = keyof typeof PROGRAMS;

export function isProgramName(name: string): name is ProgramName {
  return Object.hasOwn(PROGRAMS, name);
}

/** A folder of this name is complete and never changes, so that two versions of Foldwork can share a machine. */
export function folderNameOf(name: ProgramName): string {
  return `${name}-${createHash("sha256").update(JSON.stringify(PROGRAMS[name])).digest("hex").slice(0, 12)}`;
}
