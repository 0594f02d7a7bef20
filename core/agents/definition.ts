// What `.work/agents/SLUG.json` may hold, and the agent that a turn runs with.

import { z } from "zod";
import { Declaration, Role, RoleSlug } from "../access/role.ts";
import { KIB } from "../limits.ts";
import type { ModelApi } from "../models/provider.ts";
import { DisplayName } from "../names.ts";
import { parseJsonFile } from "../saved-files.ts";
import type { JsonObject } from "../sessions/result-schema.ts";

export const AGENTS_FOLDER = ".work/agents";
export const SKILLS_FOLDER = ".work/skills";
export const SKILL_NAME = /^\w[\w-]{0,63}$/;

/** Every project has it, unless a file of that name replaces it. */
export const DEFAULT_AGENT = "default";

/** An agent with a larger file, and each one past the count, is listed as invalid. */
export const AGENT_MAX_BYTES = 32 * KIB;
export const PERSONA_MAX_BYTES = 64 * KIB;
export const AGENTS_MAX_COUNT = 200;
/** An agent is told of no more. */
export const SKILLS_MAX_COUNT = 100;

export const AgentKind = z.enum(["builtin", "claude-code", "codex", "opencode", "copilot", "acp"]);
export type AgentKind = z.infer<typeof AgentKind>;

export const Effort = z.enum(["low", "medium", "high", "max"]);
export type Effort = z.infer<typeof Effort>;

/** From the least that may leave the sandbox to the most. */
export const Sandboxing = z.enum(["contained", "propose", "publish"]);
export type Sandboxing = z.infer<typeof Sandboxing>;

export const ModelName = z
  .string()
  .regex(/^[\w-]{1,64}\/\S{1,200}$/, 'must be PROVIDER/MODEL, as in "anthropic/claude-sonnet-4-5"');

export const AgentDefinition = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1),
  name: DisplayName,
  description: z.string().max(2000).optional(),
  kind: AgentKind,
  acp: z.strictObject({ command: z.array(z.string()).min(1) }).optional(),
  model: ModelName.optional(),
  effort: Effort.optional(),
  sandboxing: Sandboxing.default("propose"),
  environment: z.string().optional(),
  connections: Declaration.shape.connections,
  skills: z
    .array(z.string().regex(SKILL_NAME, "must be the name of a skill's folder"))
    .max(SKILLS_MAX_COUNT)
    .optional()
    .describe("All of them by default"),
  toolPolicies: Role.shape.toolPolicies,
  delegation: z
    .strictObject({ agents: z.array(RoleSlug).optional(), models: z.array(ModelName).optional() })
    .optional()
    .describe("Whom it may start, and on what. By default copies of itself, on any model"),
  budgetUsd: z.number().positive().optional(),
});
export type AgentDefinition = z.infer<typeof AgentDefinition>;

export const AgentFile = z.object({
  slug: z.string(),
  definition: AgentDefinition.optional(),
  problem: z.string().optional().describe("Why it cannot be used"),
});
export type AgentFile = z.infer<typeof AgentFile>;

/** `name` is the file's, within the folder. */
export function parseAgentFile(name: string, bytes: Uint8Array): AgentFile {
  const slug = name.replace(/\.json$/, "");
  if (slug === name || !RoleSlug.safeParse(slug).success)
    return { slug: name, problem: "An agent's file is named SLUG.json, in letters, digits, dashes or underscores." };
  const { data, problem } = parseJsonFile(AgentDefinition, bytes, "agent");
  if (data && (data.kind === "acp") !== (data.acp !== undefined))
    return { slug, problem: 'agent.acp: the kind "acp" needs it, and no other may have it' };
  return data ? { slug, definition: data } : { slug, problem };
}

/** A definition as it stood on main when the turn began, with the session's own choice of model and effort. */
export interface Agent extends AgentDefinition {
  slug: string;
  model: string;
  /** Of the model's provider. */
  api: ModelApi;
  /** The standing prompt, the persona and the list of skills. */
  instructions: string;
  /** Of the definition and the persona. A member agrees to it before it uses their own credentials. */
  hash: string;
  /** For a subagent that may change nothing. */
  isReadOnly?: true;
  /** Of this turn. A harness lists its tools when it opens, and is opened again for an agent that differs. */
  resultSchema?: JsonObject;
  /** Of a subagent: its ancestors' definitions and its own, as they are written. */
  chain?: Pick<Agent, "slug" | "hash" | "connections" | "sandboxing">[];
}
