// One sync. Each round looks at both sides afresh and takes one step, so a side that moves meanwhile costs only a round.
import { Refusal, refuse } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import { type Synced, WORK_PREFIX } from "../../../core/operations/remotes.ts";
import { Graph } from "../graph.ts";
import { land } from "../merge/landing.ts";
import { type Merge, Merger, type StagedCommit } from "../merge/merger.ts";
import { quote } from "../names.ts";
import { branchRef } from "../refs.ts";
import { fetchDefault } from "./fetch.ts";
import { NAMED_MAX_COUNT, SYNC_MAX_ROUNDS } from "./limits.ts";
import type { Link, Syncer, SyncParts } from "./link.ts";
import { pushGuarded } from "./push.ts";
import type { Wire } from "./wire.ts";

const MAIN = branchRef(DEFAULT_BRANCH);

const isOvertaken = (error: unknown): boolean => error instanceof Refusal && error.code === "ref_moved";

export class Sync {
  /** Set once it has moved main, also if it then fails. */
  movedToId: string | undefined;
  readonly #parts: SyncParts;
  readonly #graph: Graph;
  readonly #wire: Wire;
  readonly #link: Link;
  readonly #syncer: Syncer;

  constructor(parts: SyncParts, wire: Wire, link: Link, syncer: Syncer) {
    this.#parts = parts;
    this.#graph = new Graph(parts.objects);
    this.#wire = wire;
    this.#link = link;
    this.#syncer = syncer;
  }

  async run(): Promise<Synced> {
    for (let round = 0; round < SYNC_MAX_ROUNDS; round++) {
      try {
        const synced = await this.#round();
        if (!synced.rescueBranch) this.#parts.links.noteRescue(this.#link, null);
        await this.#parts.log.save();
        return synced;
      } catch (error) {
        if (!isOvertaken(error)) throw error;
      }
    }
    refuse("unavailable", "One side or the other kept moving during the sync. Try again.");
  }

  async #round(): Promise<Synced> {
    const link = this.#link;
    const theirs = await fetchDefault(this.#parts, this.#wire, link, this.#syncer);
    const ours = this.#parts.refs.target(MAIN);
    const sides = { sha: ours, remoteSha: theirs };
    const isCreated = link.origin === "created";
    if (!theirs && !isCreated)
      refuse(
        "upstream_refused",
        `The remote has no branch ${quote(link.defaultBranch)}. Link it again, to take its new one.`,
      );
    if (ours === theirs) return { outcome: "up_to_date", ...sides };
    if (ours && (!theirs || (await this.#graph.reaches([ours], [theirs])))) {
      if (!isCreated) return { outcome: "ahead", ...sides };
      await this.#push(link.defaultBranch, ours, theirs);
      return { outcome: "pushed", sha: ours, remoteSha: ours };
    }
    const remoteSha = theirs as string;
    if (!ours || (await this.#graph.reaches([remoteSha], [ours]))) {
      await this.#moveMain(ours, { commitId: remoteSha });
      return { outcome: "fast_forwarded", sha: remoteSha, remoteSha };
    }
    if (!isCreated) return { outcome: "diverged", ...sides };
    const merge = await this.#merge(ours, remoteSha);
    if (merge.status === "conflict") {
      const conflicts = merge.paths.slice(0, NAMED_MAX_COUNT).map((path) => cut(path, 1000));
      return { outcome: "rescued", ...sides, rescueBranch: await this.#rescue(ours, remoteSha), conflicts };
    }
    await this.#moveMain(ours, merge);
    await this.#push(link.defaultBranch, merge.commitId, remoteSha);
    return { outcome: "merged", sha: merge.commitId, remoteSha: merge.commitId };
  }

  /** Histories with nothing in common, and a merge past the limits, also take a person. */
  async #merge(oursId: string, theirsId: string): Promise<Merge> {
    const message = `Merge ${this.#link.defaultBranch} of ${this.#link.url}`;
    try {
      const merger = new Merger(this.#parts, this.#parts.sandbox);
      return await merger.merge({ oursId, theirsId, author: this.#syncer.author, message });
    } catch (error) {
      if (!(error instanceof Refusal && ["wrong_state", "too_large"].includes(error.code))) throw error;
      return { status: "conflict", paths: [] };
    }
  }

  #push(branch: string, newId: string, baseId: string | null): Promise<void> {
    return pushGuarded(this.#parts, this.#wire, this.#link, { branch, newId, baseId });
  }

  async #moveMain(oldId: string | null, { commitId: newId, pack }: StagedCommit): Promise<void> {
    const { links, log } = this.#parts;
    await land(this.#parts, this.#syncer, {
      update: { ref: MAIN, oldId, newId },
      pack,
      mayHoldStore: this.#link.origin === "imported",
      checkLast: () => links.expect(this.#link),
    }).catch((error: unknown) => {
      if (!(error instanceof Refusal && ["forbidden", "invalid_request"].includes(error.code))) throw error;
      refuse(error.code, `The remote's commits cannot come to ${DEFAULT_BRANCH}. ${error.message}`);
    });
    this.movedToId = newId;
    // It is deployed also if the push that follows fails.
    await log.save();
  }

  /** One branch serves for as long as the conflict lasts, unless someone has built on it and main moves again. */
  async #rescue(ours: string, theirs: string): Promise<string> {
    const { links } = this.#parts;
    const time = new Date().toISOString().replace(/[-:.]/g, "");
    const { branch, sentId } = links.rescueOf(this.#link) ?? { branch: `${WORK_PREFIX}diverged-${time}` };
    // Noted first, so that a lost reply does not lead to a second branch.
    links.noteRescue(this.#link, { branch, sentId });
    try {
      await this.#push(branch, ours, theirs);
    } catch (error) {
      if (!isOvertaken(error)) throw error;
      if (sentId === ours) return branch;
      links.noteRescue(this.#link, null);
      throw error;
    }
    links.noteRescue(this.#link, { branch, sentId: ours });
    return branch;
  }
}
