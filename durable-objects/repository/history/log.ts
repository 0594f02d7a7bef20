import TinyQueue from "tinyqueue";
import { refuse } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";
import type { Page } from "../../../core/operations/contract.ts";
import type { CommitView } from "../../../core/operations/history.ts";
import { findEntry } from "../files.ts";
import type { TreeEntry } from "../format/tree.ts";
import { newReading, type StoredCommit } from "../object-store.ts";
import { Pace } from "../pace.ts";
import type { View } from "../view.ts";
import { cursorOf, type Paged, positionOf } from "./cursors.ts";

const MESSAGE_MAX_CHARACTERS = 10_000;
/** A page of one path's commits ends after it has looked at this many, or at this many entries of their directories. */
const PAGE_MAX_VISITS = 5000;
const PAGE_MAX_ENTRIES = 1_000_000;
/** A cursor holds each line of history that is open. */
const OPEN_LINES_MAX_COUNT = 130;
const LATEST_DATE_MS = Date.parse("9999-12-31");

function viewOf({ id, parentIds, committedAtSeconds }: StoredCommit, content: Buffer): CommitView {
  const text = content.toString();
  const [, name = "", email = ""] = /^author ([^<]*) <([^>]*)>/m.exec(text) ?? [];
  const bodyAt = text.indexOf("\n\n");
  return {
    sha: id,
    parents: parentIds,
    author: { name: cut(name, 200), email: cut(email, 200) },
    committedAt: new Date(Math.min(committedAtSeconds * 1000, LATEST_DATE_MS)).toISOString(),
    message: bodyAt < 0 ? "" : cut(text.slice(bodyAt + 2), MESSAGE_MAX_CHARACTERS),
  };
}

/** With a path it goes as git does: where a parent has the same there, it follows only that one. */
export async function listCommits(view: View, request: Paged & { path: string }): Promise<Page<CommitView>> {
  const { objects } = view;
  const { path, limit } = request;
  const reading = newReading();
  const pace = new Pace();
  const queue = new TinyQueue<StoredCommit>(
    [],
    (a, b) => b.generation - a.generation || b.committedAtSeconds - a.committedAtSeconds,
  );
  const open = new Set<string>();
  const meet = (commit: StoredCommit): void => {
    if (!open.has(commit.id)) queue.push(commit);
    open.add(commit.id);
  };
  let entryCount = 0;
  const tree = async (id: string): Promise<TreeEntry[]> => {
    const entries = await objects.tree(id, reading);
    entryCount += entries.length;
    await pace.step(entries.length * 400);
    return entries;
  };
  /** Most commits are asked about twice: as a parent, and in their own turn. */
  const states = new Map<string, string>();
  const stateOf = async (commit: StoredCommit): Promise<string> => {
    const state = states.get(commit.treeId) ?? JSON.stringify((await findEntry({ tree }, commit, path)) ?? null);
    states.set(commit.treeId, state);
    return state;
  };
  const starts = await view.commitsAt(positionOf(request).commitIds);
  for (const commit of starts) meet(commit);

  const items: CommitView[] = [];
  for (let visits = 0; queue.length > 0 && items.length < limit; visits++) {
    if (visits === PAGE_MAX_VISITS || entryCount >= PAGE_MAX_ENTRIES) break;
    const commit = queue.pop() as StoredCommit;
    open.delete(commit.id);
    const parents = commit.parentIds.map((id) => view.graph.commit(id));
    const state = path && (await stateOf(commit));
    let alike: StoredCommit | undefined;
    for (const parent of path ? parents : []) if (!alike && (await stateOf(parent)) === state) alike = parent;
    for (const parent of alike ? [alike] : parents) meet(parent);
    if (!alike && (parents.length > 0 || state !== "null"))
      items.push(viewOf(commit, await objects.content(commit.id, reading)));
    await pace.step();
  }
  if (open.size > OPEN_LINES_MAX_COUNT)
    refuse("too_large", `Over ${OPEN_LINES_MAX_COUNT} lines of history are open here. Read it with git.`);
  view.noteAncestors(starts, open);
  return { items, nextCursor: open.size > 0 ? cursorOf({ commitIds: [...open], after: "" }) : null };
}
