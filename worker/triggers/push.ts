import type { Binding, TriggerBinding } from "../../core/manifest.ts";
import type { RefMoves } from "../../core/protocol/ref-moves.ts";
import type { Env } from "../../durable-objects/env.ts";
import { branchRef } from "../../durable-objects/repository/refs.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { fire } from "./fire.ts";

function isFor({ kind, config }: TriggerBinding, ref: string): boolean {
  if (kind !== "push") return false;
  const { branch } = config;
  if (branch === undefined) return true;
  return branch.endsWith("*") ? ref.startsWith(branchRef(branch.slice(0, -1))) : ref === branchRef(branch);
}

export async function firePushTriggers(env: Env, projectId: string, moves: RefMoves[]): Promise<void> {
  const project = await ProjectHandle.open(env, projectId);
  const { enablements } = await project.freshRouting();
  const namesWith = (isWanted: (binding: Binding) => boolean): string[] =>
    enablements.flatMap(({ workflow }) => (workflow.triggers.some(isWanted) ? workflow.name : []));
  if (namesWith(({ kind }) => kind === "push").length === 0) return;
  // A push's run can fail, and so start one of the second kind.
  const listeners = new Set(namesWith(({ kind, reach }) => kind === "push" || (kind === "run.failed" && !reach)));
  for (const { sequence, actor, updates } of moves) {
    // Or one that commits, or two that answer each other, would never end.
    if (actor.enabledAs && listeners.has(actor.enabledAs)) continue;
    for (const { ref, oldId: before, newId: after } of updates) {
      await fire(env, project, {
        kind: "push",
        id: `${sequence} ${ref}`,
        input: { ref, before, after, actor: actor.id },
        permission: "program:read",
        matches: (binding) => isFor(binding, ref),
      });
    }
  }
}
