// A user's regular expression. It never reaches Postgres, whose engine can backtrack without end and which PGlite cannot
// interrupt: the index finds the documents that hold its literal parts, and RE2 reads those in linear time.
import { RE2JS, RE2Set } from "re2js";
import { messageOf, refuse } from "../errors.ts";
import { gramsOf } from "./terms.ts";

/** A pattern that compiles to more instructions is refused, since at worst each character costs them all. */
const PATTERN_MAX_SIZE = 300;
const SYNTAX_MAX_NODES = 10 * PATTERN_MAX_SIZE;
const LITERAL_MAX_GRAMS = 24;

/**
 * Linear time is still seconds for some patterns on a long text, and a Worker's clock stands still while it computes,
 * so work is counted. A step is about one instruction on one character. More than this on one text is refused.
 */
export const PATTERN_MAX_STEPS = 5_000_000;

/** Telling where a match begins takes the slow engine, which then reads only the piece that has it. */
const PIECE_CHARACTERS = 8000;
const OVERLAP_CHARACTERS = 1010;
const STATE_BASE_STEPS = 100;
const STATE_STEPS_PER_INSTRUCTION = 4;

/** Where the first match begins, if there is one, and what it cost to tell. */
type Found = { at?: number; steps: number };

export interface Pattern {
  /** The text of a `tsquery` that each matching document's grams satisfy. Undefined where any document may match. */
  grams: string | undefined;
  find(text: string): Found;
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

const compile = (source: string): RE2JS => RE2JS.compile(source, RE2JS.MULTILINE);

function refuseComplex(): never {
  refuse("invalid_request", "query is too complex. Shorten it, or lower its {counts}.");
}

/** Compiling writes each repetition out, which can fill an isolate's memory. A set parses without compiling. */
function checkSyntax(source: string): void {
  const parsed = new RE2Set();
  try {
    parsed.add(source);
  } catch (error) {
    refuse("invalid_request", `query is not a regular expression in RE2's syntax: ${messageOf(error)}`);
  }
  const nodes = [...parsed.regexps];
  for (const { subs } of nodes) {
    if (nodes.length + subs.length > SYNTAX_MAX_NODES) refuseComplex();
    nodes.push(...subs);
  }
}

/** RE2JS's fast engine. It has no budget of its own, and no types, so a test holds it to this form too. */
interface Automaton {
  /** Works out a state that it has not kept. */
  closure(...parts: unknown[]): { pcs: number[] };
  /** Null when it gives up, and leaves the text to the slow engine. */
  match(...parts: unknown[]): boolean | null;
}

function metered(expression: RE2JS, spend: (steps: number) => void): RE2JS {
  const automaton: Automaton = expression.re2().dfa;
  const [closure, match] = [automaton.closure.bind(automaton), automaton.match.bind(automaton)];
  automaton.closure = (...parts) => {
    const state = closure(...parts);
    spend(STATE_BASE_STEPS + STATE_STEPS_PER_INSTRUCTION * state.pcs.length);
    return state;
  };
  automaton.match = (...parts) => {
    const isMatch = match(...parts);
    if (isMatch === null) spend(PIECE_CHARACTERS * expression.programSize());
    return isMatch;
  };
  return expression;
}

/** A \Q that is left open would take the bracket for text. */
function grouped(source: string): string {
  const isQuoting = source.match(/\\Q.*?(?:\\E|$)|\\./gs)?.some((part) => /^\\Q(?!.*\\E$)/s.test(part));
  return `(?:${source}${isQuoting ? "\\E" : ""})`;
}

export function parsePattern(source: string): Pattern {
  checkSyntax(source);
  const expression = compile(source);
  const size = expression.programSize();
  if (size > PATTERN_MAX_SIZE) refuseComplex();
  // RE2JS finds no literals where case is ignored, and the index ignores it anyway.
  const literal = source.startsWith("(?i)") ? compile(`(?:)${source.slice("(?i)".length)}`) : expression;

  let steps = 0;
  function spend(more: number): void {
    steps += more;
    if (steps > PATTERN_MAX_STEPS)
      refuse("invalid_request", "query takes too long on these documents. Lower its {counts}, or narrow the prefix.");
  }

  const compiled = new Map<string, RE2JS>();
  /** A match keeps one character away from a cut, which ^, $ and \b would take for the end of a line or a word. */
  function forPiece(isFirst: boolean, isLast: boolean): RE2JS {
    const guarded = `${isFirst ? "" : "(?s:.)"}${grouped(source)}${isLast ? "" : "(?s:.)"}`;
    const known = compiled.get(guarded) ?? metered(compile(guarded), spend);
    compiled.set(guarded, known);
    return known;
  }

  return {
    grams: gramsNeededBy(literal.re2().prefilter),
    find(text): Found {
      steps = 0;
      for (let from = 0; ; from += PIECE_CHARACTERS - OVERLAP_CHARACTERS) {
        const piece = text.slice(from, from + PIECE_CHARACTERS);
        const isLast = from + PIECE_CHARACTERS >= text.length;
        const guarded = forPiece(from === 0, isLast);
        spend(piece.length);
        const matcher = guarded.test(piece) ? guarded.matcher(piece) : undefined;
        if (matcher?.find())
          return { at: from + matcher.start() + Math.sign(from), steps: steps + piece.length * size };
        if (isLast) return { steps };
      }
    },
  };
}
