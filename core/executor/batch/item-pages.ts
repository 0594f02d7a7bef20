// The pages of items that history keeps. A page is the format's version and then a row for each item. A row shows a
// result with secrets masked, and keeps a failed item's value whole for a retry.
import { invariant } from "../../errors.ts";
import { KIB } from "../../limits.ts";
import type { ItemView } from "../../operations/runs.ts";
import type { ItemPage } from "../../protocol/calls.ts";
import type { StepHost } from "../step-host.ts";
import { type Ending, FAILED, type Item, type ItemError, outcomeOf, SKIPPED } from "./items.ts";
import { packRows } from "./rows.ts";

const FORMAT_VERSION = 1;
const PAGE_CHARACTERS = 64 * KIB;

/** A longer result is kept as cut text. So are a message and a reason, and longer details are left out. */
const SHOWN_MAX_CHARACTERS = KIB;

/** A larger item cannot be retried from history, since its row would not fit in a page. */
export const KEPT_VALUE_MAX_CHARACTERS = 200 * KIB;

/** In place of SUCCEEDED, where the detail is a part of the result's JSON text. */
export const SUCCEEDED_CUT = 3;

export type ItemRow = [
  ordinal: number,
  key: string,
  attempt: number,
  ending: Ending | typeof SUCCEEDED_CUT,
  detail: unknown,
  value?: unknown,
];

type Masker = Pick<StepHost, "forTrace">;

export function itemPagesOf(items: readonly Item[], masker: Masker): ItemPage[] {
  const rowOf = (item: Item): string =>
    `[${item.ordinal},${JSON.stringify(item.key)},${item.attempt},${shownEnding(item, masker)}]`;
  return packRows(items, PAGE_CHARACTERS, rowOf).map(({ members, json }) => ({
    lastOrdinal: (members.at(-1) as Item).ordinal,
    failed: members.filter(({ ending }) => ending === FAILED).length,
    skipped: members.filter(({ ending }) => ending === SKIPPED).length,
    items: `[${FORMAT_VERSION},${json}]`,
  }));
}

/** No less than the characters of its row, but for escapes. */
export function rowCharactersOf({ key, ending, detail, value }: Item): number {
  const kept = ending === FAILED ? Math.min(value.length, KEPT_VALUE_MAX_CHARACTERS) : 0;
  return 20 + key.length + Math.min(detail.length, 3 * SHOWN_MAX_CHARACTERS) + kept;
}

function shownEnding({ ending, detail, value }: Item, masker: Masker): string {
  const isWhole = (json: string): boolean => json.length <= SHOWN_MAX_CHARACTERS && masker.forTrace(json) === json;
  const shorten = (text: string): string => {
    const masked = masker.forTrace(text);
    return masked.length > SHOWN_MAX_CHARACTERS ? `${masked.slice(0, SHOWN_MAX_CHARACTERS).toWellFormed()}…` : masked;
  };
  if (ending === FAILED) {
    const { message, code, retryable, details }: ItemError = JSON.parse(detail);
    const shown = {
      message: shorten(message),
      code: code && shorten(code),
      retryable,
      details: isWhole(JSON.stringify(details ?? null)) ? details : undefined,
    };
    const isKept = value !== "" && value.length <= KEPT_VALUE_MAX_CHARACTERS;
    return `${ending},${JSON.stringify(shown)}${isKept ? `,${value}` : ""}`;
  }
  if (isWhole(detail)) return `${ending},${detail}`;
  if (ending === SKIPPED) return `${ending},${JSON.stringify(shorten(JSON.parse(detail) ?? ""))}`;
  return `${SUCCEEDED_CUT},${JSON.stringify(shorten(detail))}`;
}

export function rowsOf(pageItems: string): ItemRow[] {
  const [version, rows] = JSON.parse(pageItems);
  invariant(version === FORMAT_VERSION, `a page of items has the unknown format ${version}`);
  return rows;
}

export function viewOfItem(step: number, [ordinal, key, attempt, ending, detail]: ItemRow): ItemView {
  if (ending === SUCCEEDED_CUT) return { step, ordinal, attempt, key, status: "succeeded", resultText: String(detail) };
  return { step, ordinal, attempt, ...outcomeOf(key, ending, detail) };
}
