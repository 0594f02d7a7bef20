import type { Secret } from "../protocol/link.ts";

/** Masking anything shorter would blot out ordinary words and numbers, and show where the secret is. */
const MASKED_MIN_CHARACTERS = 4;
const MASKED_LINE_MIN_CHARACTERS = 12;

/** The ways in which a value shows up in text: as it is, escaped, in a URL, in base64, or a line at a time. */
function spellingsOf(value: string): string[] {
  const escaped = JSON.stringify(value).slice(1, -1);
  const base64 = btoa(Array.from(new TextEncoder().encode(value), (byte) => String.fromCharCode(byte)).join(""));
  const lines = value.split(/\r?\n/).filter((line) => line.length >= MASKED_LINE_MIN_CHARACTERS);
  return [value, value.trim(), escaped, escaped.replaceAll('\\"', '"'), encodeURIComponent(value), base64, ...lines];
}

export class Secrets {
  #values = new Map<string, string>();
  /** Longest first, and with those of replaced values, which a running attempt may still hold. */
  #masks: [spelling: string, label: string][] = [];

  replace(secrets: Secret[]): void {
    this.#values = new Map(secrets.map(({ name, value }) => [name, value]));
    const masks = new Map(this.#masks);
    for (const { name, value } of secrets) {
      if (value.trim().length < MASKED_MIN_CHARACTERS) continue;
      for (const spelling of spellingsOf(value)) masks.set(spelling, `[secret ${name}]`);
    }
    this.#masks = [...masks].sort(([a], [b]) => b.length - a.length);
  }

  read(name: string): string | undefined {
    return this.#values.get(name);
  }

  mask(text: string): string {
    return this.#masks.reduce((masked, [spelling, label]) => masked.replaceAll(spelling, label), text);
  }
}
