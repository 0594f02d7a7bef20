// CodeMirror holds lines, and forgets what ended each. This keeps that beside it, so that an edit changes nothing else.
import type { ChangeSet, Text } from "@codemirror/state";

const MARK = "\uFEFF";

export interface LineEnds {
  /** The byte-order mark, or nothing. */
  mark: string;
  /** After each line but the last. */
  ends: string[];
  /** For new lines: what most have. */
  usual: string;
}

export function takeApart(text: string): { body: string; lineEnds: LineEnds } {
  const mark = text.startsWith(MARK) ? MARK : "";
  const ends: string[] = text.match(/\r\n?|\n/g) ?? [];
  const usual = ["\r\n", "\r"].find((end) => ends.filter((one) => one === end).length > ends.length / 2) ?? "\n";
  return { body: text.slice(mark.length), lineEnds: { mark, ends, usual } };
}

export function afterChanges(lineEnds: LineEnds, before: Text, changes: ChangeSet): LineEnds {
  const parts: string[][] = [];
  let passed = 0;
  changes.iterChanges((from, to, _from, _to, inserted) => {
    parts.push(lineEnds.ends.slice(passed, before.lineAt(from).number - 1));
    parts.push(Array(inserted.lines - 1).fill(lineEnds.usual));
    passed = before.lineAt(to).number - 1;
  });
  parts.push(lineEnds.ends.slice(passed));
  return { ...lineEnds, ends: parts.flat() };
}

export function putTogether(lines: Text, { mark, ends }: LineEnds): string {
  return mark + Array.from(lines.iterLines(), (line, index) => line + (ends[index] ?? "")).join("");
}
