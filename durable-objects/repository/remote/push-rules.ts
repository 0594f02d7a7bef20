// What a push may do to one ref. Its objects are staged, and not visible yet.
import { type Access, STORE_PREFIX } from "../../../core/access/access.ts";
import { ROLES_FOLDER } from "../../../core/access/role.ts";
import { checkRoleChange } from "../../../core/access/role-changes.ts";
import { refuse } from "../../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import { findEntry } from "../files.ts";
import { Graph } from "../graph.ts";
import { checkRefName } from "../names.ts";
import { newReading, type ObjectStore, type Reading } from "../object-store.ts";
import type { RefUpdate } from "../origin.ts";
import { Pace } from "../pace.ts";
import { branchRef, type Refs } from "../refs.ts";
import { readRoleFiles } from "../roles.ts";

const TAGS = "refs/tags/";
const MAIN = branchRef(DEFAULT_BRANCH);

export class PushRules {
  readonly reading: Reading;
  /** The role files that the push changes on main. */
  readonly changedRoles: string[] = [];
  /** For an imported history, which cannot be changed. Its files under `store/` are no documents. */
  mayHoldStore = false;
  readonly #objects: ObjectStore;
  readonly #graph: Graph;
  readonly #refs: Refs;
  readonly #access: Access;
  readonly #updates: RefUpdate[];
  #afterRoleChanges: Promise<Set<string>> | undefined;

  constructor(objects: ObjectStore, refs: Refs, staged: number | undefined, access: Access, updates: RefUpdate[]) {
    this.#updates = updates;
    this.#objects = objects;
    this.#graph = new Graph(objects);
    this.#refs = refs;
    this.reading = newReading(staged);
    this.#access = access;
  }

  async check({ ref, oldId, newId }: RefUpdate): Promise<void> {
    checkRefName(ref);
    this.#refs.expect(ref, oldId);
    if (!newId) {
      if (ref === MAIN) refuse("forbidden", `${DEFAULT_BRANCH} cannot be deleted.`);
      return;
    }
    const type = this.#objects.about(newId, this.reading.staged)?.type;
    if (!type) refuse("invalid_request", `The object ${newId} is missing: neither the pack nor the repository has it.`);
    if (ref.startsWith(TAGS)) return;
    if (type !== "commit") refuse("invalid_request", `A branch must point to a commit, and ${newId} is a ${type}.`);
    await (ref === MAIN ? this.#checkMain(oldId, newId) : this.checkBranch(newId));
  }

  async #idAt(commitId: string | null, path: string): Promise<string | undefined> {
    return commitId
      ? (await findEntry(this.#objects, this.#graph.commit(commitId), path, this.reading))?.id
      : undefined;
  }

  async #checkMain(oldId: string | null, newId: string): Promise<void> {
    if (oldId && !(await this.#graph.reaches([newId], [oldId])))
      refuse("forbidden", `${DEFAULT_BRANCH} cannot be rewound. Merge or rebase onto it, or revert what should go.`);
    const store = await findEntry(this.#objects, this.#graph.commit(newId), STORE_PREFIX.slice(0, -1), this.reading);
    if (!this.mayHoldStore && store?.isDirectory && store.id !== (await this.#idAt(oldId, STORE_PREFIX.slice(0, -1))))
      refuse("invalid_request", `${STORE_PREFIX} cannot be committed: it is the document store. Move those files.`);
    if ((await this.#idAt(oldId, ROLES_FOLDER)) === (await this.#idAt(newId, ROLES_FOLDER))) return;
    checkRoleChange(this.#access, ROLES_FOLDER, undefined);
    const rolesAt = async (id: string | null): Promise<Map<string, string>> => {
      const files = id ? await readRoleFiles(this.#objects, this.#graph.commit(id), this.reading) : [];
      return new Map(files.map(({ slug, role }) => [`${ROLES_FOLDER}/${slug}.json`, JSON.stringify(role ?? null)]));
    };
    const [before, after] = [await rolesAt(oldId), await rolesAt(newId)];
    for (const path of new Set([...before.keys(), ...after.keys()])) {
      if (before.get(path) === after.get(path)) continue;
      checkRoleChange(this.#access, path, JSON.parse(after.get(path) ?? "null") ?? undefined);
      this.changedRoles.push(path);
    }
  }

  /** A merge may bring in what others did to the roles. What counts is checked again on its way to main. */
  async checkBranch(newId: string, checkedIds: string[] = []): Promise<void> {
    if (this.#access.permissions.has("roles:write")) return;
    this.#afterRoleChanges ??= this.#findRoleChanges(checkedIds);
    if ((await this.#afterRoleChanges).has(newId)) checkRoleChange(this.#access, ROLES_FOLDER, undefined);
  }

  /** The commits that no branch has yet, and that change the roles or follow one that does. One walk serves all refs. */
  async #findRoleChanges(checkedIds: string[]): Promise<Set<string>> {
    const from = this.#updates.flatMap(({ ref, newId }) =>
      newId && !ref.startsWith(TAGS) && this.#objects.about(newId, this.reading.staged)?.type === "commit" ? newId : [],
    );
    const without = this.#refs.all().flatMap(({ name, id }) => (name.startsWith(branchRef("")) ? id : []));
    const ids: string[] = [];
    for await (const { id } of this.#graph.between({ from, without: [...without, ...checkedIds] })) ids.push(id);
    const found = new Set<string>();
    const pace = new Pace();
    for (const id of ids.reverse()) {
      const { parentIds } = this.#graph.commit(id);
      const inParents = parentIds.length > 0 ? [] : [undefined as string | undefined];
      for (const parentId of parentIds) {
        inParents.push(await this.#idAt(parentId, ROLES_FOLDER));
        await pace.step();
      }
      if (parentIds.some((parentId) => found.has(parentId)) || !inParents.includes(await this.#idAt(id, ROLES_FOLDER)))
        found.add(id);
    }
    return found;
  }
}
