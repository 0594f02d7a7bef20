// A topic is what has happened lately to one subject, of one kind, by cause. It is told of once a burst has ended.
// More of a cause that was told of waits for a reminder, and a new cause does not. Causes are few, and so are alerts.
import { ALERT_MESSAGE_MAX_CHARACTERS, type AlertEvent, type AlertKind, shapeOf } from "../../core/alerts.ts";
import type { Alert } from "../../core/protocol/alerts.ts";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** A burst has ended after this long without an event, and is told of after the second at the latest. */
const QUIET_MS = 10_000;
const GATHER_MAX_MS = MINUTE_MS;

/** The least time from one alert to a reminder, by how many reminders there have been. */
const REMINDER_GAPS_MS = [HOUR_MS, 4 * HOUR_MS];
const REMINDER_GAP_MAX_MS = 24 * HOUR_MS;
/** Each approval is a request of its own, which must not wait for hours behind an earlier one. */
const APPROVAL_GAP_MS = 5 * MINUTE_MS;

/** A cause that has not come for so long is new again. */
const FORGET_MS = 24 * HOUR_MS;

/** Further messages of one origin count as one cause, as do further causes of one topic. */
const MESSAGES_OF_ORIGIN_MAX_COUNT = 5;
const CAUSES_MAX_COUNT = 30;

interface Cause {
  origin: string;
  shape: string;
  /** Of its latest event. */
  message: string;
  runId?: string;
  entryId?: string;
  lastAtMs: number;
  untoldCount: number;
  isNew: boolean;
}

export interface Topic {
  kind: AlertKind;
  subject: string;
  causes: Cause[];
  /** When the first event came that has not been told of, and the first of a new cause. */
  untoldSinceMs?: number;
  newSinceMs?: number;
  toldAtMs: number;
  reminderCount: number;
}

export type Telling = Omit<Alert, "id" | "createdAt"> & { kind: AlertKind };

function shorten(text: string): string {
  const start = text.slice(0, ALERT_MESSAGE_MAX_CHARACTERS).toWellFormed();
  return text.length > start.length ? `${start}…` : start;
}

export function newTopic({ kind, subject }: AlertEvent): Topic {
  return { kind, subject, causes: [], toldAtMs: 0, reminderCount: 0 };
}

function causeOf({ causes }: Topic, origin: string, shape: string): Cause {
  const find = (): Cause | undefined => causes.find((cause) => cause.origin === origin && cause.shape === shape);
  if (!find() && causes.filter((cause) => cause.origin === origin).length >= MESSAGES_OF_ORIGIN_MAX_COUNT) shape = "";
  if (!find() && causes.length >= CAUSES_MAX_COUNT) [origin, shape] = ["", ""];
  const found = find();
  if (found) return found;
  const cause = { origin, shape, message: "", lastAtMs: 0, untoldCount: 0, isNew: true };
  causes.push(cause);
  return cause;
}

export function note(
  topic: Topic,
  { message, origin = "", count = 1, runId, entryId }: AlertEvent,
  nowMs: number,
): void {
  topic.causes = topic.causes.filter(({ untoldCount, lastAtMs }) => untoldCount > 0 || nowMs - lastAtMs < FORGET_MS);
  const cause = causeOf(topic, shorten(origin), shapeOf(message));
  Object.assign(cause, { message: shorten(message), runId, entryId, lastAtMs: nowMs });
  cause.untoldCount += count;
  topic.untoldSinceMs ??= nowMs;
  if (cause.isNew) topic.newSinceMs ??= nowMs;
}

const lastAtMsOf = (causes: Cause[]): number => Math.max(...causes.map(({ lastAtMs }) => lastAtMs));

/** When to tell of it, or with nothing to tell, to forget it. */
export function dueAtMsOf({ kind, causes, untoldSinceMs, newSinceMs, toldAtMs, reminderCount }: Topic): number {
  const lastAtMs = lastAtMsOf(causes);
  if (untoldSinceMs === undefined) return lastAtMs + FORGET_MS;
  const gatheredAtMs = (sinceMs: number): number => Math.min(lastAtMs + QUIET_MS, sinceMs + GATHER_MAX_MS);
  if (newSinceMs !== undefined) return gatheredAtMs(newSinceMs);
  const gapMs =
    kind === "approval.waiting" ? APPROVAL_GAP_MS : (REMINDER_GAPS_MS[reminderCount] ?? REMINDER_GAP_MAX_MS);
  return Math.max(gatheredAtMs(untoldSinceMs), toldAtMs + gapMs);
}

/** Undefined for a topic with nothing to tell. */
export function tell(topic: Topic, nowMs: number): Telling | undefined {
  if (topic.untoldSinceMs === undefined) return undefined;
  const untold = topic.causes.filter(({ untoldCount }) => untoldCount > 0);
  const telling: Telling = {
    kind: topic.kind,
    subject: topic.subject,
    count: untold.reduce((sum, { untoldCount }) => sum + untoldCount, 0),
    isReminder: topic.newSinceMs === undefined,
    firstAt: new Date(topic.untoldSinceMs).toISOString(),
    lastAt: new Date(lastAtMsOf(untold)).toISOString(),
    causes: untold
      .map(({ message, untoldCount, isNew, runId, entryId }) => ({
        message,
        count: untoldCount,
        isNew,
        runId,
        entryId,
      }))
      .sort((a, b) => Number(b.isNew) - Number(a.isNew) || b.count - a.count),
  };
  for (const cause of untold) Object.assign(cause, { untoldCount: 0, isNew: false });
  topic.reminderCount = telling.isReminder ? topic.reminderCount + 1 : 0;
  Object.assign(topic, { untoldSinceMs: undefined, newSinceMs: undefined, toldAtMs: nowMs });
  return telling;
}
