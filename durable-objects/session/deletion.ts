// A session is gone from the moment that its mark is stored. Each step after that can be repeated, and the mark goes
// last, so the alarm finishes what a crash leaves.
import { NO_ACCESS } from "../../core/access/access.ts";
import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import type { Placement } from "../../core/placement.ts";
import type { Letter } from "../../core/sessions/engine/family.ts";
import { keyOfFile } from "../../core/sessions/files.ts";
import type { Env } from "../env.ts";
import { deleteSession } from "../shared/delete-session.ts";
import { callBranch } from "../shared/session-branch.ts";

const MARK_KEY = "deleting";
const RETRY_MS = 60_000;

export interface Doomed extends SessionWorkspace {
  /** They go with it. A purge leaves one that has been taken out of the archive. */
  subagents: { ids: string[]; onlyIfArchived: boolean };
  parent?: { id: string; farewell: Letter };
}

export class Deletion {
  readonly #ctx: DurableObjectState;
  readonly #placement: Placement<Env>;
  #finishing: Promise<void> | undefined;

  constructor(ctx: DurableObjectState, placement: Placement<Env>) {
    this.#ctx = ctx;
    this.#placement = placement;
  }

  /** It resets the object, and so throws. That ends all that is under way, and closes every socket. */
  begin(doomed: Doomed, forget: () => void): Promise<void> {
    const ctx = this.#ctx;
    return ctx.blockConcurrencyWhile(async () => {
      ctx.storage.kv.put(MARK_KEY, doomed);
      forget();
      void ctx.storage.setAlarm(Date.now() + RETRY_MS);
      await ctx.storage.sync();
      ctx.abort("The session was deleted.");
    });
  }

  /** Does nothing unless one has begun. */
  async finish(): Promise<void> {
    const doomed = this.#ctx.storage.kv.get<Doomed>(MARK_KEY);
    if (!doomed) return;
    this.#finishing ??= this.#remove(doomed).finally(() => {
      this.#finishing = undefined;
    });
    await this.#finishing;
  }

  async #remove({ subagents, parent, ...workspace }: Doomed): Promise<void> {
    const [{ storage }, placement] = [this.#ctx, this.#placement];
    const { sessionId, originId } = workspace;
    await storage.setAlarm(Date.now() + RETRY_MS);
    await placement.sandboxOfSession(sessionId).delete();
    await Promise.all(subagents.ids.map((id) => deleteSession(placement, id, subagents)));
    // A parent that has gone too refuses it.
    if (parent) await placement.session(parent.id).receive(parent.farewell);
    await placement.alerts().replaceWaiting(sessionId, [], Date.now());
    const { hasRelatives } = await placement.project().unlistSession(sessionId, originId);
    // With no access, so that a branch of the project's stays.
    await callBranch(placement, workspace, "moveTo", null, { actor: { id: sessionId }, access: NO_ACCESS });
    if (!hasRelatives) await this.#deleteFiles(keyOfFile(placement, workspace, ""));
    await storage.deleteAll();
  }

  async #deleteFiles(prefix: string): Promise<void> {
    const bucket = this.#placement.bucket();
    for (let hasMore = true; hasMore; ) {
      const { objects, truncated } = await bucket.list({ prefix });
      if (objects.length > 0) await bucket.delete(objects.map(({ key }) => key));
      hasMore = truncated;
    }
  }
}
