// What `.work/agents/SLUG.json` may hold, and the agent that a turn runs with.
import { z } from "zod";
import { Declaration, Role, RoleSlug } from "../access/role.ts";
import { DisplayName } from "../names.ts";

export const AGENTS_FOLDER = ".work/agents";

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
  skills: z.array(z.string()).optional(),
  toolPolicies: Role.shape.toolPolicies,
  delegation: z
    .strictObject({ agents: z.array(RoleSlug).optional(), models: z.array(ModelName).optional() })
    .optional()
    .describe("Whom it may start, and on what. By default copies of itself, on any model"),
  budgetUsd: z.number().positive().optional(),
});
export type AgentDefinition = z.infer<typeof AgentDefinition>;

/** A definition as it stood on main when the turn began, with the session's own choice of model and effort. */
export interface Agent extends AgentDefinition {
  slug: string;
  model: string;
  /** The standing prompt, the persona and the list of skills. */
  instructions: string;
  /** For a subagent that may change nothing. */
  isReadOnly?: true;
}
