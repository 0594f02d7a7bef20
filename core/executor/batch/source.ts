// Reads a batch's items into the ledger, a page at a time: from its source, or from the run that it retries.
import { KEY_MAX_CHARACTERS, KIB } from "../../limits.ts";
import { Consistency } from "../../protocol/calls.ts";
import { checked, fatal } from "../settings.ts";
import {
  type BatchContext,
  callWithRetries,
  type HasSettings,
  type Settings,
  type Shared,
  settingsOf,
} from "./callbacks.ts";
import { rowsOf } from "./item-pages.ts";
import { CHUNK_ITEMS, FAILED, storable, wrongShape } from "./items.ts";
import { textOf } from "./records.ts";
import { SeenKeys } from "./seen-keys.ts";

/** A source that gives more fails its batch. The table of keys is then 96 MiB. */
export const BATCH_MAX_ITEMS = 5_000_000;

/** The cursor is written with every save. */
const CURSOR_MAX_BYTES = 64 * KIB;

/** So many pages in a row with no new item and the same cursor fail the batch. */
const STUCK_MAX_PAGES = 100;

interface Source extends HasSettings {
  consistency?: unknown;
  initialize(call: { config: unknown; context: BatchContext }): unknown;
  readPage(call: {
    config: unknown;
    snapshot: unknown;
    cursor: unknown;
    limit: number;
    context: BatchContext;
  }): unknown;
}

export interface HasSource extends HasSettings {
  source(call: { input: unknown; context: BatchContext }): unknown;
}

interface OpenSource {
  source: Source;
  settings: Settings;
  config: unknown;
  snapshot: unknown;
}

function parse(json: string | undefined): unknown {
  return json === undefined ? undefined : JSON.parse(json);
}

/** Keeps undefined apart from null. */
function boxed(value: unknown, what: string): string {
  return value === undefined ? "[]" : `[${storable(value, what)}]`;
}

export class SourceReader {
  readonly #shared: Shared;
  readonly #options: HasSource;
  readonly #seen = new SeenKeys();
  #open: OpenSource | undefined;
  #stuckPages = 0;
  #isReading = false;

  constructor(shared: Shared, options: HasSource, encodedKeys: string[]) {
    this.#shared = shared;
    this.#options = options;
    if (!shared.ledger.position.isSourceDone) for (const encoded of encodedKeys) this.#seen.addEncoded(encoded);
  }

  pump(): void {
    const { host, ledger, pacer } = this.#shared;
    if (this.#isReading || ledger.position.isSourceDone || !pacer.mayStart(host.nowMs())) return;
    this.#isReading = true;
    pacer.spawn(async () => {
      if (host.job.failedItemsOnly) await this.#readFailedItems();
      else if (this.#open) await this.#readPage(this.#open);
      else this.#open = await this.#openSource();
      ledger.touch();
      this.#isReading = false;
    });
  }

  async #openSource(): Promise<OpenSource> {
    const shared = this.#shared;
    const { ledger, input } = shared;
    const unlimited = { ...settingsOf(this.#options, shared), buckets: [] };
    const binding = await callWithRetries(shared, "source", unlimited, (context) =>
      this.#options.source({ input, context }),
    );
    const { source, config } = Object(binding) as { source?: Source; config?: unknown };
    if (typeof source?.initialize !== "function" || typeof source.readPage !== "function")
      throw wrongShape("A batch's source must give {source, config}, where source has initialize and readPage.");
    const settings = settingsOf(source, shared);
    if (!ledger.position.isInitialized) await this.#initialize(source, settings, boxed(config, "config"));
    const [storedConfig, snapshot] = ["config", "snapshot"].map((name) => JSON.parse(ledger.get(name) as string)[0]);
    return { source, settings, config: storedConfig, snapshot };
  }

  async #initialize(source: Source, settings: Settings, config: string): Promise<void> {
    const { ledger } = this.#shared;
    const start = await callWithRetries(this.#shared, "source.initialize", settings, (context) =>
      source.initialize({ config: JSON.parse(config)[0], context }),
    );
    if (typeof start !== "object" || start === null)
      throw wrongShape("source.initialize must give {snapshot, cursor?, estimatedCount?}.");
    const { snapshot, cursor, estimatedCount } = start as Record<string, unknown>;
    if (estimatedCount !== undefined && !Number.isFinite(estimatedCount))
      throw wrongShape("The estimatedCount that source.initialize gives must be a number.");
    const storedSnapshot = boxed(snapshot, "snapshot");
    if (cursor !== undefined) ledger.position.cursor = storable(cursor, "cursor", CURSOR_MAX_BYTES);
    ledger.position.estimatedCount = estimatedCount as number | undefined;
    if (source.consistency !== undefined)
      ledger.position.consistency = checked(Consistency, source.consistency, "source.consistency");
    ledger.position.isInitialized = true;
    ledger.set("config", config);
    ledger.set("snapshot", storedSnapshot);
  }

  async #readPage({ source, settings, config, snapshot }: OpenSource): Promise<void> {
    const { ledger } = this.#shared;
    const { position } = ledger;
    const { cursor, readCount } = position;
    const page = await callWithRetries(this.#shared, `source.readPage.${readCount}`, settings, (context) =>
      source.readPage({ config, snapshot, cursor: parse(cursor), limit: CHUNK_ITEMS, context }),
    );
    const { items, nextCursor, done } = Object(page) as Record<string, unknown>;
    if (!Array.isArray(items) || typeof done !== "boolean")
      throw wrongShape(
        "source.readPage must give {items: [{key, value}], nextCursor?, done}, where done is a boolean.",
      );
    if (!done && nextCursor === undefined)
      throw wrongShape("source.readPage gave done: false and no nextCursor. Give the cursor of the next page.");
    position.cursor = done ? undefined : storable(nextCursor, "nextCursor", CURSOR_MAX_BYTES);
    for (let index = 0; index < items.length; index++) {
      const key: unknown = items[index]?.key;
      if (typeof key !== "string" || key === "" || key.length > KEY_MAX_CHARACTERS)
        throw wrongShape(`source.readPage: items[${index}].key must be text of 1 to ${KEY_MAX_CHARACTERS} characters.`);
      if (this.#seen.add(key)) ledger.add(key, itemValueOf(key, items[index].value));
    }
    if (position.readCount > BATCH_MAX_ITEMS)
      throw fatal(new RangeError(`A batch may have ${BATCH_MAX_ITEMS} items. Split its source among several runs.`));
    this.#stuckPages =
      !done && position.cursor === cursor && position.readCount === readCount ? this.#stuckPages + 1 : 0;
    if (this.#stuckPages >= STUCK_MAX_PAGES)
      throw wrongShape(
        `source.readPage gave the same cursor and no new item ${STUCK_MAX_PAGES} times. Give done: true at the end.`,
      );
    position.isSourceDone = done;
  }

  async #readFailedItems(): Promise<void> {
    const { host, ledger } = this.#shared;
    const { position } = ledger;
    const { pages } = await host.call({ type: "failed_items", afterOrdinal: Number(position.cursor ?? -1) });
    for (const { items, lastOrdinal } of pages) {
      for (const [, key, , ending, , value] of rowsOf(items)) if (ending === FAILED) ledger.add(key, textOf(value));
      position.cursor = String(lastOrdinal);
    }
    position.isSourceDone = pages.length === 0;
  }
}

function itemValueOf(key: string, value: unknown): string {
  try {
    return storable(value, "value");
  } catch (error) {
    throw wrongShape(`source.readPage, item ${JSON.stringify(key)}: ${(error as Error).message}`);
  }
}
