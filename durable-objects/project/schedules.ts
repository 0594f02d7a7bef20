// One row for each schedule of each enablement. A row lives as long as its enablement has those times, whatever the
// deployment, so a deploy neither repeats a time nor loses one. The rules are in core/schedules.
import { messageOf, refuse } from "../../core/errors.ts";
import { newId, sha256Hex } from "../../core/ids.ts";
import type { Activation, ActivationResult } from "../../core/protocol/activations.ts";
import type { Enablement } from "../../core/routing.ts";
import { begin, type Schedule, settle, wake, wakeAtMsOf } from "../../core/schedules/schedule.ts";
import { tidyCron } from "../../core/schedules/tidy-cron.ts";

/** A deploy or an enablement that would make more is refused. */
export const SCHEDULES_MAX_COUNT = 10_000;

/** One alarm fires this many, which keeps it far below the subrequests that it may make. The next follows at once. */
const ROUND_MAX_COUNT = 200;

export interface KeyedSchedule {
  key: string;
  schedule: Schedule;
}

type Wanted = Pick<Schedule, "workflowName" | "memberId" | "config">;

/** Rows sort by it. Neither part has a space. */
const ownerOf = ({ workflowName, memberId = "" }: Wanted): string => `${workflowName} ${memberId}`;

function keyOf(schedule: Wanted): string {
  const { cron, overlap: _, ...rest } = schedule.config;
  return `${ownerOf(schedule)} ${sha256Hex(JSON.stringify([cron && tidyCron(cron), rest])).slice(0, 24)}`;
}

function wantedBy(enablements: Enablement[]): Map<string, Wanted> {
  const wanted = new Map<string, Wanted>();
  for (const { workflow, member } of enablements) {
    for (const { kind, config } of workflow.triggers) {
      if (kind !== "schedule") continue;
      const schedule = { workflowName: workflow.name, memberId: member?.id, config };
      if (wanted.set(keyOf(schedule), schedule).size > SCHEDULES_MAX_COUNT)
        refuse("too_large", `A project holds at most ${SCHEDULES_MAX_COUNT} schedules, with those of its members.`);
    }
  }
  return wanted;
}

export class Schedules {
  readonly #sql: SqlStorage;
  readonly #send: (activations: Activation[]) => Promise<ActivationResult[]>;

  constructor(sql: SqlStorage, send: (activations: Activation[]) => Promise<ActivationResult[]>) {
    this.#sql = sql;
    this.#send = send;
  }

  /** In the transaction of a change. An `at` that has passed since it was asked for, as during a build, still fires. */
  follow(enablements: Enablement[], nowMs: number, askedAtMs = nowMs): void {
    const wanted = wantedBy(enablements);
    const stored = this.#select("");
    const ended = [...stored].filter(([key]) => !wanted.has(key));
    for (const [key] of ended) this.#sql.exec("DELETE FROM schedules WHERE key = ?", key);
    // One whose times were edited is still the same schedule, and must not overlap its own run.
    const edited = Map.groupBy(
      ended.map(([, schedule]) => schedule),
      ownerOf,
    );
    for (const [key, schedule] of wanted) {
      const kept = stored.get(key);
      if (!kept) {
        const earlier = edited.get(ownerOf(schedule))?.pop() ?? { id: newId("sch"), runIds: [] };
        this.#put(key, begin({ ...earlier, ...schedule }, schedule.config.at ? askedAtMs : nowMs));
      } else if (JSON.stringify(kept.config) !== JSON.stringify(schedule.config)) {
        this.#put(key, { ...kept, ...schedule });
      }
    }
  }

  /** In the order of their keys. Given a member, only that member's. */
  list(afterKey: string, limit: number, memberId?: string): KeyedSchedule[] {
    const rest = "WHERE key > ?1 AND (?3 IS NULL OR state ->> 'memberId' = ?3) ORDER BY key LIMIT ?2";
    return Array.from(this.#select(rest, afterKey, limit, memberId ?? null), ([key, schedule]) => ({ key, schedule }));
  }

  wakeAtMs(): number {
    return this.#sql.exec<{ ms: number | null }>("SELECT min(wake_at) AS ms FROM schedules").one().ms ?? Infinity;
  }

  /** The output gate holds the activations until they are stored. */
  async fireDue(nowMs: number): Promise<void> {
    const due = this.#select("WHERE wake_at <= ? ORDER BY wake_at LIMIT ?", nowMs, ROUND_MAX_COUNT);
    const activations = [...due].flatMap(([key, stored]) => {
      const { schedule, activation } = wake(stored, nowMs);
      this.#put(key, schedule);
      return activation ?? [];
    });
    if (activations.length === 0) return;
    const results = await this.#send(activations).catch((error) => {
      console.error(`Schedules wait: ${messageOf(error)}`);
      return [];
    });
    for (const [index, activation] of activations.entries()) {
      const result = results[index] ?? { status: "waiting", reason: "The server did not answer." };
      // A deploy may have changed or ended it meanwhile.
      for (const [key, schedule] of this.#select("WHERE id = ?", activation.scheduleId))
        this.#put(key, settle(schedule, activation, result));
    }
  }

  #select(rest: string, ...values: SqlStorageValue[]): Map<string, Schedule> {
    const rows = this.#sql.exec(`SELECT key, state FROM schedules ${rest}`, ...values).raw<[string, string]>();
    return new Map(Array.from(rows, ([key, state]) => [key, JSON.parse(state)]));
  }

  #put(key: string, schedule: Schedule): void {
    this.#sql.exec(
      `INSERT INTO schedules VALUES (?, ?, ?, ?)
       ON CONFLICT (key) DO UPDATE SET wake_at = excluded.wake_at, state = excluded.state`,
      key,
      schedule.id,
      wakeAtMsOf(schedule) ?? null,
      JSON.stringify(schedule),
    );
  }
}
