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
const PAGE_MAX_BYTES = 32 * MIB;
const FILE_MIN_BYTES = 8 * KIB;
const LINE_MAX_CHARACTERS = 500;

/** A lowered sigma has another form at the end of a word, so a part of a word would differ from the whole. */
const fold = (text: string): string => text.toLowerCase().replaceAll("ς", "σ");

/** It reads the files, and has no index. A cursor's `line` is the last that was given of the file after its path. */
export async function searchFiles(view: View, request: Paged & { query: string }): Promise<Page<LineMatch>> {
  const { objects } = view;
  let {
    commitIds: [ref = ""],
    after,
    line: linesGiven = 0,
  } = positionOf(request);
  const commit = await view.commitAt(ref);
  const query = fold(request.query);
  const reading = newReading();
  const pace = new Pace();
  const items: LineMatch[] = [];
  const pageUpTo = (line: number): Page<LineMatch> => ({
    items,
    nextCursor: cursorOf({ commitIds: [commit.id], after, line }),
  });
  let bytes = 0;
  for await (const { path, ...file } of walk(objects, commit.treeId, after)) {
    if (bytes >= PAGE_MAX_BYTES) return pageUpTo(0);
    const { text, readBytes } = await textOf(objects, file, reading);
    for (const [index, line] of (fold(text).includes(query) ? text.split(/\r?\n/) : []).entries()) {
      if (index < linesGiven || !fold(line).includes(query)) continue;
      if (items.length === request.limit) return pageUpTo(index);
      items.push({ path: fromByteString(path), line: index + 1, text: cut(line, LINE_MAX_CHARACTERS) });
    }
    after = path;
    linesGiven = 0;
    bytes += Math.max(readBytes, FILE_MIN_BYTES);
    await pace.step(readBytes);
  }
  return { items, nextCursor: null };
}
