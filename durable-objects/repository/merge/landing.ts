import { auditOfRoles } from "../../../core/audit.ts";
import { Refusal, refuse } from "../../../core/errors.ts";
import { COMMIT_MAX_ATTEMPTS } from "../limits.ts";
import { quote } from "../names.ts";
import type { RefUpdate } from "../origin.ts";
import type { StagedPack } from "../ref-log.ts";
import { PushRules } from "../remote/push-rules.ts";
import type { Parts, Pusher } from "../remote/receive-pack.ts";
import { discard } from "./merger.ts";

const NAMED_PATHS_MAX_COUNT = 20;

export interface Landing {
  /** Held to the rules of a push. */
  update?: RefUpdate;
  /** Refs that no push can move. They move with it or not at all. */
  unchecked?: RefUpdate[];
  pack?: StagedPack;
  isDryRun?: boolean;
  mayHoldStore?: boolean;
  /** Nothing can happen between this and the move. */
  checkLast?: () => void;
}

/** The pack is discarded unless the refs move. The caller saves the ref log. */
export async function land(parts: Parts, { actor, access }: Pusher, landing: Landing): Promise<void> {
  const { objects, refs, log, audit } = parts;
  const { update, unchecked = [], pack, isDryRun, mayHoldStore = false } = landing;
  const updates = update ? [update, ...unchecked] : unchecked;
  let isPublished = false;
  try {
    const rules = new PushRules(objects, refs, pack?.staged, access, updates);
    rules.mayHoldStore = mayHoldStore;
    if (update) await rules.check(update);
    for (const { ref, oldId } of updates) refs.expect(ref, oldId);
    if (update) refs.limiter()(update);
    landing.checkLast?.();
    if (isDryRun) return;
    const [problem] = log.publishEach(updates, pack, true, actor).values();
    if (problem) refuse("ref_moved", problem);
    isPublished = true;
    if (update?.newId && rules.changedRoles.length > 0)
      audit.add(auditOfRoles(actor, rules.changedRoles, update.newId));
  } finally {
    if (!isPublished) await discard(parts, pack);
  }
}

/** Pushes do not take turns, so one may move the branch while a pack goes to R2. */
export async function untilNotOvertaken<Value>(work: () => Promise<Value>): Promise<Value> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "ref_moved") || attempt === COMMIT_MAX_ATTEMPTS) throw error;
    }
  }
}

export function refuseConflict(paths: string[], remedy: string): never {
  const named = paths.slice(0, NAMED_PATHS_MAX_COUNT).map(quote).join(", ");
  const more = paths.length > NAMED_PATHS_MAX_COUNT ? ` and ${paths.length - NAMED_PATHS_MAX_COUNT} more` : "";
  const cause = named ? `The two sides conflict in ${named}${more}` : "Git cannot tell where a renamed directory went";
  refuse("merge_conflict", `${cause}, so nothing has changed. ${remedy}`, { paths });
}
