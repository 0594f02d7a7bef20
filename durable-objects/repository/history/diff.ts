import { type StructuredPatchHunk, structuredPatch } from "diff";
import { EMPTY_TREE_ID } from "../../../core/git-objects.ts";
import { MIB } from "../../../core/limits.ts";
import type { Page } from "../../../core/operations/contract.ts";
import type { Comparison, FileDifference } from "../../../core/operations/history.ts";
import { type OpenTree, treeOpener } from "../files.ts";
import { fromByteString, idOf, isDirectory, sortKey, type TreeEntry, toByteString } from "../format/tree.ts";
import { mergeBases } from "../merge/bases.ts";
import { newReading } from "../object-store.ts";
import { Pace } from "../pace.ts";
import type { View } from "../view.ts";
import { cursorOf, type Paged, positionOf } from "./cursors.ts";
import { NO_TEXT, textOf } from "./text.ts";

/** A page ends once the files that it has compared hold this much. */
const PAGE_MAX_CHARACTERS = 2 * MIB;
/** It also ends once it has read this much, most of which may have proved to be no text. */
const PAGE_MAX_BYTES = 32 * MIB;
/** Comparing grows with the square of this, so a file with more lines added and removed gets no patch. */
const EDITS_MAX_COUNT = 2000;

interface Changed {
  /** A byte string. */
  path: string;
  sides: (TreeEntry | undefined)[];
}

/** In git's order. Folders that are the same, or lie wholly before `after`, are not opened. */
export async function* changesOf(
  open: OpenTree,
  treeIds: (string | undefined)[],
  after: string,
  prefix = "",
): AsyncGenerator<Changed> {
  const trees: Map<string, TreeEntry>[] = [];
  for (const id of treeIds)
    trees.push(new Map((id ? await open(id, prefix) : []).map((entry) => [sortKey(entry), entry])));
  for (const key of [...new Set(trees.flatMap((tree) => [...tree.keys()]))].sort()) {
    const sides = trees.map((tree) => tree.get(key));
    const [before, now] = sides;
    const path = prefix + key;
    if (before?.rawId === now?.rawId && before?.mode === now?.mode) continue;
    if (!isDirectory((before ?? now) as TreeEntry)) {
      if (path > after) yield { path, sides };
    } else if (path > after || after.startsWith(path))
      yield* changesOf(
        open,
        sides.map((side) => side && idOf(side)),
        after,
        path,
      );
  }
}

function patchOf(before: string, after: string): Pick<FileDifference, "patch" | "omitted"> {
  const hunks =
    before && after
      ? structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: EDITS_MAX_COUNT })?.hunks
      : wholeHunks(before, after);
  if (!hunks) return { omitted: "too_large" };
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    lines.join("\n"),
  ]);
  return { patch: lines.map((line) => `${line}\n`).join("") };
}

/** For a file that is new or gone, which needs no search for the fewest edits. */
function wholeHunks(before: string, after: string): StructuredPatchHunk[] {
  const text = before || after;
  if (!text) return [];
  const lines = text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => (before ? "-" : "+") + line);
  const [oldLines, newLines] = before ? [lines.length, 0] : [0, lines.length];
  if (!text.endsWith("\n")) lines.push("\\ No newline at end of file");
  return [{ oldStart: Math.sign(oldLines), oldLines, newStart: Math.sign(newLines), newLines, lines }];
}

export async function compareRefs(view: View, { ref, into }: { ref: string; into: string }): Promise<Comparison> {
  const [{ id: sha }, { id: intoSha }] = [await view.commitAt(ref), await view.commitAt(into)];
  const [base] = await mergeBases(view.objects, intoSha, sha);
  return { sha, intoSha, baseSha: base?.id ?? null };
}

export async function listDifferences(
  view: View,
  request: Paged & { from?: string; path?: string },
): Promise<Page<FileDifference>> {
  const { objects } = view;
  const {
    commitIds: [ref = "", fromRef],
    after,
  } = positionOf(request);
  const to = await view.commitAt(ref);
  const from = fromRef ?? request.from;
  const [parent] = to.parentIds.slice(0, 1).map((id) => view.graph.commit(id));
  const base = from === undefined ? parent : from === EMPTY_TREE_ID ? undefined : await view.commitAt(from);
  const reading = newReading();
  const open = treeOpener(objects, reading);
  const pace = new Pace();
  const items: FileDifference[] = [];
  let [characters, bytes] = [0, 0];
  let last = after;
  const only = toByteString(request.path ?? "");
  for await (const { path, sides } of changesOf(open, [base?.treeId, to.treeId], after || only.slice(0, -1))) {
    if (only && path > `${only}/` && !path.startsWith(`${only}/`)) break;
    if (only && !`${path}/`.startsWith(`${only}/`)) continue;
    if (items.length === request.limit || characters >= PAGE_MAX_CHARACTERS || bytes >= PAGE_MAX_BYTES)
      return { items, nextCursor: cursorOf({ commitIds: [to.id, base?.id ?? EMPTY_TREE_ID], after: last }) };
    const [before = null, now = null] = sides.map((side) => side && { mode: side.mode, sha: idOf(side) });
    const old = before ? await textOf(objects, before, reading) : NO_TEXT;
    const next = now ? await textOf(objects, now, reading) : NO_TEXT;
    const omitted = old.omitted ?? next.omitted;
    const shown = omitted ? { omitted } : patchOf(old.text, next.text);
    items.push({ path: fromByteString(path), before, after: now, ...shown });
    const [compared, read] = [old.text.length + next.text.length, old.readBytes + next.readBytes];
    characters += compared;
    bytes += read;
    last = path;
    await pace.step(compared * 100 + read);
  }
  return { items, nextCursor: null };
}
