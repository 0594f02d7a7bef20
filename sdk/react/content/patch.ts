// A unified diff's hunks as rows of two sides.

export interface PatchLine {
  number: number;
  /** Its place in its side's `texts`. */
  index: number;
  isChanged: boolean;
}

export interface PatchRow {
  /** Lines that the patch leaves out come before this row. */
  followsGap: boolean;
  before?: PatchLine;
  after?: PatchLine;
}

export interface SideBySide {
  rows: PatchRow[];
  texts: { before: string[]; after: string[] };
  removed: number;
  added: number;
}

export function sideBySide(patch: string): SideBySide {
  const result: SideBySide = { rows: [], texts: { before: [], after: [] }, removed: 0, added: 0 };
  const next = { before: 1, after: 1 };
  let followsGap = false;
  /** The first removed row that no added line is beside yet. */
  let unpaired = 0;
  const lineOf = (side: "before" | "after", text: string, isChanged: boolean): PatchLine => ({
    number: next[side]++,
    index: result.texts[side].push(text.replace(/\r$/, "")) - 1,
    isChanged,
  });
  const add = (row: Omit<PatchRow, "followsGap">): void => {
    result.rows.push({ ...row, followsGap });
    followsGap = false;
  };
  for (const line of patch.split("\n")) {
    const [mark, text] = [line[0], line.slice(1)];
    if (mark === "@") {
      const [, before, after] = /-(\d+)\S* \+(\d+)/.exec(line) ?? [];
      [next.before, next.after] = [Number(before), Number(after)];
      followsGap = next.before > 1;
      unpaired = result.rows.length;
    } else if (mark === " ") {
      add({ before: lineOf("before", text, false), after: lineOf("after", text, false) });
      unpaired = result.rows.length;
    } else if (mark === "-") {
      result.removed++;
      add({ before: lineOf("before", text, true) });
    } else if (mark === "+") {
      result.added++;
      const [after, removed] = [lineOf("after", text, true), result.rows[unpaired++]];
      if (removed) removed.after = after;
      else add({ after });
    }
  }
  return result;
}
