// A user's regular expression. It never reaches Postgres, whose engine can backtrack without end and which PGlite cannot
// interrupt: the index finds the documents that hold its literal parts, and RE2 reads those in linear time.
import { RE2JS } from "re2js";
import { messageOf, refuse } from "../errors.ts";
import { gramsOf } from "./terms.ts";

/** A pattern that compiles to more instructions is refused, since at worst each character costs them all. */
const PATTERN_MAX_SIZE = 300;
const LITERAL_MAX_GRAMS = 24;

export interface Pattern {
  size: number;
  /** The text of a `tsquery` that each matching document's grams satisfy. Undefined where any document may match. */
  grams: string | undefined;
  /** Where the first match begins. */
  find(text: string): number | undefined;
}

/** What RE2JS has worked out that every match contains. Its types leave this open, so a test holds it to this form. */
interface Prefilter {
  type: number;
  str: string;
  subs: Prefilter[];
}
const [LITERAL, ALL, ANY] = [1, 2, 3];

function gramsNeededBy(filter: Prefilter | null): string | undefined {
  if (filter?.type === LITERAL) return gramsOf(filter.str).slice(0, LITERAL_MAX_GRAMS).join(" & ") || undefined;
  const parts = filter?.subs.map(gramsNeededBy) ?? [];
  const known = parts.flatMap((part) => (part ? `(${part})` : []));
  if (filter?.type === ALL) return known.join(" & ") || undefined;
  return filter?.type === ANY && known.length === parts.length ? known.join(" | ") : undefined;
}

function compile(source: string): RE2JS {
  try {
    return RE2JS.compile(source, RE2JS.MULTILINE);
  } catch (error) {
    refuse("invalid_request", `query is not a regular expression in RE2's syntax: ${messageOf(error)}`);
  }
}

export function parsePattern(source: string): Pattern {
  const expression = compile(source);
  const size = expression.programSize();
  if (size > PATTERN_MAX_SIZE) refuse("invalid_request", "query is too complex. Shorten it, or lower its {counts}.");
  // RE2JS finds no literals where case is ignored, and the index ignores it anyway.
  const literal = source.startsWith("(?i)") ? compile(`(?:)${source.slice("(?i)".length)}`) : expression;
  return {
    size,
    grams: gramsNeededBy(literal.re2().prefilter),
    find(text): number | undefined {
      // The test alone runs on the faster engine.
      if (!expression.test(text)) return undefined;
      const matcher = expression.matcher(text);
      return matcher.find() ? matcher.start() : undefined;
    },
  };
}
