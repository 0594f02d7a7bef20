// A session's dealings with its parent and its subagents: it sends the letters in its outbox, in order for each receiver.
import { type Answer, messageOf, Refusal, refuse, unwrap } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { Placement } from "../../core/placement.ts";
import { advance, type Input } from "../../core/sessions/engine/advance.ts";
import { letterOf } from "../../core/sessions/engine/child.ts";
import { type Delegation, findSubagent } from "../../core/sessions/engine/parent.ts";
import type { Subagent } from "../../core/sessions/state.ts";
import type { Env } from "../env.ts";
import { Turns } from "../shared/turns.ts";
import { Waiters } from "../shared/waiters.ts";
import type { Log } from "./log.ts";
import type { Receipts } from "./receipts.ts";

/** In all its life, at any depth. Another is refused. */
export const FAMILY_MAX_COUNT = 200;

export interface RelativesOwner {
  log: Log;
  kv: SyncKvStorage;
  receipts: Receipts;
  placement: Placement<Env>;
  apply(inputs: Input[], more?: { write?: () => void }): void;
}

export interface Watched {
  subagents: Subagent[];
  /** Whether the agent has yet to take a message or a report. */
  hasMail: boolean;
}

export class Relatives {
  readonly #owner: RelativesOwner;
  readonly #turns = new Turns();
  readonly #sendingTo = new Set<string>();
  readonly #waiters = new Waiters();

  constructor(owner: RelativesOwner) {
    this.#owner = owner;
  }

  get areDue(): boolean {
    return Boolean(this.#owner.log.work.family?.outbox.length);
  }

  /** After every commit. What fails is left for the alarm. */
  carryOn(): void {
    this.#waiters.wakeAll();
    for (const { to } of this.#owner.log.work.family?.outbox ?? []) {
      if (this.#sendingTo.has(to)) continue;
      this.#sendingTo.add(to);
      // From a timer, which begins a new chain of calls.
      void scheduler.wait(0).then(() => this.#send(to, () => this.#sendingTo.delete(to)));
    }
  }

  /** Gives the subagent, once that has the letter or could not be reached. A repeat of a `key` changes nothing. */
  async delegate(attemptId: string, key: string, delegation: Delegation): Promise<Subagent> {
    const { log, receipts, placement, apply } = this.#owner;
    const input = { type: "delegated", attemptId, delegation } as const;
    const receiptKey = ["delegation", "of", key];
    // The files may have moved on by the time of a repeat.
    const asked =
      delegation.type === "start" ? { ...delegation, choice: { ...delegation.choice, baseSha: null } } : delegation;
    const digest = sha256Hex(JSON.stringify(asked));
    await this.#turns.take(key, async () => {
      const first = receipts.find<string>(receiptKey, null);
      if (first && first !== digest)
        refuse(
          "key_reused",
          "You have already started a subagent of that name with another task. Choose another name.",
        );
      if (first) return;
      if (delegation.type === "start") {
        // Tried first, so that one which is refused here does not count against the family.
        advance(log, log, input, Date.now());
        unwrap(await placement.session(log.state.rootId).enrol(delegation.choice.id));
      }
      apply([input], { write: () => receipts.add(receiptKey, null, digest) });
    });
    const subagent = findSubagent(log.state, delegation.type === "start" ? delegation.choice.id : delegation.subagent);
    await this.#send(subagent.id);
    return subagent;
  }

  /** Of a root. The same one counts once. */
  enrol(id: string): void {
    const { kv } = this.#owner;
    const ids = kv.get<string[]>("family") ?? [];
    if (ids.includes(id)) return;
    if (ids.length >= FAMILY_MAX_COUNT)
      refuse(
        "over_limit",
        `This session's family has had ${FAMILY_MAX_COUNT} subagents. Give the work to one of them.`,
      );
    kv.put("family", [...ids, id]);
  }

  /** Once those subagents, by default all, are at rest; or the agent has something to hear; or the time is up. */
  async watch(attemptId: string, names: string[] | undefined, waitMs: number): Promise<Watched> {
    const { log } = this.#owner;
    const ids = names?.map((name) => findSubagent(log.state, name).id);
    const look = (): Watched => ({
      subagents: log.state.subagents.filter(({ id, isArchived }) => ids?.includes(id) ?? !isArchived),
      hasMail: log.work.active?.steering.some(({ isDelivered }) => !isDelivered) ?? false,
    });
    const endMs = Date.now() + waitMs;
    for (;;) {
      const watched = look();
      const attempt = log.work.active?.attempt;
      const isOver = attempt?.id !== attemptId || attempt.stopping || Date.now() >= endMs;
      if (isOver || watched.hasMail || watched.subagents.every(({ activity }) => activity === "idle")) return watched;
      await this.#waiters.wait(endMs - Date.now());
    }
  }

  /** `done` is called with no wait after the last look at the outbox, so that no letter is left behind. */
  #send(to: string, done?: () => void): Promise<void> {
    const { log, placement, apply } = this.#owner;
    return this.#turns.take(to, async () => {
      try {
        for (;;) {
          const next = log.work.family?.outbox.find((outgoing) => outgoing.to === to);
          if (!next) return;
          const letter = letterOf(log, log, next);
          const { refusal } = (await placement.session(to).receive(letter)) as Answer<void>;
          if (refusal && refusal.code !== "not_found") throw new Refusal(refusal);
          apply([{ type: "posted", number: next.number }]);
        }
      } catch (error) {
        console.error(`A session will write to ${to} again: ${messageOf(error)}`);
      } finally {
        done?.();
      }
    });
  }
}
