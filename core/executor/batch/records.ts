// How a batch is stored in its step's records:
//
//   position     how far the source and the settled items have come
//   config, snapshot, sink
//   keys:N       digests of the keys from ordinal N
//   items:N      items from ordinal N that are not settled
//   notes:N      what has happened to such items: endings, retries and finished calls
//   settled:N    endings from ordinal N, with no gap before them, until the sink has taken them
//
// A save may take several writes. `position` comes after the pages that it counts, so a page past it is left from a
// save that was cut short.
import { invariant } from "../../errors.ts";
import { KIB } from "../../limits.ts";
import type { RunError } from "../../operations/runs.ts";
import type { BatchProgress, StepRecord } from "../../protocol/calls.ts";
import type { StepHost } from "../step-host.ts";
import { type Ending, type FinishedCall, type Item, newItem } from "./items.ts";
import { packRows } from "./rows.ts";
import { digestOf, encodeKeys } from "./seen-keys.ts";

const FORMAT_VERSION = 1;
const RECORD_CHARACTERS = 128 * KIB;
const KEYS_RECORD_ITEMS = 4096;

export interface Position {
  version: number;
  /** JSON, like every value of the author's here. */
  cursor?: string;
  estimatedCount?: number;
  consistency?: BatchProgress["consistency"];
  isInitialized: boolean;
  isSourceDone: boolean;
  readCount: number;
  settledCount: number;
  /** Of the settled items, by ending. */
  counts: [number, number, number];
  /** By name, the calls of the source and the sink that are to be tried again. */
  retries: Record<string, { attempt: number; dueAtMs: number }>;
  failure?: RunError;
}

export function firstPosition(): Position {
  return {
    version: FORMAT_VERSION,
    isInitialized: false,
    isSourceDone: false,
    readCount: 0,
    settledCount: 0,
    counts: [0, 0, 0],
    retries: {},
  };
}

export interface Put {
  name: string;
  json: string;
}

/** It can be removed once `endOrdinal` items are settled or, for a page of settled items, sunk. */
export interface Page {
  name: string;
  endOrdinal: number;
}

export interface Note {
  item: Item;
  call?: FinishedCall;
}

const RETRY = 3;
const CALL = 4;

export type SettledRow = [key: string, attempt: number, ending: Ending, detail: unknown];

function pagesOf(kind: string, items: readonly Item[], rowOf: (item: Item) => string): (Page & Put)[] {
  return packRows(items, RECORD_CHARACTERS, rowOf).map(({ members, json }) => {
    const { ordinal } = members[0] as Item;
    return { name: `${kind}:${ordinal}`, json, endOrdinal: ordinal + members.length };
  });
}

export function itemRecords(items: readonly Item[]): (Page & Put)[] {
  return pagesOf("items", items, ({ key, value }) => `[${JSON.stringify(key)}${value && ","}${value}]`);
}

export function settledRecords(items: readonly Item[]): (Page & Put)[] {
  return pagesOf(
    "settled",
    items,
    (item) => `[${JSON.stringify(item.key)},${item.attempt},${item.ending},${item.detail}]`,
  );
}

export function keyRecords(items: readonly Item[]): Put[] {
  const puts: Put[] = [];
  for (let start = 0; start < items.length; start += KEYS_RECORD_ITEMS) {
    const json = `"${encodeKeys(items.slice(start, start + KEYS_RECORD_ITEMS))}"`;
    puts.push({ name: `keys:${(items[start] as Item).ordinal}`, json });
  }
  return puts;
}

/** Calls are matched by this, as their ids hold whole arguments. */
export function storedCallId(id: string): string {
  return id.startsWith("#") ? id : `#${digestOf(id)}`;
}

function noteRow({ item, call }: Note): string {
  if (call) return `[${item.ordinal},${CALL},"${storedCallId(call.id)}"${call.result && ","}${call.result}]`;
  if (item.ending === undefined) return `[${item.ordinal},${RETRY},${item.attempt},${item.dueAtMs}]`;
  return `[${item.ordinal},${item.ending},${item.attempt},${item.detail}]`;
}

export function noteRecords(notes: readonly Note[], nextNumber: () => number): (Page & Put)[] {
  return packRows(notes, RECORD_CHARACTERS, noteRow).map(({ members, json }) => ({
    name: `notes:${nextNumber()}`,
    json,
    endOrdinal: members.reduce((end, { item }) => Math.max(end, item.ordinal + 1), 0),
  }));
}

export function parseName(name: string): { kind: string; number: number } {
  const [kind = "", number] = name.split(":");
  return { kind, number: Number(number) };
}

export interface Restored {
  position: Position;
  /** The records that are not pages. */
  values: Map<string, string>;
  /** Those that are not settled. */
  items: Item[];
  encodedKeys: string[];
  openPages: Page[];
  lastNoteNumber: number;
  /** Every page of settled items, now or later, has a higher sequence number. */
  settledAfterSequence: number;
}

export function nothingRestored(): Restored {
  return {
    position: firstPosition(),
    values: new Map(),
    items: [],
    encodedKeys: [],
    openPages: [],
    lastNoteNumber: 0,
    settledAfterSequence: 0,
  };
}

/** Leaves the pages of settled items, which may not fit in memory, for the sink to read. */
export async function restore(host: StepHost): Promise<Restored> {
  const records: StepRecord[] = [];
  for (let hasMore = true; hasMore; ) {
    const reply = await host.call({ type: "read", afterSequence: records.at(-1)?.sequence ?? 0 });
    for (const record of reply.records)
      records.push(record.name.startsWith("settled:") ? { ...record, json: "" } : record);
    hasMore = reply.hasMore;
  }
  const restored = nothingRestored();
  const stored = records.find(({ name }) => name === "position");
  if (stored) restored.position = JSON.parse(stored.json);
  const { version, readCount, settledCount } = restored.position;
  invariant(version === FORMAT_VERSION, `a batch is stored in the unknown format ${version}`);

  const firstSettled = records.find(({ name }) => name.startsWith("settled:")) ?? records.at(-1);
  restored.settledAfterSequence = (firstSettled?.sequence ?? 1) - 1;

  const remove: string[] = [];
  for (const record of records) {
    const { kind, number } = parseName(record.name);
    const isCutShort = kind === "settled" ? number >= settledCount : kind !== "notes" && number >= readCount;
    if (isCutShort || !stored) remove.push(record.name);
    else takeRecord(restored, record);
  }
  if (remove.length > 0) await host.call({ type: "write", remove });
  return restored;
}

function takeRecord(restored: Restored, { name, json }: StepRecord): void {
  const { kind, number } = parseName(name);
  const { items, openPages, position } = restored;
  if (kind === "keys") restored.encodedKeys.push(JSON.parse(json));
  else if (kind === "items") {
    const rows: [string, unknown?][] = JSON.parse(json);
    for (const [index, [key, value]] of rows.entries()) {
      if (number + index >= position.settledCount) items.push(newItem(number + index, key, textOf(value)));
    }
    openPages.push({ name, endOrdinal: number + rows.length });
  } else if (kind === "notes") {
    let endOrdinal = 0;
    for (const row of JSON.parse(json) as NoteRow[]) {
      endOrdinal = Math.max(endOrdinal, row[0] + 1);
      const item = items[row[0] - position.settledCount];
      if (item) takeNote(item, row);
    }
    openPages.push({ name, endOrdinal });
    restored.lastNoteNumber = number;
  } else if (kind !== "settled") restored.values.set(name, json);
}

type NoteRow =
  | [ordinal: number, kind: typeof CALL, id: string, result?: unknown]
  | [ordinal: number, kind: typeof RETRY, attempt: number, dueAtMs: number]
  | [ordinal: number, kind: Ending, attempt: number, detail: unknown];

function takeNote(item: Item, row: NoteRow): void {
  if (row[1] === CALL) {
    item.calls ??= [];
    item.calls.push({ id: row[2], result: textOf(row[3]) });
    return;
  }
  item.attempt = row[2];
  if (row[1] === RETRY) item.dueAtMs = row[3];
  else {
    item.ending = row[1];
    item.detail = textOf(row[3]);
  }
}

export function textOf(value: unknown): string {
  return JSON.stringify(value) ?? "";
}
