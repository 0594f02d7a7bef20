const NESTING_MAX_DEPTH = 64;

const DEEP_BLOCKS = new RegExp(`^(?:[ \\t]*(?:>|[-+*][ \\t]|\\d{1,9}[.)][ \\t])){${NESTING_MAX_DEPTH + 1}}`, "m");

/** Markdown whose quotes, lists or brackets nest this deep would hold up the page for seconds as it is parsed. */
export function isTooNested(text: string): boolean {
  let depth = 0;
  for (const [mark] of text.matchAll(/\n\n|[[\]]/g)) {
    if (mark === "]" && depth > NESTING_MAX_DEPTH) return true;
    depth = mark === "[" ? depth + 1 : mark === "]" ? Math.max(depth - 1, 0) : 0;
  }
  return DEEP_BLOCKS.test(text);
}
