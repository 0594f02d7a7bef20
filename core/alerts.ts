// An event is one thing that went wrong or waits for a person. A project's `Alerts` object gathers the events of one
// kind and subject into an alert, and sends that to the project's channels.
import { z } from "zod";
import type { Permission } from "./access/permissions.ts";
import { messageOf } from "./errors.ts";

/** What it takes to be told of each kind. */
export const ALERT_PERMISSIONS = {
  "run.failed": "runs:read",
  "items.failed": "runs:read",
  "approval.waiting": "runs:read",
  "trigger.refused": "runs:read",
  "schedule.failed": "automations:read",
  "deploy.failed": "program:read",
  "delivery.refused": "webhooks:read",
  "connection.expired": "secrets:read",
  "enablement.stale": "automations:read",
  "sync.failed": "program:read",
  "sync.rescued": "program:read",
} as const satisfies Record<string, Permission>;

export type AlertKind = keyof typeof ALERT_PERMISSIONS;
export const AlertKind = z.enum(Object.keys(ALERT_PERMISSIONS) as AlertKind[]);

/** The subject of these is a workflow. */
export const KINDS_OF_WORKFLOWS: ReadonlySet<AlertKind> = new Set([
  "run.failed",
  "items.failed",
  "approval.waiting",
  "trigger.refused",
  "schedule.failed",
]);

/** Of a longer message, an alert has the start. */
export const ALERT_MESSAGE_MAX_CHARACTERS = 400;

export interface AlertEvent {
  kind: AlertKind;
  /** The name of the workflow, the webhook, the connection or the branch. Never text that a stranger chooses. */
  subject: string;
  /** What happened, with no secret in it. Its start is shown. */
  message: string;
  /** Where it came from, such as a line of code or a refusal's code. A new one is told of at once. */
  origin?: string;
  /** How often it happened. 1 by default. */
  count?: number;
  runId?: string;
  /** Of an approval, in the inbox. */
  entryId?: string;
}

/** Leaves out ids, numbers and addresses, which differ each time, but not an HTTP status. */
export function shapeOf(message: string): string {
  return message
    .slice(0, 200)
    .replace(/\b(?:status|http|code|answered)\W{1,3}[45]\d\d\b|[\w.@-]+/gi, (word) =>
      /[\d@]/.test(word) && /^[\w.@-]+$/.test(word) ? "#" : word,
    );
}

interface Raisable {
  alerts(): { raise(events: AlertEvent[]): Promise<void> };
}

/**
 * Resolves once the events are durable, and needs no database. It never rejects, since the work that met the trouble
 * must go on. Each call is a write, so gather a flood into `count`. `project` is a `Placement`.
 */
export async function raiseAlerts(project: Raisable, events: AlertEvent[]): Promise<void> {
  try {
    if (events.length > 0) await project.alerts().raise(events);
  } catch (error) {
    console.error(`An alert of ${events[0]?.kind} was not raised: ${messageOf(error)}`);
  }
}
