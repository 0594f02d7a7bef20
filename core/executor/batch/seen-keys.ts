// The keys that a source has given, as 96-bit digests in one table with open addressing. It takes 16 to 32 bytes a key
// in memory, and 16 stored. The digest is not cryptographic, and it is stored, so it must never change.

const WORDS = 3;
const FIRST_SLOTS = 4096;
const MAX_LOAD = 0.75;

const scratch = new Int32Array(WORDS);

/** Into `scratch`. Each round is reversible, so a difference can only be undone in all 96 bits at once. */
function digest(text: string): void {
  let a = 0x243f6a88 ^ text.length;
  let b = 0x13198a2e;
  let c = 0x299f31d0;
  // The last rounds spread the last characters.
  for (let index = 0; index < text.length + 3; index++) {
    a = Math.imul(a ^ (index < text.length ? text.charCodeAt(index) : 0), 0x85ebca6b);
    a = ((a ^ (a >>> 15)) + c) | 0;
    b = Math.imul(b ^ a, 0xc2b2ae35);
    b ^= b >>> 13;
    c = Math.imul(c + b, 0x27d4eb2f);
    c ^= c >>> 16;
  }
  // Zero marks an empty slot.
  scratch[0] = a || 1;
  scratch[1] = b;
  scratch[2] = c;
}

export function digestOf(text: string): string {
  digest(text);
  return scratch.join();
}

/** As base64 of little-endian words. */
export function encodeKeys(items: readonly { key: string }[]): string {
  let bytes = "";
  for (const { key } of items) {
    digest(key);
    for (const word of scratch)
      bytes += String.fromCharCode(word & 255, (word >>> 8) & 255, (word >>> 16) & 255, word >>> 24);
  }
  return btoa(bytes);
}

export class SeenKeys {
  #table = new Int32Array(FIRST_SLOTS * WORDS);
  #count = 0;

  /** Tells whether it is new. */
  add(key: string): boolean {
    digest(key);
    return this.#insert(scratch, 0);
  }

  addEncoded(encoded: string): void {
    const bytes = atob(encoded);
    const words = new Int32Array(bytes.length / 4);
    for (let index = 0; index < bytes.length; index++)
      words[index >> 2] = (words[index >> 2] as number) | (bytes.charCodeAt(index) << (8 * (index & 3)));
    for (let at = 0; at < words.length; at += WORDS) this.#insert(words, at);
  }

  #insert(words: Int32Array, from: number): boolean {
    if (this.#count * WORDS >= this.#table.length * MAX_LOAD) this.#grow();
    const table = this.#table;
    const mask = table.length / WORDS - 1;
    const a = words[from] as number;
    const b = words[from + 1] as number;
    const c = words[from + 2] as number;
    for (let slot = c & mask; ; slot = (slot + 1) & mask) {
      const at = slot * WORDS;
      if (table[at] === a && table[at + 1] === b && table[at + 2] === c) return false;
      if (table[at] !== 0) continue;
      table[at] = a;
      table[at + 1] = b;
      table[at + 2] = c;
      this.#count++;
      return true;
    }
  }

  #grow(): void {
    const old = this.#table;
    this.#table = new Int32Array(old.length * 2);
    this.#count = 0;
    for (let at = 0; at < old.length; at += WORDS) if (old[at] !== 0) this.#insert(old, at);
  }
}
