// From a slug to the agent that a turn runs with. Each turn asks the repository, which answers in full only for a new main.
import QuickLRU from "quick-lru";
import {
  AGENTS_FOLDER,
  type Agent,
  type AgentDefinition,
  DEFAULT_AGENT,
  type Effort,
} from "../../core/agents/definition.ts";
import { type Answer, refuse, unwrap } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import { cut } from "../../core/json.ts";
import { modelsOfOrganization } from "../../core/placement.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { AgentSources } from "../../durable-objects/repository/agents.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { chooseModel } from "./models.ts";

export const DEFAULT_DEFINITION: AgentDefinition = {
  version: 1,
  name: "Assistant",
  description: "Works on the project's files.",
  kind: "builtin",
  sandboxing: "propose",
};

export interface Overrides {
  model?: string | null;
  effort?: Effort | null;
  /** False for a session whose workspace began empty. */
  hasProgram?: boolean;
}

interface Known {
  commitSha: string | null;
  definition?: AgentDefinition;
  problem?: string;
  instructions: string;
  hash: string;
}

const known = new QuickLRU<string, Known>({ maxSize: 25 });

export function refuseUnknownAgent(slug: string): never {
  refuse("not_found", `There is no agent ${JSON.stringify(cut(slug, 100))} that you have access to.`);
}

async function read(project: ProjectHandle, slug: string, hasProgram: boolean): Promise<Known> {
  const key = `${project.projectId} ${slug} ${hasProgram}`;
  const before = known.get(key);
  const sources = unwrap(
    (await project.repository().agent(slug, before?.commitSha)) as Answer<AgentSources | undefined>,
  );
  if (!sources) return before as Known;
  const { commitSha, file } = sources;
  const definition = file ? file.definition : slug === DEFAULT_AGENT ? DEFAULT_DEFINITION : undefined;
  // Its YAML library would slow the start of every isolate.
  const { instructionsOf } = await import("./instructions.ts");
  const now = {
    commitSha,
    definition,
    problem: file?.problem,
    instructions: instructionsOf(sources, hasProgram),
    hash: sha256Hex(JSON.stringify([definition, sources.persona])),
  };
  known.set(key, now);
  return now;
}

/** Refuses unless it exists and can run. It needs no model yet. */
export async function findAgent(
  project: ProjectHandle,
  slug: string,
  hasProgram = true,
): Promise<AgentDefinition & Pick<Agent, "instructions" | "hash">> {
  const { definition, problem, instructions, hash } = await read(project, slug, hasProgram);
  // A problem can quote the file.
  if (problem)
    refuse("invalid_input", `${AGENTS_FOLDER}/${slug}.json cannot be used.${hasProgram ? ` ${problem}` : ""}`);
  return { ...(definition ?? refuseUnknownAgent(slug)), instructions, hash };
}

export async function budgetOf(project: ProjectHandle, slug: string): Promise<number | undefined> {
  return (await read(project, slug, true)).definition?.budgetUsd;
}

/** The caller checks who may talk to it. */
export async function resolveAgent(
  env: Env,
  project: ProjectHandle,
  slug: string,
  overrides: Overrides = {},
): Promise<Agent> {
  const [definition, providers] = await Promise.all([
    findAgent(project, slug, overrides.hasProgram),
    modelsOfOrganization(env, project.routing.organizationId).providers(),
  ]);
  const { model, api } = chooseModel(definition.kind, overrides.model ?? definition.model, providers);
  return { ...definition, slug, model, api, effort: overrides.effort ?? definition.effort };
}
