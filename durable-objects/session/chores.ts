// What a session owes to other objects: its summary in the project's list, its entries in the inbox, and its branch's
// place in the repository. All are read off its standing, so there is no outbox to keep, and a late try sends what is true by then.

import { type Answer, messageOf, Refusal } from "../../core/errors.ts";
import type { Waiting } from "../../core/inbox.ts";
import type { Placement } from "../../core/placement.ts";
import type { BranchMove } from "../../core/protocol/turns.ts";
import { summaryOf } from "../../core/sessions/state.ts";
import type { Env } from "../env.ts";
import { Announcer } from "../shared/announcer.ts";
import { Turns } from "../shared/turns.ts";
import type { Log } from "./log.ts";
import type { Outcomes } from "./outcomes.ts";
import { waitingIn } from "./waiting.ts";

export interface ChoreOwner {
  log: Log;
  kv: SyncKvStorage;
  outcomes: Outcomes;
  placement: Placement<Env>;
  moveBranch(move: BranchMove): Promise<Answer<void>>;
  moved(sha: string | null): void;
}

export class Chores {
  readonly #owner: ChoreOwner;
  readonly #turns = new Turns();
  /** The summary that the project has. */
  #listed: string | undefined;
  readonly #inbox: Announcer<Waiting[]>;
  #isBusy = false;

  constructor(owner: ChoreOwner) {
    this.#owner = owner;
    this.#listed = owner.kv.get<string>("listed");
    this.#inbox = new Announcer<Waiting[]>(owner.kv, {
      name: "requests",
      initial: [],
      read: () => waitingIn(owner.log.state),
      send: async (all, versionMs) => owner.placement.alerts().replaceWaiting(owner.log.state.id, all, versionMs),
    });
  }

  get areDue(): boolean {
    return (
      this.#owner.log.work.branchMover !== undefined ||
      this.#summary() !== this.#listed ||
      this.#inbox.isDue ||
      this.#owner.outcomes.due.length > 0
    );
  }

  async finish(): Promise<void> {
    await Promise.all([this.#list(), this.#moveBranch(), this.#audit(), this.#inbox.send()]);
  }

  /** What fails is left for the alarm. */
  async finishSoon(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      while (this.areDue) await this.finish();
    } catch (error) {
      console.error(`A session will try again: ${messageOf(error)}`);
    }
    this.#isBusy = false;
  }

  #summary(): string {
    return JSON.stringify(summaryOf(this.#owner.log.state));
  }

  #list(): Promise<void> {
    const { log, kv, placement } = this.#owner;
    return this.#turns.take("list", async () => {
      const summary = this.#summary();
      if (summary === this.#listed) return;
      await placement.project().listSession(JSON.parse(summary), log.state.sequence, log.state.workspace.originId);
      kv.put("listed", summary);
      this.#listed = summary;
    });
  }

  #audit(): Promise<void> {
    const { outcomes, placement } = this.#owner;
    return this.#turns.take("audit", () => outcomes.deliver((entries) => placement.project().audit(entries)));
  }

  #moveBranch(): Promise<void> {
    const { log, moveBranch, moved } = this.#owner;
    return this.#turns.take("branch", async () => {
      const { branchMover: mover, position } = log.work;
      if (!mover) return;
      const { sha } = position;
      const { refusal } = await moveBranch({
        workspace: { ...log.state.workspace, sessionId: log.state.id },
        sha,
        mover,
        isHidden: log.state.parentId !== null && log.state.turnCount === 0,
      });
      if (refusal?.code === "unavailable") throw new Refusal(refusal);
      // Another try would end alike. The next attempt fails if it cannot start from there, and says why.
      if (refusal) console.error(`A session's branch was not moved: ${refusal.message}`);
      moved(sha);
    });
  }
}
