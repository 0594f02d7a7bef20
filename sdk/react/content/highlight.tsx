import { type ReactNode, useEffect, useMemo, useState } from "react";
import { KIB } from "../../../core/limits.ts";
import { loadParser } from "./languages.ts";

/** A longer text is shown without colours, since parsing it would hold up the page. */
const HIGHLIGHT_MAX_CHARACTERS = 128 * KIB;

/** One node for each line of the text: plain at first, and coloured once the language has loaded. */
export function useHighlightedLines(text: string, language: string): ReactNode[] {
  const [loaded, setLoaded] = useState<{ language: string; colour(text: string): ReactNode[] }>();
  useEffect(() => {
    // Without its parser the text is still readable.
    loadParser(language)
      ?.then(async (parser) => {
        const { colouredLines } = await import("./colours.tsx");
        setLoaded({ language, colour: (plain) => colouredLines(plain, parser) });
      })
      .catch(() => {});
  }, [language]);
  const colour = loaded?.language === language ? loaded.colour : undefined;
  return useMemo(() => {
    const plain = text.replaceAll("\r\n", "\n");
    if (!colour || plain.length > HIGHLIGHT_MAX_CHARACTERS) return plain.split("\n");
    return colour(plain);
  }, [text, colour]);
}
