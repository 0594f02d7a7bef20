import { cut } from "../../../core/json.ts";
import { KIB, MIB } from "../../../core/limits.ts";
import type { Page } from "../../../core/operations/contract.ts";
import type { LineMatch } from "../../../core/operations/history.ts";
import { walk } from "../files.ts";
import { fromByteString } from "../format/tree.ts";
import { newReading } from "../object-store.ts";
import { Pace } from "../pace.ts";
import type { View } from "../view.ts";
import { cursorOf, type Paged, positionOf } from "./cursors.ts";
import { textOf } from "./text.ts";

/** A page ends once it has read this much, counting each file as at least a few kilobytes. */
const PAGE_MAX_CHARACTERS = 32 * MIB;
const FILE_MIN_CHARACTERS = 8 * KIB;
const LINE_MAX_CHARACTERS = 500;

/** It reads the files, and has no index. A cursor's `line` is the last that was given of the file after its path. */
export async function searchFiles(view: View, request: Paged & { query: string }): Promise<Page<LineMatch>> {
  const { objects } = view;
  let {
    commitIds: [ref = ""],
    after,
    line: linesGiven = 0,
  } = positionOf(request);
  const commit = await view.commitAt(ref);
  const query = request.query.toLowerCase();
  const reading = newReading();
  const pace = new Pace();
  const items: LineMatch[] = [];
  const pageUpTo = (line: number): Page<LineMatch> => ({
    items,
    nextCursor: cursorOf({ commitIds: [commit.id], after, line }),
  });
  let characters = 0;
  for await (const { path, ...file } of walk(objects, commit.treeId, after)) {
    if (characters >= PAGE_MAX_CHARACTERS) return pageUpTo(0);
    const read = await textOf(objects, file, reading);
    const text = typeof read === "string" ? read : "";
    for (const [index, line] of (text.toLowerCase().includes(query) ? text.split(/\r?\n/) : []).entries()) {
      if (index < linesGiven || !line.toLowerCase().includes(query)) continue;
      if (items.length === request.limit) return pageUpTo(index);
      items.push({ path: fromByteString(path), line: index + 1, text: cut(line, LINE_MAX_CHARACTERS) });
    }
    after = path;
    linesGiven = 0;
    characters += Math.max(text.length, FILE_MIN_CHARACTERS);
    await pace.step(text.length);
  }
  return { items, nextCursor: null };
}
