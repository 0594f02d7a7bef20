import type { AlertEvent } from "../../core/alerts.ts";
import { dueAtMsOf, newTopic, note, type Telling, type Topic, tell } from "./topic.ts";

/** The rest are due at the next alarm, which comes at once. */
const TELL_MAX_TOPICS = 100;

const keyOf = ({ kind, subject }: AlertEvent | Topic): string => `${kind} ${subject}`;

export class Topics {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** Gives when the first of their topics is due. */
  note(events: AlertEvent[], nowMs: number): number {
    const changed = new Map<string, Topic>();
    for (const event of events) {
      const key = keyOf(event);
      const topic = changed.get(key) ?? this.#read("WHERE key = ?", key)[0] ?? newTopic(event);
      note(topic, event, nowMs);
      changed.set(key, topic);
    }
    for (const topic of changed.values()) this.#put(topic);
    return Math.min(...Array.from(changed.values(), dueAtMsOf));
  }

  takeDue(nowMs: number): Telling[] {
    return this.#read("WHERE due_at <= ? ORDER BY due_at LIMIT ?", nowMs, TELL_MAX_TOPICS).flatMap((topic) => {
      const telling = tell(topic, nowMs);
      if (telling) this.#put(topic);
      else this.#sql.exec("DELETE FROM topics WHERE key = ?", keyOf(topic));
      return telling ?? [];
    });
  }

  nextDueAtMs(): number | undefined {
    return this.#sql.exec<{ at: number | null }>("SELECT min(due_at) AS at FROM topics").one().at ?? undefined;
  }

  #read(clauses: string, ...values: (string | number)[]): Topic[] {
    const rows = this.#sql.exec<{ topic: string }>(`SELECT topic FROM topics ${clauses}`, ...values);
    return Array.from(rows, ({ topic }) => JSON.parse(topic));
  }

  #put(topic: Topic): void {
    const row = [keyOf(topic), dueAtMsOf(topic), JSON.stringify(topic)];
    this.#sql.exec("INSERT OR REPLACE INTO topics VALUES (?, ?, ?)", ...row);
  }
}
