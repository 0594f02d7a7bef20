import { MIB } from "../../core/limits.ts";
import type { Page } from "../../core/operations/contract.ts";

/** A page of items or turns ends early past this. */
const PAGE_MAX_CHARACTERS = 2 * MIB;

export interface PageRequest {
  below?: number;
  limit: number;
}

export function pageFrom<Entry extends { number: number }>(entries: Iterable<Entry>, limit: number): Page<Entry> {
  const items: Entry[] = [];
  let characters = 0;
  for (const entry of entries) {
    characters += JSON.stringify(entry).length;
    if (items.push(entry) === limit || characters > PAGE_MAX_CHARACTERS) break;
  }
  const last = items.at(-1)?.number ?? 1;
  return { items, nextCursor: last > 1 ? String(last) : null };
}
