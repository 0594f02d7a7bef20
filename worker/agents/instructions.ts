// An agent's system prompt. It names each skill and where it is, and the agent reads those that it needs.
import { SKILLS_FOLDER } from "../../core/agents/definition.ts";
import { SEEDED_SKILLS_FOLDER } from "../../core/agents/workspace.ts";
import { Refusal } from "../../core/errors.ts";
import { cut } from "../../core/json.ts";
import type { AgentSources } from "../../durable-objects/repository/agents.ts";
import { parseSkill } from "../tools/skill.ts";
import { installedSeeds } from "./seeds.ts";

const DESCRIPTION_MAX_CHARACTERS = 1024;

function descriptionOf(text: string): string {
  try {
    const { description, title, body } = parseSkill(text);
    return description ?? title ?? String(body.split("\n", 1)[0]);
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

/** An empty workspace has none of the project's skills. */
export function instructionsOf({ file, persona, skills }: AgentSources, hasProgram: boolean): string {
  const seeds = installedSeeds();
  const lines = new Map<string, string>();
  const offer = (folder: string, [name, text]: [string, string]): void => {
    const description = cut(descriptionOf(text).replace(/\s+/g, " ").trim(), DESCRIPTION_MAX_CHARACTERS);
    if (file?.definition?.skills?.includes(name) ?? true)
      lines.set(name, `- ${folder}/${name}/SKILL.md: ${description}`);
  };
  for (const skill of Object.entries(seeds.skills)) offer(SEEDED_SKILLS_FOLDER, skill);
  for (const skill of hasProgram ? skills : []) offer(SKILLS_FOLDER, skill);
  const list = `# Skills\n\nWhen a task fits one of these, read its file first.\n\n${[...lines.values()].join("\n")}`;
  return [seeds.standingPrompt, persona.trim(), lines.size > 0 && list].filter(Boolean).join("\n\n");
}
