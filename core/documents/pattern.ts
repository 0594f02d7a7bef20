// A user's regular expression. It never reaches Postgres, whose engine can backtrack without end and which PGlite cannot
// interrupt: the index finds the documents that hold its literal parts, and RE2 reads those in linear time.
import { RE2JS } from "re2js";
import { messageOf, refuse } from "../errors.ts";
import { gramsOf } from "./terms.ts";

/** A pattern that compiles to more instructions is refused, since at worst each character costs them all. */
const PATTERN_MAX_SIZE = 300;
const LITERAL_MAX_GRAMS = 24;

/**
 * In characters times instructions. Linear time is still seconds for a hostile pattern on a long text, so the text is read
 * in pieces that overlap by 1,000 characters or more, and other requests are served in between.
 */
export const PIECE_MAX_STEPS = 2_400_000;

export interface Pattern {
  /** The text of a `tsquery` that each matching document's grams satisfy. Undefined where any document may match. */
  grams: string | undefined;
  /** Where the first match begins. `pause` is told the cost of each piece before it is read. */
  find(text: string, pause: (steps: number) => Promise<void> | void): Promise<number | undefined>;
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
  const pieceLength = Math.floor(PIECE_MAX_STEPS / size);
  const overlap = Math.floor(pieceLength / 8);
  // Such a pattern would take the end of a piece for the end of a line or a word.
  const looksAtEnd = /\$|\\[zbB]/.test(source);
  return {
    grams: gramsNeededBy(literal.re2().prefilter),
    async find(text, pause): Promise<number | undefined> {
      for (let from = 0; ; from += pieceLength - overlap) {
        // The character before the piece tells ^ and \b where they are.
        const start = Math.max(0, from - 1);
        const piece = text.slice(start, from + pieceLength);
        const isLast = from + pieceLength >= text.length;
        await pause(piece.length * size);
        // The test alone runs on the faster engine.
        const matcher = expression.test(piece) ? expression.matcher(piece) : undefined;
        const isFound = matcher?.find(from - start) && (isLast || !looksAtEnd || matcher.end() < piece.length);
        if (matcher && isFound) return start + matcher.start();
        if (isLast) return undefined;
      }
    },
  };
}
