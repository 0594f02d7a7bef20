import type { Actor } from "../../core/audit.ts";
import { Refusal } from "../../core/errors.ts";
import { CommitBuilder, type CommitPlan } from "./commit-builder.ts";
import type { RefUpdate } from "./origin.ts";
import type { Parts } from "./remote/receive-pack.ts";

/** Builds a commit, and moves the ref to it. The caller saves the ref log. */
export async function landCommit(
  { objects, origin, log }: Parts,
  { ref, oldId }: Pick<RefUpdate, "ref" | "oldId">,
  plan: CommitPlan,
  actor: Actor,
): Promise<string> {
  const { id, pack } = await new CommitBuilder(objects).build(plan, Date.now());
  if (id === oldId) return id;
  // Upload first: a crash here leaves an unused pack, where the other order leaves a branch that cannot be rebuilt.
  const stored = pack && { id: await origin.putPack(pack.bytes), entries: pack.entries };
  try {
    log.publish({ ref, oldId, newId: id }, stored, actor);
  } catch (error) {
    if (stored && error instanceof Refusal) await origin.deletePack(stored.id);
    throw error;
  }
  return id;
}
