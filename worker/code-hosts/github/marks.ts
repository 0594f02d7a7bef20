// GitHub has no idempotency keys, so a review or a comment ends in an HTML comment, which its pages do not show.
// That holds the write's mark and a digest of its content.
import { refuse } from "../../../core/errors.ts";
import { sha256Hex } from "../../../core/ids.ts";

const TRAILER = /(?:\r?\n){0,2}<!-- foldwork \w+ \w+ -->\s*$/;

interface Written {
  body: string;
  url: string;
}

export function isMarked({ body }: Written): boolean {
  return TRAILER.test(body);
}

export function unmarked<Item extends Written>(item: Item): Item {
  return { ...item, body: item.body.replace(TRAILER, "") };
}

export class Marker {
  readonly #start: string;
  readonly #trailer: string;

  constructor(mark: string, content: unknown) {
    this.#start = `<!-- foldwork ${mark} `;
    this.#trailer = `${this.#start}${sha256Hex(JSON.stringify(content)).slice(0, 16)} -->`;
  }

  addTo(body: string): string {
    return `${body}\n\n${this.#trailer}`;
  }

  hasKey({ body }: Written): boolean {
    return body.includes(this.#start);
  }

  hasContent({ body }: Written): boolean {
    return body.includes(this.#trailer);
  }

  /** For what an earlier call with this key has published. */
  repeatOf<Item extends Written>(first: Item): Item {
    if (this.hasContent(first)) return unmarked(first);
    const message = `That idempotencyKey has published other content already, at ${first.url}. Use a new key.`;
    refuse("key_reused", message, { url: first.url });
  }
}
