import type { Secret } from "../protocol/link.ts";

/** Masking anything shorter would blot out ordinary words and numbers, and show where the secret is. */
const MASKED_MIN_CHARACTERS = 4;
const MASKED_PART_MIN_CHARACTERS = 10;

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Inside a longer text, base64 depends on where the value starts. These are the three cores that do not. */
function base64FormsOf(value: string): string[] {
  const bytes = Array.from(new TextEncoder().encode(value), (byte) => String.fromCharCode(byte)).join("");
  const cores = [0, 1, 2].map((shift) =>
    btoa("\0".repeat(shift) + bytes).slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  return [btoa(bytes), ...cores.filter((core) => core.length >= MASKED_PART_MIN_CHARACTERS)];
}

/** The ways in which a value shows up in text: as it is, escaped, in a URL, in base64, or a line at a time. */
function spellingsOf(value: string): string[] {
  const inspected = inJson(value).replaceAll('\\"', '"');
  const inUrls = [encodeURIComponent(value), encodeURI(value), new URLSearchParams({ v: value }).toString().slice(2)];
  const inQuery = new URL(`http://host/?${value}`).search.slice(1);
  const lines = value.split(/\r?\n/).filter((line) => line.length >= MASKED_PART_MIN_CHARACTERS);
  const escaped = [inJson(value), inJson(inJson(value)), inspected, inspected.replaceAll("'", "\\'")];
  const all = [value, value.trim(), ...escaped, ...inUrls, inQuery, ...base64FormsOf(value), ...lines];
  return all.filter((spelling) => spelling.length >= MASKED_MIN_CHARACTERS);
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
