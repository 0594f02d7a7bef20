// Keeps a provider's key out of what the provider answers, without holding any of the answer back.
import QuickLRU from "quick-lru";
import { Mask } from "../../../core/connections/upstream.ts";
import { valueAtPath } from "../../../core/json.ts";

/** A shorter key is a word that a server without keys was given, and masking it would rewrite the model's work. */
const KEY_MIN_CHARACTERS = 12;
/** Longer than the start that all keys of a provider share, which a model may well write. */
const HEAD_MAX_CHARACTERS = 20;

const MASKED = "[secret credential]";

/** Spelling a key out costs more than masking an answer's first events. */
const masks = new QuickLRU<string, Mask>({ maxSize: 25 });

export function maskOf(apiKey: string): Mask {
  const mask = masks.get(apiKey) ?? new Mask().add([apiKey]);
  masks.set(apiKey, mask);
  return mask;
}

export function parsedOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export class KeyGuard {
  readonly #key: string;
  readonly #head: string;
  readonly #mask: Mask;
  /** The end of the text that has been streamed in pieces. */
  #tail = "";

  constructor(apiKey: string) {
    this.#key = apiKey;
    this.#head = apiKey.slice(0, Math.min(HEAD_MAX_CHARACTERS, Math.max(KEY_MIN_CHARACTERS, apiKey.length / 2)));
    this.#mask = apiKey.length < KEY_MIN_CHARACTERS ? new Mask() : maskOf(apiKey);
  }

  text(text: string): string {
    return this.#mask.text(text);
  }

  /** `value` is what `text` parses to. Gives `text` itself unless the key is in it. */
  json(text: string, value: unknown, piecePaths: string[] = []): string {
    if (this.#key.length < KEY_MIN_CHARACTERS) return text;
    const masked = this.#mask.value(value);
    const wasBlotted = piecePaths.map((path) => this.#blotPiece(masked, path)).includes(true);
    if (masked === value && !wasBlotted) return this.text(text);
    return typeof masked === "string" ? masked : JSON.stringify(masked);
  }

  /** A key that comes in several events is known once its head has come, and the rest of it is left out. */
  #blotPiece(event: unknown, path: string): boolean {
    const piece = valueAtPath(event, path);
    if (typeof piece !== "string") return false;
    const text = this.#tail + piece;
    let kept = "";
    let from = this.#tail.length;
    for (let start = text.indexOf(this.#head); start >= 0; start = text.indexOf(this.#head, start + 1)) {
      let end = start + this.#head.length;
      const isNew = end > from;
      while (end < text.length && text[end] === this.#key[end - start]) end++;
      if (end <= from) continue;
      kept += text.slice(from, start) + (isNew ? MASKED : "");
      from = end;
    }
    kept += text.slice(from);
    this.#tail = text.slice(-this.#key.length);
    if (kept === piece) return false;
    const dot = path.lastIndexOf(".");
    return Reflect.set(Object(dot < 0 ? event : valueAtPath(event, path.slice(0, dot))), path.slice(dot + 1), kept);
  }
}
