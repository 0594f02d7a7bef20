// One session's commits. A ref that is never listed says where the session is, and another marks each commit that it has
// been at. A shared session's branch only follows the first, so nothing done to the branch can harm the session.

import { branchOfSession, type SessionWorkspace } from "../../core/agents/workspace.ts";
import { Refusal, refuse } from "../../core/errors.ts";
import { EMPTY_TREE_ID, isObjectId } from "../../core/git-objects.ts";
import type { Page } from "../../core/operations/contract.ts";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import type { FileDifference } from "../../core/operations/history.ts";
import type { MergeOutcome } from "../../core/operations/merges.ts";
import type { CheckedOut } from "../../core/sessions/checkout.ts";
import type { Turns } from "../shared/turns.ts";
import { Graph } from "./graph.ts";
import { type Paged, positionOf } from "./history/cursors.ts";
import { listDifferences } from "./history/diff.ts";
import { mergeBases } from "./merge/bases.ts";
import { type BranchMerge, mergeBranch } from "./merge/branches.ts";
import { land } from "./merge/landing.ts";
import { discard } from "./merge/merger.ts";
import type { GitSandbox } from "./merge/native.ts";
import type { RefUpdate } from "./origin.ts";
import type { StagedPack } from "./ref-log.ts";
import { ALONE_SUFFIX, branchRef, checkpointRef, type Ref, SHARED_OWNER, sessionRef, snapshotRef } from "./refs.ts";
import { advertisementOf, type Service } from "./remote/advertisement.ts";
import type { CloneCache } from "./remote/clone-cache.ts";
import { parseFetchRequest } from "./remote/fetch-request.ts";
import { PushRules } from "./remote/push-rules.ts";
import { type Parts, type Pusher, type PushResult, problemOf, readPush } from "./remote/receive-pack.ts";
import { UploadPack } from "./remote/upload-pack.ts";
import { inLargeChunks } from "./streams.ts";
import { fetchSnapshot, findCommit } from "./sync/snapshot.ts";
import { type Destination, Wire } from "./sync/wire.ts";
import { View, type Viewed } from "./view.ts";

const MAIN = branchRef(DEFAULT_BRANCH);

interface Surroundings {
  parts: Parts;
  viewed: Viewed;
  clones: CloneCache;
  sandbox: GitSandbox;
  turns: Turns;
}

export class SessionBranch {
  readonly #around: Surroundings;
  readonly #reach: SessionWorkspace["reach"];
  readonly #isCheckout: boolean;
  readonly #owner: string;
  readonly #own: Parts;
  readonly #ref: string;
  readonly #branch: string;

  constructor(around: Surroundings, { reach, originId, sessionId, checkout }: SessionWorkspace) {
    const { parts } = around;
    this.#around = around;
    this.#reach = reach;
    this.#isCheckout = checkout !== undefined;
    this.#owner = { shared: SHARED_OWNER, private: originId, empty: originId + ALONE_SUFFIX }[reach];
    this.#own = reach === "shared" ? parts : { ...parts, objects: parts.objects.withDraftsOf(this.#owner) };
    this.#ref = sessionRef(this.#owner, sessionId);
    this.#branch = branchOfSession(sessionId);
  }

  /** Gives the commit that it starts from. Its branch appears only with its first change. */
  async start(ref: string | undefined, pusher: Pusher): Promise<string | null> {
    if (this.#reach === "empty" && ref) refuse("forbidden", "Starting from a ref needs the permission program:read.");
    if (this.#reach === "empty" || (!ref && !this.#own.refs.target(MAIN))) return null;
    const { id } = await new View(this.#around.viewed, undefined).commitAt(ref ?? DEFAULT_BRANCH);
    await this.#move(id, pusher, false);
    return id;
  }

  /** Stores a code host's commit as one that the session may move to. Can be repeated. */
  checkOut(destination: Destination, ref: string, pusher: Pusher): Promise<CheckedOut> {
    const { refs, log } = this.#own;
    return this.#around.turns.take(`checkout ${this.#owner}`, async () => {
      const wire = new Wire(destination);
      const found = await findCommit(wire, ref);
      const mark = snapshotRef(this.#owner, found.id);
      let snapshotSha = refs.target(mark);
      if (!snapshotSha) {
        const { snapshotId: newId, pack } = await fetchSnapshot(this.#own, wire, found);
        const moveOf = (name: string): RefUpdate => ({ ref: name, oldId: refs.target(name), newId });
        await land(this.#own, pusher, { unchecked: [mark, checkpointRef(this.#owner, newId)].map(moveOf), pack });
        snapshotSha = newId;
      }
      await log.save();
      return { ref, sha: found.id, snapshotSha };
    });
  }

  /** To a commit that it, or the session that it is a fork of, has been at. Can be repeated. */
  async moveTo(sha: string | null, pusher: Pusher, isHidden = false): Promise<void> {
    if (sha && !this.#hasBeenAt(sha)) refuse("not_found", `The session has never been at ${sha}.`);
    await this.#move(sha, pusher, !isHidden);
  }

  /** Its last checkpoint. */
  head(): string | null {
    return this.#own.refs.target(this.#ref);
  }

  advertise(service: Service, pusher: Pusher): string {
    const isUseful = ({ name }: Ref): boolean => [MAIN, branchRef(this.#branch)].includes(name);
    return advertisementOf(
      service,
      this.#refsFor(pusher).filter((ref) => service === "git-upload-pack" || isUseful(ref)),
    );
  }

  async uploadPack(body: Uint8Array, version: 0 | 2, pusher: Pusher): Promise<ReadableStream<Uint8Array>> {
    const { objects, largeJobs } = this.#own;
    const request = await parseFetchRequest(body);
    const refs = this.#refsFor(pusher);
    // A sandbox may have been lost between a push and its report, and the next one starts from an earlier checkpoint.
    if (this.#reach !== "shared" || pusher.access.permissions.has("program:read"))
      for (const id of request.wants) if (this.#hasBeenAt(id)) refs.push({ name: id, id, peeledId: null });
    return new UploadPack(objects, this.#around.clones, largeJobs, refs, request).answer(version);
  }

  async receivePack(body: ReadableStream<Uint8Array>, pusher: Pusher): Promise<PushResult> {
    const { push, pack } = await readPush(this.#own, inLargeChunks(body));
    if (push.packProblem) return push;
    const problem = await problemOf(() => this.#take(push.updates, pack, pusher));
    for (const update of push.updates) update.problem = problem;
    await this.#own.log.save();
    return push;
  }

  /** Without `between`, all that it has changed since it left main. */
  async diff(
    page: Omit<Paged, "ref">,
    between?: { before: string | null; after: string | null },
  ): Promise<Page<FileDifference> & { sha: string | null }> {
    const { objects, refs } = this.#own;
    const ref = between ? between.after : refs.target(this.#ref);
    if (!ref) return { items: [], nextCursor: null, sha: null };
    // Any other id would show what the session has never held.
    for (const id of Object.values(between ?? {}))
      if (id && !this.#hasBeenAt(id)) refuse("not_found", `The session has never been at ${id}.`);
    const mainId = this.#reach === "empty" ? null : refs.target(MAIN);
    let from = between ? between.before : mainId && (await mergeBases(objects, mainId, ref))[0]?.id;
    // Its checkpoints are one line, which begins at its snapshot.
    if (this.#isCheckout && !between)
      for await (const { id } of new Graph(objects).between({ from: [ref], without: [] })) from = id;
    const view = new View(this.#around.viewed, this.#reach === "shared" ? undefined : this.#owner);
    const request = { ...page, ref, from: from ?? EMPTY_TREE_ID };
    const { commitIds } = positionOf(request);
    // A name would tell of the project's branches.
    if (!commitIds.every(isObjectId))
      refuse("invalid_request", "This cursor is not from that list. Start without one.");
    return { ...(await listDifferences(view, request)), sha: commitIds[0] ?? ref };
  }

  /** Its last, and whose that is if it is private. */
  checkpoint(expectedSha?: string): { sha: string; owner: string } {
    const sha = this.#own.refs.target(this.#ref) ?? refuse("wrong_state", "This session has saved no files.");
    if (expectedSha && expectedSha !== sha)
      refuse("ref_moved", `The session is now at ${sha}. Read its diff again.`, { head: sha });
    return { sha, owner: this.#owner };
  }

  /** If so, merging that checkpoint gives its very files. */
  async holdsMain(expectedSha: string): Promise<boolean> {
    const { objects, refs } = this.#own;
    const [{ sha }, mainId] = [this.checkpoint(expectedSha), refs.target(MAIN)];
    return !mainId || (await mergeBases(objects, mainId, sha))[0]?.id === mainId;
  }

  /** `expectedSha` is where the session must be. */
  merge(request: Omit<BranchMerge, "from" | "into"> & { expectedSha?: string }, pusher: Pusher): Promise<MergeOutcome> {
    const { parts, sandbox, turns } = this.#around;
    const merge = async (): Promise<MergeOutcome> => {
      if (this.#reach === "empty")
        refuse("wrong_state", "This session began without the project's files, so it cannot be merged.");
      const { sha } = this.checkpoint(request.expectedSha);
      if (this.#reach === "shared" && !parts.refs.target(MAIN)) {
        await land(parts, pusher, { update: { ref: MAIN, oldId: null, newId: sha }, isDryRun: request.dryRun });
        return { status: "fast_forward", sha };
      }
      const squash = request.squash || this.#reach === "private";
      const merging = { ...request, from: this.#branch, into: DEFAULT_BRANCH, squash };
      return mergeBranch(parts, sandbox, pusher, sha, merging, this.#own.objects);
    };
    return turns.take(DEFAULT_BRANCH, merge).finally(() => parts.log.save());
  }

  #hasBeenAt(id: string): boolean {
    return this.#own.refs.target(checkpointRef(this.#owner, id)) !== null;
  }

  #refsFor({ access }: Pusher): Ref[] {
    const { refs } = this.#own;
    const name = branchRef(this.#branch);
    const id = refs.target(this.#ref);
    const others = this.#reach !== "empty" && access.permissions.has("program:read") ? refs.all() : [];
    return [...others.filter((ref) => ref.name !== name), ...(id ? [{ name, id, peeledId: null }] : [])];
  }

  async #take(updates: RefUpdate[], pack: StagedPack | undefined, pusher: Pusher): Promise<void> {
    const { objects, refs } = this.#own;
    const [update, other] = updates;
    try {
      if (other || update?.ref !== branchRef(this.#branch) || !update.newId)
        refuse("forbidden", `A session can push only its own branch, ${this.#branch}, and cannot delete it.`);
      if (objects.about(update.newId, pack?.staged)?.type !== "commit")
        refuse("invalid_request", `${update.newId} is no commit of this push or this repository.`);
      const headId = refs.target(this.#ref);
      const rules = new PushRules(objects, refs, pack?.staged, pusher.access, updates);
      await rules.checkBranch(update.newId, headId ? [headId] : []);
      // A push that was still on its way during a rollback must not undo that.
      if (refs.target(this.#ref) !== update.oldId) refuse("ref_moved", "The session has moved since this push began.");
    } catch (error) {
      await discard(this.#own, pack);
      throw error;
    }
    await land(this.#own, pusher, { unchecked: this.#movesTo(update.newId, pusher, true), pack });
  }

  async #move(sha: string | null, pusher: Pusher, isShown: boolean): Promise<void> {
    if (this.#own.refs.target(this.#ref) !== sha)
      await land(this.#own, pusher, { unchecked: this.#movesTo(sha, pusher, isShown) });
    await this.#own.log.save();
  }

  /** The first tells whose the pack is. */
  #movesTo(newId: string | null, { access }: Pusher, isShown: boolean): RefUpdate[] {
    const { refs } = this.#own;
    const moveOf = (ref: string): RefUpdate => ({ ref, oldId: refs.target(ref), newId });
    const moves = [moveOf(this.#ref), ...(newId ? [moveOf(checkpointRef(this.#owner, newId))] : [])];
    const shown = moveOf(branchRef(this.#branch));
    const isFollowing = isShown && this.#reach === "shared" && access.permissions.has("program:write");
    return isFollowing && this.#canFollow(shown) ? [...moves, shown] : moves;
  }

  /** A branch that someone else has added to is left to them, and one that git has no room for is done without. */
  #canFollow(move: RefUpdate): boolean {
    if (move.oldId) return this.#hasBeenAt(move.oldId);
    try {
      this.#own.refs.expect(move.ref, null);
      this.#own.refs.limiter()(move);
      return true;
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
  }
}
