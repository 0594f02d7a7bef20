// Each spelling is filed under a hash of its first characters, and one pass over a text tells which few are worth a
// search. So masking costs about the same for 200 secrets as for one.
import { HEAD_CHARACTERS, Spelling } from "./spelling.ts";

const HASH_COUNT = 1 << 16;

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
    filed.push(new Spelling(text, name));
    for (let length = 1; length < HEAD_CHARACTERS; length++) this.#shortStarts.add(text.slice(0, length));
    this.#longest = Math.max(this.#longest, text.length);
  }

  /** In order. Spellings that overlap make one span, so that no end of either shows. */
  find(text: string): Span[] {
    const found: Span[] = [];
    for (const spelling of this.#candidatesIn(text)) {
      for (const start of spelling.startsIn(text))
        found.push({ start, end: start + spelling.text.length, name: spelling.name });
    }
    const spans: Span[] = [];
    for (const span of found.sort((a, b) => a.start - b.start || b.end - a.end)) {
      const last = spans.at(-1);
      if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
      else spans.push(span);
    }
    return spans;
  }

  /** The length of the part before any spelling that the text breaks off in, and before any that overlaps that. */
  settledLength(text: string): number {
    let brokenOff = Math.min(text.length, HEAD_CHARACTERS - 1);
    while (brokenOff > 0 && !this.#shortStarts.has(text.slice(-brokenOff))) brokenOff--;
    for (const spelling of this.#candidatesIn(text.slice(-this.#longest)))
      brokenOff = Math.max(brokenOff, spelling.brokenOffIn(text));
    if (brokenOff === 0) return text.length;
    const start = text.length - brokenOff;
    return Math.min(start, this.find(text).find(({ end }) => end > start)?.start ?? start);
  }

  #candidatesIn(text: string): Spelling[] {
    let hashes: Set<number> | undefined;
    for (let index = 0, hash = 0; index < text.length; index++) {
      hash = rolled(hash, text.charCodeAt(index));
      if (this.#isFiled[hash] === 0) continue;
      hashes ??= new Set();
      hashes.add(hash);
    }
    return hashes ? [...hashes].flatMap((hash) => this.#byHash.get(hash) ?? []) : [];
  }
}
