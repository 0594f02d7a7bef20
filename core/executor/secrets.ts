import type { Secret } from "../protocol/link.ts";
import { HEAD_CHARACTERS } from "./spelling.ts";
import { Spellings } from "./spellings.ts";

/** Masking anything shorter would blot out ordinary words and numbers, and show where the secret is. */
const MASKED_MIN_CHARACTERS = HEAD_CHARACTERS;
const MASKED_PART_MIN_CHARACTERS = 10;
/** Shorter fields of a JSON credential are names and kinds, such as "service_account". */
const MASKED_FIELD_MIN_CHARACTERS = 20;
const BEFORE_QUERY = "http://host/?";

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Inside a longer text, base64 depends on where the value starts. These are the three cores that do not. */
function base64FormsOf(value: string): string[] {
  const bytes = Array.from(new TextEncoder().encode(value), (byte) => String.fromCharCode(byte)).join("");
  const cores = [0, 1, 2].map((shift) =>
    btoa("\0".repeat(shift) + bytes).slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  const forms = [btoa(bytes), ...cores.filter((core) => core.length >= MASKED_PART_MIN_CHARACTERS)];
  return [...forms, ...forms.map((form) => form.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""))];
}

/** What code takes out of a value and uses alone: a URL's password, and the long fields of JSON. */
function partsOf(value: string): string[] {
  const parts: string[] = [];
  try {
    const password = URL.parse(value)?.password;
    if (password) parts.push(password, decodeURIComponent(password));
    if (!value.trimStart().startsWith("{")) return parts;
    JSON.parse(value, (_, field: unknown) => {
      if (typeof field === "string" && field.length >= MASKED_FIELD_MIN_CHARACTERS) parts.push(field.toWellFormed());
    });
  } catch {
    // It only looked like one, and is masked as a whole.
  }
  return parts;
}

/** The ways in which a value shows up in text: as it is, escaped, in a URL, in base64, or a line at a time. */
function spellingsOf(value: string): string[] {
  const inspected = inJson(value).replaceAll('\\"', '"');
  const inUrls = [encodeURIComponent(value), encodeURI(value), new URLSearchParams({ v: value }).toString().slice(2)];
  const inQuery = new URL(`${BEFORE_QUERY}${value}`).href.slice(BEFORE_QUERY.length);
  const lines = value
    .split(/\r?\n/)
    .map((line) => line.trim())
    .filter((line) => line.length >= MASKED_PART_MIN_CHARACTERS);
  const escaped = [inJson(value), inJson(inJson(value)), inspected, inspected.replaceAll("'", "\\'")];
  const all = [value, value.trim(), ...escaped, ...inUrls, inQuery, ...base64FormsOf(value), ...lines];
  return all.filter((spelling) => spelling.length >= MASKED_MIN_CHARACTERS);
}

export class Secrets {
  #values = new Map<string, string>();
  /** With replaced and deleted values, which a running attempt may still hold. */
  readonly #known = new Set<string>();
  /** Spelled out when first needed, which in the daemon is only after a crash. */
  #unspelled: Secret[] = [];
  #spellings: Spellings | undefined;

  replace(secrets: Secret[]): void {
    this.#values = new Map(secrets.map(({ name, value }) => [name, value]));
    for (const secret of secrets) {
      if (!this.#known.has(secret.value)) this.#unspelled.push(secret);
      this.#known.add(secret.value);
    }
  }

  read(name: string): string | undefined {
    return this.#values.get(name);
  }

  mask(text: string): string {
    let masked = "";
    let from = 0;
    for (const { start, end, name } of this.#spelled()?.find(text) ?? []) {
      masked += `${text.slice(from, start)}[secret ${name}]`;
      from = end;
    }
    return masked + text.slice(from);
  }

  /** How much of a stream's text can be masked by itself, whatever comes next. */
  settledLength(text: string): number {
    return this.#spelled()?.settledLength(text) ?? text.length;
  }

  #spelled(): Spellings | undefined {
    if (this.#unspelled.length === 0) return this.#spellings;
    this.#spellings ??= new Spellings();
    for (const { name, value } of this.#unspelled) {
      const values = [value, ...partsOf(value)].filter((part) => part.trim().length >= MASKED_MIN_CHARACTERS);
      for (const spelling of new Set(values.flatMap(spellingsOf))) this.#spellings.add(spelling, name);
    }
    this.#unspelled = [];
    return this.#spellings;
  }
}
