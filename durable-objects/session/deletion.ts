// A session is gone from the moment that its mark is stored. Each step after that can be repeated, and the mark goes
// last, so the alarm finishes what a crash leaves.
import { NO_ACCESS } from "../../core/access/access.ts";
import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import type { Placement } from "../../core/placement.ts";
import { keyOfFile } from "../../core/sessions/files.ts";
import type { Env } from "../env.ts";
import { callBranch } from "../shared/session-branch.ts";

const MARK_KEY = "deleting";
const RETRY_MS = 60_000;

export class Deletion {
  readonly #ctx: DurableObjectState;
  readonly #placement: Placement<Env>;
  #finishing: Promise<void> | undefined;

  constructor(ctx: DurableObjectState, placement: Placement<Env>) {
    this.#ctx = ctx;
    this.#placement = placement;
  }

  /** It resets the object, and so throws. That ends all that is under way, and closes every socket. */
  begin(workspace: SessionWorkspace, forget: () => void): Promise<void> {
    const ctx = this.#ctx;
    return ctx.blockConcurrencyWhile(async () => {
      ctx.storage.kv.put(MARK_KEY, workspace);
      forget();
      void ctx.storage.setAlarm(Date.now() + RETRY_MS);
      await ctx.storage.sync();
      ctx.abort("The session was deleted.");
    });
  }

  /** Does nothing unless one has begun. */
  async finish(): Promise<void> {
    const workspace = this.#ctx.storage.kv.get<SessionWorkspace>(MARK_KEY);
    if (!workspace) return;
    this.#finishing ??= this.#remove(workspace).finally(() => {
      this.#finishing = undefined;
    });
    await this.#finishing;
  }

  async #remove(workspace: SessionWorkspace): Promise<void> {
    const [{ storage }, placement] = [this.#ctx, this.#placement];
    const { sessionId, originId } = workspace;
    await storage.setAlarm(Date.now() + RETRY_MS);
    await placement.sandboxOfSession(sessionId).delete();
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
