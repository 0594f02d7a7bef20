// The newest runs that a filter finds, from pages of the list and events of the stream. While the rows are held they
// change in place, but none is added above or taken out. Once let go, no run between the first and the last is missing.
import type { Page } from "../../../core/operations/contract.ts";
import type { RunSummary } from "../../../core/operations/operating.ts";
import type { RunFilter } from "../../../core/operations/runs.ts";

/** Past this, unheld rows are dropped from the end, and new runs that are waiting to be shown are only known to exist. */
export const KEPT_MAX_RUNS = 1000;

/** The next page is asked for this far before the last row. */
const AHEAD_ROWS = 100;

export interface RunRow extends RunSummary {
  /** The filter no longer finds it. With `unknown` it changed while the stream was closed. */
  left?: "known" | "unknown";
}

export interface Shown {
  /** Undefined until the first page has come. */
  rows: RunRow[] | undefined;
  hasMore: boolean;
  /** How many wait for the rows to be let go. Infinity for more than are kept. */
  newCount: number;
  needsLoad: boolean;
}

function matches(run: RunSummary, { workflow, status, correlationKey, since, until, error }: RunFilter): boolean {
  return (
    (!workflow || run.workflowName === workflow) &&
    (!status || run.status === status) &&
    (!correlationKey || run.correlationKey === correlationKey) &&
    (!since || Date.parse(run.createdAt) >= Date.parse(since)) &&
    (!until || Date.parse(run.createdAt) < Date.parse(until)) &&
    (!error || (run.error !== null && `${run.error.name}: ${run.error.message}`.includes(error)))
  );
}

/** Without the values and the stack that a listed run has. */
function rowOf(run: RunSummary): RunRow {
  const { id, workflowName, status, source, isDraft, correlationKey, step, attempt, createdAt, endedAt } = run;
  const error = run.error && { name: run.error.name, message: run.error.message };
  return { id, workflowName, status, source, isDraft, correlationKey, step, attempt, error, createdAt, endedAt };
}

export class LiveRuns {
  readonly #filter: RunFilter;
  /** In the order shown. */
  #rows = new Map<string, RunRow>();
  #ids: string[] = [];
  readonly #arrived = new Map<string, RunRow>();
  #hasOverflowed = false;
  /** The rows reach down to this id: null for all there are, and undefined before the first page. */
  #end: string | null | undefined;
  /** Rows from before the stream last opened, which are loaded again once they are in view. */
  #doubted = new Set<string>();
  #isTopDoubted = true;
  /** Runs may be missing between the rows, which only starting again from the top puts right. */
  #hasGaps = true;
  #openings = 0;
  /** What was heard while a page was on its way, which may be newer than the page. */
  #heard: Map<string, RunSummary> | undefined;
  #view = { first: 0, last: 0, isHeld: false };

  constructor(filter: RunFilter) {
    this.#filter = filter;
  }

  /** Whether that changes what `show` gives. Most scrolling does not. */
  look(view: { first: number; last: number; isHeld: boolean }): boolean {
    const [wasHeld, neededLoad] = [this.#view.isHeld, this.#wanted() !== undefined];
    this.#view = view;
    return view.isHeld !== wasHeld || (this.#wanted() !== undefined) !== neededLoad;
  }

  hear(run: RunSummary): void {
    this.#heard?.set(run.id, run);
    this.#take(run);
  }

  /** The stream has opened, and anything may have happened before that. */
  doubt(): void {
    this.#doubted = new Set([...this.#ids, ...this.#arrived.keys()]);
    this.#isTopDoubted = true;
    this.#hasGaps = true;
    this.#openings++;
  }

  async load(list: (cursor: string | undefined) => Promise<Page<RunSummary>>): Promise<void> {
    this.#settle();
    const wanted = this.#wanted();
    if (!wanted) return;
    const heard = new Map<string, RunSummary>();
    const openings = this.#openings;
    this.#heard = heard;
    try {
      this.#addPage(wanted.cursor, await list(wanted.cursor));
      for (const run of heard.values()) this.#take(run);
      if (openings !== this.#openings) this.doubt();
    } finally {
      if (this.#heard === heard) this.#heard = undefined;
    }
  }

  show(): Shown {
    this.#settle();
    return {
      rows: this.#end === undefined ? undefined : [...this.#rows.values()],
      hasMore: this.#end !== null,
      newCount: this.#hasOverflowed ? Infinity : this.#arrived.size,
      needsLoad: this.#wanted() !== undefined,
    };
  }

  #take(run: RunSummary): void {
    const isFound = matches(run, this.#filter);
    const isInReach = this.#end === null || (this.#end !== undefined && run.id >= this.#end);
    this.#doubted.delete(run.id);
    if (this.#rows.has(run.id)) this.#rows.set(run.id, { ...rowOf(run), left: isFound ? undefined : "known" });
    else if (!isFound || !isInReach || this.#hasOverflowed) this.#arrived.delete(run.id);
    else if (this.#arrived.set(run.id, rowOf(run)).size > KEPT_MAX_RUNS) this.#overflow();
  }

  #overflow(): void {
    this.#arrived.clear();
    this.#hasOverflowed = true;
    this.#hasGaps = true;
  }

  #wanted(): { cursor: string | undefined } | undefined {
    const { first, last, isHeld } = this.#view;
    if (this.#end === undefined || (isHeld ? this.#isTopDoubted && !this.#hasOverflowed : this.#hasGaps))
      return { cursor: undefined };
    const doubted = this.#ids.slice(first, last + 1).findIndex((id) => this.#doubted.has(id));
    if (doubted >= 0) return { cursor: this.#ids[first + doubted - 1] };
    return this.#end !== null && last + AHEAD_ROWS >= this.#ids.length ? { cursor: this.#end } : undefined;
  }

  #addPage(cursor: string | undefined, { items, nextCursor }: Page<RunSummary>): void {
    if (cursor === undefined) this.#isTopDoubted = false;
    if (cursor === undefined && (!this.#view.isHeld || this.#end === undefined)) {
      this.#hasOverflowed = false;
      this.#hasGaps = false;
      this.#arrived.clear();
      this.#doubted.clear();
      this.#setRows(items.map(rowOf), nextCursor);
    } else if (cursor === this.#end) this.#setRows([...this.#rows.values(), ...items.map(rowOf)], nextCursor);
    else this.#reread(cursor, items, nextCursor);
  }

  #reread(cursor: string | undefined, items: RunSummary[], nextCursor: string | null): void {
    const isBelowCursor = (id: string): boolean => cursor === undefined || id < cursor;
    const isCovered = (id: string): boolean => isBelowCursor(id) && id >= (nextCursor ?? "");
    for (const id of this.#arrived.keys()) if (isCovered(id)) this.#arrived.delete(id);
    const covered = [...this.#rows.values()].filter(({ id }) => isCovered(id));
    for (const row of covered) {
      this.#rows.set(row.id, { ...row, left: row.left && !this.#doubted.has(row.id) ? row.left : "unknown" });
      this.#doubted.delete(row.id);
    }
    for (const run of items) this.#take(run);
    if (covered.length > 0 || nextCursor === null) return;
    // A whole page of new runs lies above the next row, and more may. Asking again would give the same page.
    this.#overflow();
    this.#doubted.delete(this.#ids.find(isBelowCursor) ?? "");
  }

  #settle(): void {
    if (this.#view.isHeld || this.#end === undefined) return;
    const rows = [...this.#arrived.values(), ...this.#rows.values()].filter(({ left }) => !left);
    this.#arrived.clear();
    const kept = rows.sort((one, other) => (one.id < other.id ? 1 : -1)).slice(0, KEPT_MAX_RUNS);
    this.#setRows(kept, kept.length < rows.length ? kept.at(-1)?.id : this.#end);
  }

  #setRows(rows: RunRow[], end: string | null | undefined): void {
    this.#rows = new Map(rows.map((row) => [row.id, row]));
    this.#ids = [...this.#rows.keys()];
    this.#end = end;
  }
}
