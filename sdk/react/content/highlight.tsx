import type { Parser } from "@lezer/common";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { KIB } from "../../../core/limits.ts";
import { loadParser } from "./languages.ts";

/** A longer text is shown without colours, since parsing it would hold up the page. */
const HIGHLIGHT_MAX_CHARACTERS = 128 * KIB;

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

/** One node for each line of the text: plain at first, and coloured once the language has loaded. */
export function useHighlightedLines(text: string, language: string): ReactNode[] {
  const [loaded, setLoaded] = useState<{ language: string; parser: Parser }>();
  useEffect(() => {
    // Without its parser the text is still readable.
    loadParser(language)?.then(
      (parser) => setLoaded({ language, parser }),
      () => {},
    );
  }, [language]);
  const parser = loaded?.language === language ? loaded.parser : undefined;
  return useMemo(() => {
    const plain = text.replaceAll("\r\n", "\n");
    if (!parser || plain.length > HIGHLIGHT_MAX_CHARACTERS) return plain.split("\n");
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
  }, [text, parser]);
}
