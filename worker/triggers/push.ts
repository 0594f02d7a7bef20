import type { Binding, TriggerBinding } from "../../core/manifest.ts";
import type { RefMoves, Waiting } from "../../core/protocol/ref-moves.ts";
import type { Env } from "../../durable-objects/env.ts";
import { branchRef } from "../../durable-objects/repository/refs.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { fire, type TriggerEvent } from "./fire.ts";

function isFor({ kind, config }: TriggerBinding, ref: string): boolean {
  if (kind !== "push") return false;
  const { branch } = config;
  if (branch === undefined) return true;
  return branch.endsWith("*") ? ref.startsWith(branchRef(branch.slice(0, -1))) : ref === branchRef(branch);
}

export async function firePushTriggers(
  env: Env,
  projectId: string,
  moves: RefMoves[],
  blockedBefore: string[],
): Promise<Waiting[]> {
  const project = await ProjectHandle.open(env, projectId);
  const { enablements } = await project.freshRouting();
  const namesWith = (isWanted: (binding: Binding) => boolean): string[] =>
    enablements.flatMap(({ workflow }) => (workflow.triggers.some(isWanted) ? workflow.name : []));
  if (namesWith(({ kind }) => kind === "push").length === 0) return [];
  // A push's run can fail, and so start one of the second kind.
  const listeners = new Set(namesWith(({ kind, reach }) => kind === "push" || (kind === "run.failed" && !reach)));
  const blocked = new Set(blockedBefore);
  const left: Waiting[] = [];
  for (const { sequence, actor, updates, waitingFor: only } of moves) {
    const waiting: Waiting = [];
    left.push(waiting);
    // Or one that commits, or two that answer each other, would never end.
    if (actor.enabledAs && listeners.has(actor.enabledAs)) continue;
    for (const { ref, oldId: before, newId: after } of updates) {
      const event: TriggerEvent = {
        kind: "push",
        id: `${sequence} ${ref}`,
        input: { ref, before, after, actor: actor.id },
        permission: "program:read",
        matches: (binding) => isFor(binding, ref),
      };
      const fired = await fire(env, project, event, { blocked, only });
      waiting.push(...fired.waiting.filter((place) => !waiting.includes(place)));
    }
  }
  return left;
}
