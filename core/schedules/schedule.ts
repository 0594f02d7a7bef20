// A schedule's state, and how it moves on. Each due time becomes an activation at most once, since `handledUntilMs` only
// rises. It has one activation at a time, and takes up the next only when it knows what came of that.
import type { ScheduleOutcome } from "../operations/schedules.ts";
import type { Activation, ActivationResult } from "../protocol/activations.ts";
import type { ScheduleConfig } from "./config.ts";
import { timesOf } from "./times.ts";

const RETRY_FIRST_MS = 1000;
const RETRY_MAX_MS = 60_000;

export interface Schedule {
  id: string;
  workflowName: string;
  memberId?: string;
  config: ScheduleConfig;
  /** No time up to this one fires from now on. */
  handledUntilMs: number;
  nextAtMs?: number;
  /** It keeps its config through a deploy, since `overlap` decides which shard has its receipt. */
  open?: { config: ScheduleConfig; dueAtMs: number; firedAtMs: number; tries: number; retryAtMs: number };
  /** Its runs that may still be live. */
  runIds: string[];
  last?: ScheduleOutcome;
}

const iso = (ms: number): string => new Date(ms).toISOString();

/** For one that is new, or has new times. Nothing up to `sinceMs` fires. */
export function begin(schedule: Omit<Schedule, "handledUntilMs">, sinceMs: number): Schedule {
  const { at } = schedule.config;
  const nextAtMs = timesOf(schedule.config).firstAfter(sinceMs);
  const last: Schedule["last"] =
    at !== undefined && nextAtMs === undefined
      ? { scheduledFor: iso(Date.parse(at)), status: "skipped", reason: "Its time had passed when it was enabled." }
      : schedule.last;
  return { ...schedule, handledUntilMs: sinceMs, nextAtMs, last };
}

export function wakeAtMsOf({ open, nextAtMs }: Schedule): number | undefined {
  return open?.retryAtMs ?? nextAtMs;
}

function openLatest(schedule: Schedule, nowMs: number): Schedule {
  const times = timesOf(schedule.config);
  const dueAtMs = times.latestBy(nowMs) ?? 0;
  // A country can change its clocks after `nextAtMs` was worked out.
  const isDue = dueAtMs > schedule.handledUntilMs;
  return {
    ...schedule,
    handledUntilMs: nowMs,
    nextAtMs: times.firstAfter(nowMs),
    open: isDue ? { config: schedule.config, dueAtMs, firedAtMs: nowMs, tries: 0, retryAtMs: nowMs } : undefined,
  };
}

/** Once its wake time has come. Store the schedule before sending the activation: it holds the time of the next try. */
export function wake(stored: Schedule, nowMs: number): { schedule: Schedule; activation?: Activation } {
  const schedule = stored.open ? stored : openLatest(stored, nowMs);
  const { id, workflowName, memberId, runIds, open, nextAtMs = Infinity } = schedule;
  if (!open) return { schedule };
  const isOvertaken = nextAtMs <= nowMs;
  const backoffMs = Math.min(RETRY_FIRST_MS * 2 ** open.tries, RETRY_MAX_MS);
  const retryAtMs = Math.min(nowMs + backoffMs, isOvertaken ? Infinity : nextAtMs);
  const input = {
    activationId: `${id}_${open.dueAtMs}`,
    scheduledFor: iso(open.dueAtMs),
    firedAt: iso(open.firedAtMs),
  };
  return {
    schedule: { ...schedule, open: { ...open, tries: open.tries + 1, retryAtMs } },
    activation: {
      scheduleId: id,
      workflowName,
      memberId,
      config: open.config,
      input,
      runIds,
      tries: open.tries,
      isOvertaken,
    },
  };
}

export function settle(schedule: Schedule, { input }: Activation, result: ActivationResult): Schedule {
  const { liveRunIds = schedule.runIds, ...outcome } = result;
  return {
    ...schedule,
    open: outcome.status === "waiting" ? schedule.open : undefined,
    runIds: outcome.status === "fired" ? [...new Set([...liveRunIds, outcome.runId])] : liveRunIds,
    last: { scheduledFor: input.scheduledFor, ...outcome },
  };
}

export function nextTimesOf({ config, nextAtMs }: Schedule, count: number): string[] {
  const times = timesOf(config);
  const next: string[] = [];
  for (let ms = nextAtMs; ms !== undefined && next.length < count; ms = times.firstAfter(ms)) next.push(iso(ms));
  return next;
}
