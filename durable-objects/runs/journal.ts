// A commit appends one row here: what changed in each run, and its new log entries. That is the only
// write that a busy run makes, and the row doubles as the outbox, so it is deleted once history has it.
//
// Both columns are lines of tab-separated fields. JSON holds neither character, so nothing is escaped or parsed twice.
import type { DeliveryEntry } from "../../core/deliveries.ts";
import type { LogEntry, Run } from "../../core/engine/run.ts";
import { KIB } from "../../core/limits.ts";
import type { ItemPage } from "../../core/protocol/calls.ts";
import type { StoredValue } from "../../core/values.ts";

/** A row is closed past this, so that even one more full run in three-byte characters keeps it under 2 MB. */
const ROW_MAX_CHARACTERS = 256 * KIB;

/** One run's part in a transaction. */
export interface Change {
  run: Run;
  before: Run | undefined;
  entries: LogEntry[];
  itemPages: (ItemPage & { step: number })[];
}

/** As stored: a log entry, a page of a batch's items, or an entry of the delivery log. */
export type NewsLine =
  | [kind: "log", sequence: string, json: string]
  | [kind: "items", step: string, lastOrdinal: string, failed: string, skipped: string, json: string]
  | [kind: "delivery", json: string, input: string];

/** By run or delivery, oldest first. A run that changed without anything new to tell has an empty list. */
export type News = Map<string, NewsLine[]>;

export interface RunPatch {
  id: string;
  revision: number;
  /** Undefined when there is no run to change, since the patch is not the first of its run. */
  applyTo(run: Run | undefined): Run | undefined;
}

export class Journal {
  /** The last row written, and the last one that history has. */
  lastId: number;
  deliveredId: number;
  readonly #sql: SqlStorage;
  #runs = "";
  #news = "";

  constructor(sql: SqlStorage) {
    this.#sql = sql;
    const { first, last } = sql
      .exec<{ first: number | null; last: number | null }>(
        "SELECT (SELECT min(id) FROM journal) AS first, (SELECT max(id) FROM journal) AS last",
      )
      .one();
    this.lastId = last ?? 0;
    this.deliveredId = (first ?? 1) - 1;
  }

  get isEmpty(): boolean {
    return this.deliveredId === this.lastId;
  }

  add({ run, before, entries, itemPages }: Change): void {
    const patch = encodePatch(run, before);
    if (patch.length >= ROW_MAX_CHARACTERS) this.write();
    this.#runs += patch;
    if (entries.length === 0 || patch.length >= ROW_MAX_CHARACTERS) this.#addNews(run.id);
    for (const entry of entries) this.#addNews(`${run.id}\tlog\t${entry.sequence}\t${JSON.stringify(entry)}`);
    for (const { step, lastOrdinal, failed, skipped, items } of itemPages) {
      this.#addNews([run.id, "items", step, lastOrdinal, failed, skipped, items].join("\t"));
    }
  }

  addDelivery(entry: DeliveryEntry, input: StoredValue = ""): void {
    this.#addNews(`${entry.id}\tdelivery\t${JSON.stringify(entry)}\t${input}`);
  }

  write(): void {
    if (!this.#news) return;
    this.#sql.exec("INSERT INTO journal (id, runs, news) VALUES (?, ?, ?)", ++this.lastId, this.#runs, this.#news);
    this.#runs = "";
    this.#news = "";
  }

  /** The patches that the runs table may lack, oldest first. */
  *unapplied(): Generator<RunPatch> {
    const query = "SELECT runs FROM journal WHERE id > coalesce((SELECT max(id) FROM journal_applied), 0) ORDER BY id";
    for (const { runs } of this.#sql.exec<{ runs: string }>(query)) {
      yield* linesOf(runs).map(decodePatch);
    }
  }

  /** Notes that the runs table has all of it, which bounds a replay while history is far behind. */
  markApplied(): void {
    this.#sql.exec("DELETE FROM journal_applied");
    this.#sql.exec("INSERT INTO journal_applied (id) SELECT id FROM journal ORDER BY id DESC LIMIT 1");
  }

  oldest(maxCharacters: number): { news: News; throughId: number } {
    const news: News = new Map();
    let throughId = this.deliveredId;
    let characters = 0;
    for (const [id, text] of this.#sql.exec("SELECT id, news FROM journal ORDER BY id").raw<[number, string]>()) {
      for (const [runId = "", ...line] of linesOf(text)) {
        const lines = news.get(runId) ?? [];
        if (line.length > 0) lines.push(line as NewsLine);
        news.set(runId, lines);
      }
      throughId = id;
      characters += text.length;
      if (characters >= maxCharacters) break;
    }
    return { news, throughId };
  }

  remove(throughId: number): void {
    this.#sql.exec("DELETE FROM journal WHERE id <= ?", throughId);
    // Ids start again from 1 after a reset that finds no rows.
    this.#sql.exec("DELETE FROM journal_applied WHERE id <= ?", throughId);
    this.deliveredId = throughId;
  }

  /** Keeps what Postgres refused out of the way of the rows behind it. */
  setAside(runId: string, lines: NewsLine[], retryAtMs: number): void {
    for (const line of [runId, ...lines.map((fields) => [runId, ...fields].join("\t"))]) {
      this.#sql.exec("INSERT INTO refused_news (retry_at, line) VALUES (?, ?)", retryAtMs, line);
    }
  }

  requeueDue(nowMs: number): void {
    const due = this.#sql
      .exec<{ id: number; line: string }>(
        "SELECT id, line FROM refused_news WHERE retry_at <= ? ORDER BY id LIMIT 200",
        nowMs,
      )
      .toArray();
    for (const { id, line } of due) {
      this.#addNews(line);
      this.#sql.exec("DELETE FROM refused_news WHERE id = ?", id);
    }
    this.write();
  }

  nextRetryAtMs(): number | undefined {
    const { at } = this.#sql.exec<{ at: number | null }>("SELECT min(retry_at) AS at FROM refused_news").one();
    return at ?? undefined;
  }

  #addNews(line: string): void {
    this.#news += `${line}\n`;
    if (this.#runs.length + this.#news.length >= ROW_MAX_CHARACTERS) this.write();
  }
}

/** The fields that differ, with null for one that is now unset; then the value and the input, where they differ. */
function encodePatch(run: Run, before: Run | undefined): string {
  const fields: Record<string, unknown> = {};
  for (const name in run) {
    const now = run[name as keyof Run];
    if (now !== before?.[name as keyof Run] && name !== "value" && name !== "input") fields[name] = now ?? null;
  }
  const value = run.value === (before ? before.value : run.input) ? "" : run.value;
  return `${run.id}\t${JSON.stringify(fields)}\t${value}\t${run.input === before?.input ? "" : run.input}\n`;
}

function decodePatch([id = "", json = "", value, input]: string[]): RunPatch {
  const fields = Object.fromEntries(Object.entries(JSON.parse(json)).map(([name, now]) => [name, now ?? undefined]));
  return {
    id,
    revision: Number(fields.revision),
    applyTo: (run) => {
      const base = run ?? (input && fields.id ? { input, value: input } : undefined);
      return base && ({ ...base, ...fields, input: input || base.input, value: value || base.value } as Run);
    },
  };
}

function linesOf(text: string): string[][] {
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => line.split("\t"));
}
