// Turns what a harness says of its items into reports that fit the log: streamed text is gathered into batches, and
// a text that is too long is cut and stored whole as a file.
import { randomUUID } from "node:crypto";
import { cut } from "../../core/json.ts";
import { MIB } from "../../core/limits.ts";
import { ITEM_TEXT_MAX_CHARACTERS, type Item } from "../../core/sessions/items.ts";
import type { SessionFiles } from "./files.ts";

/** Text after a pause goes at once, and what follows waits this long for company. */
const BATCH_MS = 20;

/** The rest of an item's text is kept nowhere. */
export const WHOLE_TEXT_MAX_CHARACTERS = 8 * MIB;

/** Leaves room for the note that `cut` adds. */
export function within(text: string, maxCharacters: number): string {
  return text.length <= maxCharacters ? text : cut(text, maxCharacters - 50);
}

export type ItemReport = { type: "item"; item: Item } | { type: "text"; itemId: string; text: string };

function fitted({ text, title, input, ...rest }: Item): Item {
  return {
    ...rest,
    text: within(text, ITEM_TEXT_MAX_CHARACTERS),
    title: title && within(title, 2000),
    input: input && within(input, ITEM_TEXT_MAX_CHARACTERS),
  };
}

export class Items {
  readonly #report: (report: ItemReport) => void;
  readonly #files: Pick<SessionFiles, "put">;
  /** Those that may still change, with their whole texts. */
  readonly #running = new Map<string, Item>();
  readonly #batch = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;
  #uploads: Promise<void> = Promise.resolve();

  constructor(report: (report: ItemReport) => void, files: Pick<SessionFiles, "put">) {
    this.#report = report;
    this.#files = files;
  }

  put(item: Item): void {
    this.#batch.delete(item.id);
    this.flush();
    this.#report({ type: "item", item: fitted(item) });
    if (item.status === "running") return void this.#running.set(item.id, { ...item });
    this.#running.delete(item.id);
    if (item.text.length > ITEM_TEXT_MAX_CHARACTERS) this.#uploads = this.#uploads.then(() => this.#store(item));
  }

  append(itemId: string, text: string): void {
    const item = this.#running.get(itemId);
    if (!item || item.text.length >= WHOLE_TEXT_MAX_CHARACTERS) return;
    const shown = text.slice(0, Math.max(0, ITEM_TEXT_MAX_CHARACTERS - item.text.length));
    item.text += text;
    if (!shown) return;
    this.#batch.set(itemId, (this.#batch.get(itemId) ?? "") + shown);
    if (!this.#timer) this.flush();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = this.#batch.size > 0 ? setTimeout(() => this.flush(), BATCH_MS) : undefined;
    for (const [itemId, text] of this.#batch) this.#report({ type: "text", itemId, text });
    this.#batch.clear();
  }

  /** Nothing is left running, and every long text is stored. */
  async close(): Promise<void> {
    for (const item of this.#running.values()) this.put({ ...item, status: "failed" });
    await this.#uploads;
  }

  async #store(item: Item): Promise<void> {
    const file = `output-${randomUUID()}.txt`;
    try {
      await this.#files.put(file, item.text);
      this.#report({ type: "item", item: { ...fitted(item), file } });
    } catch (error) {
      // The item still has its start, and says how much is missing.
      console.error(error);
    }
  }
}
