// The repository as one caller may read it. A commit is there only if a branch, a tag, the caller's own draft or a
// deployment leads to it, or a session has been at it. Any other looks like one that was never stored.
import { LRUCache } from "lru-cache";
import { refuse } from "../../core/errors.ts";
import { isObjectId } from "../../core/git-objects.ts";
import { DEFAULT_BRANCH, OWN_DRAFT } from "../../core/operations/files.ts";
import { Graph } from "./graph.ts";
import { quote } from "./names.ts";
import type { ObjectStore, StoredCommit } from "./object-store.ts";
import { branchRef, checkpointRef, draftRef, type Refs, SHARED_OWNER } from "./refs.ts";

const REMEMBERED_MAX_COUNT = 2000;

/** What the views of one repository share. */
export interface Viewed {
  objects: ObjectStore;
  refs: Refs;
  deployedIds(): Promise<string[]>;
  /** Commits that are on main, which is never rewound. */
  onMain: LRUCache<string, true>;
}

export const newOnMain = (): Viewed["onMain"] => new LRUCache({ max: REMEMBERED_MAX_COUNT });

export class View {
  readonly objects: ObjectStore;
  readonly graph: Graph;
  readonly #viewed: Viewed;
  readonly #owner: string | undefined;

  /** `owner` is the caller, where it may read its own draft. */
  constructor(viewed: Viewed, owner: string | undefined) {
    this.objects = owner ? viewed.objects.withDraftsOf(owner) : viewed.objects;
    this.graph = new Graph(this.objects);
    this.#viewed = viewed;
    this.#owner = owner;
  }

  /** What a name stands for. Without a draft, `@draft` is main. */
  targetOf(name: string): string | null {
    const { refs } = this.#viewed;
    if (name !== OWN_DRAFT) return refs.resolve(name);
    if (!this.#owner) refuse("forbidden", `${OWN_DRAFT} is private, and cannot be used here. Publish it first.`);
    return refs.target(draftRef(this.#owner)) ?? refs.target(branchRef(DEFAULT_BRANCH));
  }

  /** Whether it is main, or a draft, before the first commit. */
  isUnborn(ref: string): boolean {
    return [DEFAULT_BRANCH, OWN_DRAFT].includes(ref) && !this.targetOf(ref);
  }

  /** Of a branch, a tag, `@draft` or an id. */
  async commitAt(ref: string): Promise<StoredCommit> {
    return (await this.commitsAt([ref]))[0] as StoredCommit;
  }

  async commitsAt(refs: string[]): Promise<StoredCommit[]> {
    const commits = refs.map((ref) => this.#stored(ref));
    const ids = commits.filter((_, index) => isObjectId(refs[index] as string)).map(({ id }) => id);
    if (!(await this.#reaches(ids))) this.#refuseAbsent(ids[0] as string);
    return commits;
  }

  /** Spares the next page of a log the walk from the top. */
  noteAncestors(of: StoredCommit[], ancestorIds: Iterable<string>): void {
    if (of.every(({ id }) => this.#isOnMain(id))) for (const id of ancestorIds) this.#viewed.onMain.set(id, true);
  }

  #stored(ref: string): StoredCommit {
    const id = isObjectId(ref) ? ref.toLowerCase() : this.targetOf(ref);
    if (id) return this.objects.commit(id) ?? this.#tagged(id) ?? this.#refuseAbsent(id);
    this.#refuseIfEmpty();
    refuse(
      "not_found",
      `There is no branch ${quote(ref)}. Give a branch's or a tag's name, or all 40 digits of a commit's id.`,
    );
  }

  #tagged(tagId: string): StoredCommit | undefined {
    const id = this.#viewed.refs.peeled(tagId);
    return id ? this.objects.commit(id) : undefined;
  }

  #isOnMain(id: string): boolean {
    const { onMain, refs } = this.#viewed;
    return onMain.get(id) ?? id === refs.target(branchRef(DEFAULT_BRANCH));
  }

  /** A walk goes no deeper than the oldest of `ids`. */
  async #reaches(ids: string[]): Promise<boolean> {
    const { refs, onMain, deployedIds } = this.#viewed;
    const isCheckpoint = (id: string): boolean =>
      [SHARED_OWNER, this.#owner].some((owner) => owner && refs.target(checkpointRef(owner, id)));
    const unknown = ids.filter((id) => !this.#isOnMain(id) && !isCheckpoint(id));
    if (unknown.length === 0) return true;
    const draft = this.#owner && refs.target(draftRef(this.#owner));
    const tips = [...refs.all().map(({ id, peeledId }) => peeledId ?? id), ...(draft ? [draft] : [])];
    if (unknown.every((id) => tips.includes(id))) return true;
    const leadThere = (from: (string | null)[]): Promise<boolean> =>
      this.graph.reaches(
        from.filter((id): id is string => id !== null && this.objects.commit(id) !== undefined),
        unknown,
      );
    if (await leadThere([refs.target(branchRef(DEFAULT_BRANCH))])) {
      for (const id of unknown) onMain.set(id, true);
      return true;
    }
    return (await leadThere(tips)) || leadThere([...tips, ...(await deployedIds())]);
  }

  #refuseIfEmpty(): void {
    if (this.#viewed.refs.isEmpty()) refuse("not_found", "The repository is empty. Commit some files first.");
  }

  #refuseAbsent(id: string): never {
    this.#refuseIfEmpty();
    refuse("not_found", `There is no commit ${id} in this repository.`);
  }
}
