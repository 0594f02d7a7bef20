// Finds many texts in one pass, so that masking costs about the same for 200 secrets as for one. Each is filed under
// a hash of its first characters.

/** No spelling is shorter. */
export const HEAD_CHARACTERS = 4;

const HASH_COUNT = 1 << 16;

interface Spelling {
  text: string;
  name: string;
}

export interface Span {
  start: number;
  end: number;
  name: string;
}

/** Four bits a character, so the fifth one back has dropped out. */
const rolled = (hash: number, code: number): number => ((hash << 4) ^ code) & (HASH_COUNT - 1);

function hashAt(text: string, start: number): number {
  let hash = 0;
  for (let index = 0; index < HEAD_CHARACTERS; index++) hash = rolled(hash, text.charCodeAt(start + index));
  return hash;
}

export class Spellings {
  readonly #byHash = new Map<number, Spelling[]>();
  /** Rules out most places faster than the map can. */
  readonly #isFiled = new Uint8Array(HASH_COUNT);
  /** The starts that are too short to have a hash. */
  readonly #shortStarts = new Set<string>();
  #longest = 0;

  add(text: string, name: string): void {
    const hash = hashAt(text, 0);
    const filed = this.#byHash.get(hash) ?? [];
    this.#byHash.set(hash, filed);
    this.#isFiled[hash] = 1;
    // Longest first.
    filed.splice(filed.findLastIndex((other) => other.text.length >= text.length) + 1, 0, { text, name });
    for (let length = 1; length < HEAD_CHARACTERS; length++) this.#shortStarts.add(text.slice(0, length));
    this.#longest = Math.max(this.#longest, text.length);
  }

  /** In order. Spellings that overlap make one span, so that no end of either shows. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    let hash = 0;
    for (let index = 0; index < text.length; index++) {
      hash = rolled(hash, text.charCodeAt(index));
      const start = index + 1 - HEAD_CHARACTERS;
      if (this.#isFiled[hash] === 0 || start < 0) continue;
      const found = this.#byHash.get(hash)?.find((spelling) => text.startsWith(spelling.text, start));
      if (!found) continue;
      const [last, end] = [spans.at(-1), start + found.text.length];
      if (last && start < last.end) last.end = Math.max(last.end, end);
      else spans.push({ start, end, name: found.name });
    }
    return spans;
  }

  /** The length of the part before any spelling that the text breaks off in, and before any that overlaps that. */
  settledLength(text: string): number {
    for (let start = Math.max(0, text.length - this.#longest); start < text.length; start++) {
      if (this.#breaksOff(text, start))
        return Math.min(start, this.find(text).find(({ end }) => end > start)?.start ?? start);
    }
    return text.length;
  }

  #breaksOff(text: string, start: number): boolean {
    const length = text.length - start;
    if (length < HEAD_CHARACTERS) return this.#shortStarts.has(text.slice(start));
    const filed = this.#byHash.get(hashAt(text, start));
    return !!filed?.some((spelling) => spelling.text.length > length && spelling.text.startsWith(text.slice(start)));
  }
}
