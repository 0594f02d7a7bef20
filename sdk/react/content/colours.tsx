// Loaded with the first parser, so that a page with no code goes without it.
import type { Parser } from "@lezer/common";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import type { ReactNode } from "react";

export const HIGHLIGHTER = tagHighlighter([
  { tag: [tags.keyword, tags.heading], class: "fw-code-keyword" },
  { tag: [tags.string, tags.regexp, tags.url, tags.monospace], class: "fw-code-string" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom], class: "fw-code-number" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.attributeName],
    class: "fw-code-name",
  },
  { tag: [tags.typeName, tags.className], class: "fw-code-type" },
  { tag: [tags.comment, tags.meta], class: "fw-muted" },
]);

export function colouredLines(plain: string, parser: Parser): ReactNode[] {
  let line: ReactNode[] = [];
  const lines = [line];
  highlightCode(
    plain,
    parser.parse(plain),
    HIGHLIGHTER,
    (code, className) =>
      line.push(
        className ? (
          <span key={line.length} className={className}>
            {code}
          </span>
        ) : (
          code
        ),
      ),
    () => {
      line = [];
      lines.push(line);
    },
  );
  return lines;
}
