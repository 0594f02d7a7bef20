// One text to look for. `indexOf` can start over at each place where a long, repetitive text nearly matches, so it
// only finds where a match may begin, and Knuth, Morris and Pratt's search goes on from there in linear time.

/** No spelling is shorter. */
export const HEAD_CHARACTERS = 4;

/** Up to this length `indexOf` is quick whatever the text. */
const QUICK_CHARACTERS = 64;

export class Spelling {
  readonly text: string;
  readonly name: string;
  /** For each length that has matched, the longest shorter one that then matches too. */
  #fallbacks: Uint32Array | undefined;

  constructor(text: string, name: string) {
    this.text = text;
    this.name = name;
  }

  /** Where it occurs, without overlapping itself. */
  startsIn(text: string): number[] {
    const starts: number[] = [];
    this.#scan(text, 0, QUICK_CHARACTERS, starts);
    return starts;
  }

  /** The length of its longest start that the text breaks off in. Less than a head may go unseen. */
  brokenOffIn(text: string): number {
    return this.#scan(text, text.length - this.text.length + 1, HEAD_CHARACTERS, []);
  }

  /** Gives the length that has matched at the text's end. */
  #scan(text: string, from: number, leadLength: number, starts: number[]): number {
    const lead = this.text.slice(0, leadLength);
    let matched = 0;
    for (let index = from; index < text.length; ) {
      if (matched > 0) matched = this.#extend(matched, text.charCodeAt(index++));
      else {
        const start = text.indexOf(lead, index);
        if (start < 0) break;
        matched = lead.length;
        index = start + matched;
      }
      if (matched < this.text.length) continue;
      starts.push(index - matched);
      matched = 0;
    }
    return matched;
  }

  #extend(matched: number, code: number): number {
    let length = matched;
    while (this.text.charCodeAt(length) !== code) {
      if (length === 0) return 0;
      length = (this.#fallbacks ?? this.#fillFallbacks())[length] ?? 0;
    }
    return length + 1;
  }

  #fillFallbacks(): Uint32Array {
    const fallbacks = new Uint32Array(this.text.length);
    this.#fallbacks = fallbacks;
    for (let length = 2; length < fallbacks.length; length++)
      fallbacks[length] = this.#extend(fallbacks[length - 1] ?? 0, this.text.charCodeAt(length - 1));
    return fallbacks;
  }
}
