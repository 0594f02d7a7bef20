// Readers of a shard's changes. Each gets lines of JSON as commits happen, and none can hold a commit up: one that
// falls behind, or has gone, loses what was kept for it and is told so.

import { standsForProject } from "../../core/caller.ts";
import type { DeliveryEntry } from "../../core/deliveries.ts";
import type { LogEntry, Run } from "../../core/engine/run.ts";
import { refuse } from "../../core/errors.ts";
import { isDraftRun } from "../../core/ids.ts";
import { MIB } from "../../core/limits.ts";
import type { DeliveryEvent, EndEvent, RunSummary } from "../../core/operations/operating.ts";
import type { Change } from "./journal.ts";

/** One more is refused. */
export const SUBSCRIBERS_MAX_COUNT = 200;

/** Of readers who may see only what is their own, so that no customer can shut out the rest, nor all of them the staff. */
export const OWN_STREAMS_MAX_COUNT = { ofOne: 50, ofAll: 150 };

/** A reader that has more than this unread when the next commit comes is dropped. Readers share their lines. */
export const UNREAD_MAX_CHARACTERS = MIB;

/** A blank line goes out this often, since only a write finds that a reader has gone. */
const PROBE_MS = 10_000;

export type Notice = { type: "status"; run: RunSummary } | { type: "log"; entry: LogEntry } | EndEvent;

export function summaryOf(run: Run): RunSummary {
  const { id, workflowName, status, source, step, attempt, error, endedAtMs } = run;
  return {
    id,
    workflowName,
    status,
    source,
    isDraft: isDraftRun(id) || undefined,
    correlationKey: run.correlationKey ?? null,
    step,
    attempt,
    parentRunId: run.parent?.runId,
    progress: run.batch?.progress,
    error: error ? { name: error.name, message: error.message } : null,
    createdAt: new Date(run.createdAtMs).toISOString(),
    endedAt: endedAtMs === undefined ? null : new Date(endedAtMs).toISOString(),
  };
}

const lineOf = (notice: Notice): string => `${JSON.stringify(notice)}\n`;

/** One run's log and status; or the deliveries; or else the status of each run. */
export interface Topic {
  runId?: string;
  isDeliveries?: boolean;
  /** Only what is this caller's own. */
  callerId?: string;
}

class Subscriber {
  readonly topic: Topic;
  readonly stream: ReadableStream<Uint8Array>;
  readonly #leave: () => void;
  #unread: string[] = [];
  #unreadCharacters = 0;
  #hasEnded = false;
  #wake: (() => void) | undefined;

  constructor(topic: Topic, durationMs: number, durable: () => Promise<void>, onLeave: () => void) {
    this.topic = topic;
    const probe = setInterval(() => this.send("\n"), PROBE_MS);
    const expiry = setTimeout(() => this.end("expired"), durationMs);
    this.#leave = () => {
      this.#hasEnded = true;
      clearInterval(probe);
      clearTimeout(expiry);
      onLeave();
    };
    let isCanceled = false;
    this.stream = new ReadableStream({
      type: "bytes",
      pull: async (controller) => {
        if (this.#unread.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
        const isLast = this.#hasEnded;
        const text = this.#takeUnread();
        // Nobody may hear of a change that a crash could still undo.
        await durable();
        if (isCanceled) return;
        controller.enqueue(new TextEncoder().encode(text));
        if (isLast) controller.close();
      },
      cancel: () => {
        isCanceled = true;
        this.#leave();
      },
    });
  }

  send(text: string): void {
    if (this.#hasEnded) return;
    if (this.#unreadCharacters <= UNREAD_MAX_CHARACTERS) {
      this.#add(text);
      return;
    }
    this.#takeUnread();
    this.end("too_slow");
  }

  end(reason: EndEvent["reason"]): void {
    if (this.#hasEnded) return;
    this.#add(lineOf({ type: "end", reason }));
    this.#leave();
  }

  #add(text: string): void {
    this.#unread.push(text);
    this.#unreadCharacters += text.length;
    this.#wake?.();
  }

  #takeUnread(): string {
    this.#unreadCharacters = 0;
    return this.#unread.splice(0).join("");
  }
}

export class Subscribers {
  readonly #all = new Set<Subscriber>();
  readonly #durable: () => Promise<void>;

  /** `durable` resolves once all that was committed is on disk. */
  constructor(durable: () => Promise<void>) {
    this.#durable = durable;
  }

  subscribe(topic: Topic, durationMs: number): ReadableStream<Uint8Array> {
    if (this.#all.size >= SUBSCRIBERS_MAX_COUNT) {
      refuse("over_limit", `This project has ${SUBSCRIBERS_MAX_COUNT} streams open on one shard. Close some first.`);
    }
    if (topic.callerId !== undefined) this.#checkRoomForOwn(topic.callerId);
    const subscriber = new Subscriber(topic, durationMs, this.#durable, () => this.#all.delete(subscriber));
    this.#all.add(subscriber);
    return subscriber.stream;
  }

  #checkRoomForOwn(callerId: string): void {
    const { ofOne, ofAll } = OWN_STREAMS_MAX_COUNT;
    const callerIds = Array.from(this.#all).flatMap(({ topic }) => topic.callerId ?? []);
    if (callerIds.filter((id) => id === callerId).length >= ofOne)
      refuse("over_limit", `You have ${ofOne} streams open on one shard of this project. Close some first.`);
    if (callerIds.length >= ofAll) refuse("over_limit", "This project has too many streams open. Try again later.");
  }

  publishDelivery({ id, memberId }: DeliveryEntry): void {
    for (const subscriber of this.#all) {
      const { isDeliveries, callerId } = subscriber.topic;
      if (isDeliveries && callerId === memberId)
        subscriber.send(`${JSON.stringify({ type: "delivery", deliveryId: id } satisfies DeliveryEvent)}\n`);
    }
  }

  publish(changes: Change[]): void {
    if (this.#all.size === 0) return;
    const byRun = new Map(changes.map((change) => [change.run.id, change]));
    let ofAll: string | undefined;
    let byCaller: Map<string | undefined, Change[]> | undefined;
    for (const subscriber of this.#all) {
      const { runId, isDeliveries, callerId } = subscriber.topic;
      if (isDeliveries) continue;
      if (runId === undefined && callerId !== undefined) {
        // A webhook's id is a name that its author chose, which could be a member's id.
        byCaller ??= Map.groupBy(changes, ({ run: { caller } }) => (standsForProject(caller) ? undefined : caller.id));
        const own = linesOfNewStatuses(byCaller.get(callerId) ?? []);
        if (own) subscriber.send(own);
        continue;
      }
      if (runId === undefined) {
        ofAll ??= linesOfNewStatuses(changes);
        if (ofAll) subscriber.send(ofAll);
        continue;
      }
      const change = byRun.get(runId);
      const text = change && linesOfRun(change);
      if (text) subscriber.send(text);
      if (change?.run.endedAtMs !== undefined) subscriber.end("run_ended");
    }
  }
}

function statusLineOf(run: Run): string {
  return lineOf({ type: "status", run: summaryOf(run) });
}

function linesOfNewStatuses(changes: Change[]): string {
  return changes.map(({ run, before }) => (run.status === before?.status ? "" : statusLineOf(run))).join("");
}

/** A reader of one run also hears of a new step or attempt, and of a batch's progress. */
function linesOfRun({ run, before, entries }: Change): string {
  const status = statusLineOf(run);
  const logs = entries.map((entry) => lineOf({ type: "log", entry })).join("");
  return before && statusLineOf(before) === status ? logs : logs + status;
}
