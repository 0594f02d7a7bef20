// Large values stay behind references here too, since the engine's limits count only what is inline.
import { byteLength } from "../../core/json.ts";
import { piecesOf, referTo, type StoredValue } from "../../core/values.ts";

export class Blobs {
  readonly #texts = new Map<StoredValue, string>();

  put(text: string): StoredValue {
    const reference = referTo({ name: String(this.#texts.size), bytes: byteLength(text) });
    this.#texts.set(reference, text);
    return reference;
  }

  textOf(value: StoredValue): string {
    return piecesOf(value)
      .map((piece) => this.#texts.get(piece) ?? piece)
      .join("");
  }
}
