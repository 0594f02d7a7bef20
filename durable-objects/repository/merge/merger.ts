// Merges two commits as native git would. It moves no ref: its caller checks the commit, and publishes or discards it.
import { refuse } from "../../../core/errors.ts";
import type { MergeReport } from "../../../core/protocol/merge.ts";
import { ByteReader } from "../format/byte-reader.ts";
import type { Author } from "../format/commit.ts";
import { fromByteString } from "../format/tree.ts";
import { Graph } from "../graph.ts";
import type { ObjectStore } from "../object-store.ts";
import type { StagedPack } from "../ref-log.ts";
import { type Parts, receive } from "../remote/receive-pack.ts";
import { mergeBases } from "./bases.ts";
import { mergeDisjoint } from "./disjoint.ts";
import { type GitSandbox, mergeNatively, type Sides } from "./native.ts";
import { Workbench } from "./workbench.ts";

export interface MergeRequest {
  /** What is merged into, which becomes the first parent. Both commits must be visible. */
  oursId: string;
  theirsId: string;
  author: Author;
  message: string;
  /** Leaves out the second parent, and never fast-forwards. */
  squash?: boolean;
}

/** Its pack is in R2 and staged. */
export interface StagedCommit {
  commitId: string;
  pack?: StagedPack;
}

export type Merge =
  ({ status: "up_to_date" | "fast_forward" | "merged" } & StagedCommit) | { status: "conflict"; paths: string[] };

export const pathsOf = (conflicts: { path: string }[]): string[] => conflicts.map(({ path }) => fromByteString(path));

/** For one merge. */
export class Merger {
  readonly bench: Workbench;
  readonly #parts: Parts;
  readonly #sandbox: GitSandbox;

  /** It reads from `source`, and stages in `parts.objects`. */
  constructor(parts: Parts, sandbox: GitSandbox, source: ObjectStore = parts.objects) {
    this.bench = new Workbench(source);
    this.#parts = parts;
    this.#sandbox = sandbox;
  }

  async merge({ oursId, theirsId, author, message, squash }: MergeRequest): Promise<Merge> {
    const sides = await this.sidesOf(oursId, theirsId);
    const [base] = sides.bases;
    if (!base) refuse("wrong_state", `${oursId} and ${theirsId} have no history in common, so they cannot be merged.`);
    if (base.id === theirsId) return { status: "up_to_date", commitId: oursId };
    if (base.id === oursId && !squash) return { status: "fast_forward", commitId: theirsId };
    const { treeId, conflicts } = await this.mergeTrees(sides);
    if (conflicts) return { status: "conflict", paths: pathsOf(conflicts) };
    if (squash && treeId === sides.ours.treeId) return { status: "up_to_date", commitId: oursId };
    return { status: "merged", ...(await this.stage(treeId, squash ? [oursId] : [oursId, theirsId], author, message)) };
  }

  async sidesOf(oursId: string, theirsId: string): Promise<Sides> {
    const { objects } = this.bench;
    const graph = new Graph(objects);
    const bases = await mergeBases(objects, oursId, theirsId);
    return { ours: graph.commit(oursId), theirs: graph.commit(theirsId), bases };
  }

  async mergeTrees(sides: Sides): Promise<MergeReport> {
    const [base, rival] = sides.bases;
    const [ours, theirs] = [sides.ours.treeId, sides.theirs.treeId];
    if (base && !rival) {
      const unopposed = base.treeId === ours ? theirs : base.treeId === theirs ? ours : undefined;
      const treeId = unopposed ?? (await mergeDisjoint(this.bench, { base: base.treeId, ours, theirs }));
      if (treeId) return { treeId, conflicts: null };
    }
    return mergeNatively(this.bench, this.#sandbox, sides);
  }

  async stage(treeId: string, parentIds: string[], author: Author, message: string): Promise<StagedCommit> {
    const links = { treeId, parentIds, committedAtSeconds: Math.floor(Date.now() / 1000) };
    const { id, pack } = await this.bench.commit(links, author, message, this.#parts.objects);
    return { commitId: id, pack: await receive(this.#parts, new ByteReader(pack)) };
  }
}

/** For a commit that is not to be published. */
export async function discard({ objects, origin }: Parts, pack: StagedPack | undefined): Promise<void> {
  if (!pack) return;
  objects.discard(pack.staged);
  await origin.deletePack(pack.id);
}
