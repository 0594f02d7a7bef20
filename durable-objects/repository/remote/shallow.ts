// Where the history of a shallow clone is to end.
import { refuse } from "../../../core/errors.ts";
import type { Graph } from "../graph.ts";
import type { StoredCommit } from "../object-store.ts";
import type { FetchRequest } from "./fetch-request.ts";

/** What `git fetch --unshallow` asks for. */
const INFINITE_DEPTH = 0x7fffffff;

export interface Boundary {
  /** Commits that the client gets without their parents. */
  ends: Set<string>;
  /** The client's ends until now whose parents it gets. */
  unshallowed: string[];
}

export function isDeepening({ depth, sinceSeconds, excludedRefs }: FetchRequest): boolean {
  return depth !== undefined || sinceSeconds !== undefined || excludedRefs.length > 0;
}

/** `wanted`, `excluded` and `tips`, which are those of all refs, are commits, and `request.shallows` holds only those that are here. */
export async function boundaryOf(
  graph: Graph,
  request: FetchRequest,
  wanted: string[],
  excluded: string[],
  tips: () => string[],
): Promise<Boundary> {
  const { depth, sinceSeconds = 0, shallows, flags } = request;
  const boundary: Boundary = { ends: new Set(), unshallowed: [] };
  if (!isDeepening(request)) return boundary;
  const spread = (from: string[], hasParents: (commit: StoredCommit, depth: number) => boolean): Promise<void> =>
    graph.spread(from, (commit, atDepth) => {
      const goesOn = commit.parentIds.length === 0 || hasParents(commit, atDepth);
      if (!goesOn) boundary.ends.add(commit.id);
      else if (shallows.has(commit.id)) boundary.unshallowed.push(commit.id);
      return goesOn;
    });

  if (depth === undefined) {
    const allowed = new Set<string>();
    if (excluded.length > 0)
      for await (const { id } of graph.between({ from: wanted, without: excluded })) allowed.add(id);
    const isIn = (id: string): boolean =>
      (excluded.length === 0 || allowed.has(id)) && graph.commit(id).committedAtSeconds >= sinceSeconds;
    if (!wanted.some(isIn)) refuse("invalid_request", "No commit is within the limits of this shallow fetch.");
    await spread(wanted, ({ id, parentIds }) => isIn(id) && parentIds.every(isIn));
  } else if (depth === INFINITE_DEPTH || flags.has("deepen-relative")) {
    // As in git, these move each of the client's ends that any ref leads to, whether or not that ref is wanted.
    const reached = new Set(shallows);
    for await (const { id } of graph.between({ from: shallows, without: tips() })) reached.delete(id);
    await spread([...reached], (_, atDepth) => atDepth <= depth);
  } else await spread(wanted, (_, atDepth) => atDepth < depth);
  return boundary;
}
