// One caller's draft: a ref that is never listed, with one commit for each save. Its objects are in packs that only its
// owner's ObjectStore sees, so no push, fetch or read of another can name them. Publishing copies what main needs.
import { refuse } from "../../core/errors.ts";
import { DraftPublished, type DraftStatus } from "../../core/operations/drafts.ts";
import { DEFAULT_BRANCH, type FileChange } from "../../core/operations/files.ts";
import type { Conflict } from "../../core/protocol/merge.ts";
import { checkMessage, parseChanges } from "./changes.ts";
import { landCommit } from "./commits.ts";
import { treeOpener } from "./files.ts";
import type { Author } from "./format/commit.ts";
import { fromByteString, idOf } from "./format/tree.ts";
import { Graph } from "./graph.ts";
import { changesOf } from "./history/diff.ts";
import { DRAFT_LISTED_CHANGES_MAX_COUNT } from "./limits.ts";
import { mergeBases } from "./merge/bases.ts";
import { land, refuseConflict, untilNotOvertaken } from "./merge/landing.ts";
import { Merger, pathsOf, type StagedCommit } from "./merge/merger.ts";
import type { GitSandbox, Sides } from "./merge/native.ts";
import type { Edit } from "./merge/workbench.ts";
import type { ObjectStore } from "./object-store.ts";
import { branchRef, draftRef, receiptRef, receiptsOf } from "./refs.ts";
import type { Parts, Pusher } from "./remote/receive-pack.ts";

const MAIN = branchRef(DEFAULT_BRANCH);

export interface Drafter extends Pusher {
  author: Author;
}

export interface DraftSave {
  files: Record<string, FileChange>;
  expectedHead?: string;
}

export interface DraftUpdate {
  keepDraft: string[];
  keepMain: string[];
  expectedHead?: string;
  expectedMain?: string;
}

/** Main is "ours" in each merge. */
async function resolutionsOf(
  objects: ObjectStore,
  { ours, theirs }: Sides,
  conflicts: Conflict[],
  { keepDraft, keepMain }: DraftUpdate,
): Promise<Edit[]> {
  const [drafts, mains] = [new Set(keepDraft), new Set(keepMain)];
  const open = pathsOf(conflicts).filter((path) => drafts.has(path) === mains.has(path));
  if (open.length > 0) refuseConflict(open, "Choose one side to keep for each.");
  const isDraftKept = (path: string): boolean => drafts.has(fromByteString(path));
  const kept = new Map(conflicts.map((one) => [one.path, isDraftKept(one.path) ? one.theirs : one.ours]));
  // Where renames collide, what git reports as a side is already a merge of both, with conflict markers in it.
  for await (const { path, sides } of changesOf(treeOpener(objects), [ours.treeId, theirs.treeId], "")) {
    const entry = kept.has(path) && sides[Number(isDraftKept(path))];
    if (entry) kept.set(path, { mode: entry.mode, id: idOf(entry) });
  }
  return conflicts.flatMap(({ path, asides }) => [
    { path, file: kept.get(path) },
    ...asides.map((aside) => ({ path: aside })),
  ]);
}

/** Its changes must take turns. */
export class Draft {
  readonly #shared: Parts;
  readonly #own: Parts;
  readonly #sandbox: GitSandbox;
  readonly #drafter: Drafter;
  readonly #ref: string;

  constructor(parts: Parts, sandbox: GitSandbox, drafter: Drafter) {
    this.#shared = parts;
    this.#own = { ...parts, objects: parts.objects.withDraftsOf(drafter.actor.id) };
    this.#sandbox = sandbox;
    this.#drafter = drafter;
    this.#ref = draftRef(drafter.actor.id);
  }

  async status(): Promise<DraftStatus> {
    const { objects, refs } = this.#own;
    const [sha, mainSha] = [refs.target(this.#ref), refs.target(MAIN)];
    if (!sha) return { sha, baseSha: mainSha, mainSha, isBehind: false, changes: [], hasMoreChanges: false };
    const [base] = mainSha ? await mergeBases(objects, mainSha, sha) : [];
    const baseSha = base?.id ?? null;
    const changes: DraftStatus["changes"] = [];
    const status = { sha, baseSha, mainSha, isBehind: baseSha !== mainSha, changes };
    const treeIds = [base?.treeId, new Graph(objects).commit(sha).treeId];
    for await (const { path, sides } of changesOf(treeOpener(objects), treeIds, "")) {
      if (changes.length === DRAFT_LISTED_CHANGES_MAX_COUNT) return { ...status, hasMoreChanges: true };
      changes.push({ path: fromByteString(path), change: !sides[0] ? "added" : sides[1] ? "modified" : "deleted" });
    }
    return { ...status, hasMoreChanges: false };
  }

  async save({ files, expectedHead }: DraftSave): Promise<{ sha: string }> {
    const { objects, refs } = this.#shared;
    const changes = parseChanges(files);
    const main = refs.target(MAIN);
    // A new draft starts where its files were read, or it would undo what others have published since.
    const startsThere =
      !refs.target(this.#ref) &&
      main &&
      expectedHead &&
      objects.commit(expectedHead) &&
      (await new Graph(objects).reaches([main], [expectedHead]));
    const oldId = this.#head(startsThere ? undefined : expectedHead);
    const { author, actor } = this.#drafter;
    const plan = { parentId: oldId ?? expectedHead ?? main ?? undefined, changes, author, message: "Save" };
    return { sha: await landCommit(this.#own, { ref: this.#ref, oldId }, plan, actor) };
  }

  async publish({ message, expectedHead }: { message: string; expectedHead?: string }): Promise<DraftPublished> {
    checkMessage(message);
    const { refs } = this.#shared;
    const owner = this.#drafter.actor.id;
    if (expectedHead !== undefined && expectedHead !== refs.target(this.#ref)) {
      for (const status of DraftPublished.shape.status.options) {
        const sha = refs.target(receiptRef(owner, expectedHead, status));
        if (sha) return { status, sha };
      }
    }
    const draftId = this.#head(expectedHead);
    if (!draftId) return { status: "unchanged", sha: refs.target(MAIN) };
    return untilNotOvertaken(async () => {
      const mainId = refs.target(MAIN);
      const { commitId, pack } = await this.#squash(mainId, draftId, message);
      const status = commitId === mainId ? "unchanged" : "published";
      const receipt = receiptRef(owner, draftId, status);
      const older = refs.under(receiptsOf(owner)).filter(({ name }) => name !== receipt);
      const unchecked = [
        { ref: this.#ref, oldId: draftId, newId: null },
        { ref: receipt, oldId: refs.target(receipt), newId: commitId },
        ...older.map(({ name, id }) => ({ ref: name, oldId: id, newId: null })),
      ];
      const update = status === "unchanged" ? undefined : { ref: MAIN, oldId: mainId, newId: commitId };
      await land(this.#shared, this.#drafter, { update, unchecked, pack });
      return { status, sha: commitId };
    });
  }

  async update(request: DraftUpdate): Promise<{ sha: string }> {
    const { refs } = this.#shared;
    const draftId = this.#head(request.expectedHead) ?? refuse("not_found", "You have no draft. Save a file first.");
    if (request.expectedMain) refs.expect(MAIN, request.expectedMain);
    const mainId = refs.target(MAIN);
    const merger = new Merger(this.#own, this.#sandbox);
    const sides = mainId ? await merger.sidesOf(mainId, draftId) : undefined;
    if (!sides || sides.bases[0]?.id === mainId) return { sha: draftId };
    const { treeId, conflicts } = await merger.mergeTrees(sides);
    const edits = conflicts && (await resolutionsOf(this.#own.objects, sides, conflicts, request));
    const resolvedId = edits ? await merger.bench.edit(treeId, edits) : treeId;
    const { commitId, pack } = await merger.stage(resolvedId, [draftId, sides.ours.id], this.#drafter.author, "Update");
    await land(this.#own, this.#drafter, { unchecked: [{ ref: this.#ref, oldId: draftId, newId: commitId }], pack });
    return { sha: commitId };
  }

  async discard({ expectedHead }: { expectedHead?: string }): Promise<{ sha: string | null }> {
    const sha = this.#shared.refs.target(this.#ref) && this.#head(expectedHead);
    if (sha) await land(this.#own, this.#drafter, { unchecked: [{ ref: this.#ref, oldId: sha, newId: null }] });
    return { sha };
  }

  #head(expectedHead: string | undefined): string | null {
    const head = this.#shared.refs.target(this.#ref);
    if (expectedHead === undefined || expectedHead === head) return head;
    const state = head ? `is now at ${head}` : "has been published or discarded";
    refuse("ref_moved", `Your draft ${state}. Read it and try again.`, { head });
  }

  /** Gives main's own commit if the draft adds nothing to it. */
  async #squash(mainId: string | null, draftId: string, message: string): Promise<StagedCommit> {
    const { author } = this.#drafter;
    const merger = new Merger(this.#shared, this.#sandbox, this.#own.objects);
    if (!mainId) return merger.stage(new Graph(this.#own.objects).commit(draftId).treeId, [], author, message);
    const sides = await merger.sidesOf(mainId, draftId);
    if (sides.bases[0]?.id === draftId) return { commitId: mainId };
    const { treeId, conflicts } = await merger.mergeTrees(sides);
    if (conflicts) refuseConflict(pathsOf(conflicts), "Update your draft from main, choosing a side for each file.");
    return treeId === sides.ours.treeId ? { commitId: mainId } : merger.stage(treeId, [mainId], author, message);
  }
}
