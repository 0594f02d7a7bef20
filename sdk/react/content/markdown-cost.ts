// Parsing Markdown holds up the page, and a few kilobytes can take minutes: the time grows with the square of a
// paragraph's marks, and with a table's rows times its columns. The weights are microseconds, measured with micromark.
import { isTooNested } from "./nesting.ts";

/** Markdown that costs more is shown as it was written. Ordinary prose reaches it at about 300 KB. */
export const MARKDOWN_MAX_COST = 2_000_000;

const CHARACTER_COST = 2;
const MARKS = /[*~[\]<`]|\b_|_\b|__/g;

const countOf = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

export function costOfMarkdown(whole: string): number {
  if (whole.length * CHARACTER_COST > MARKDOWN_MAX_COST || isTooNested(whole)) return Infinity;
  let cost = whole.length * CHARACTER_COST;
  for (const block of whole.replace(/\r\n?/g, "\n").split(/\n[ \t]*\n|\n(?=[-*] \S)/)) {
    const lines = block.split("\n");
    const marks = countOf(block, MARKS);
    const columns = lines.reduce((most, line) => Math.max(most, countOf(line, /\|/g)), 0);
    cost += lines.length * (120 + columns * 20) + marks * 20 + marks ** 2 / 10;
  }
  return cost;
}
