// What a commit's changes mean to others: events for alerts, failures for the `run.failed` trigger, and approvals for
// the inbox. Each has an outbox of its own, since a start can be refused for long, and that is when an alert is wanted.

import { ALERT_MESSAGE_MAX_CHARACTERS, type AlertEvent, shapeOf } from "../../core/alerts.ts";
import type { Run, Wait } from "../../core/engine/run.ts";
import { viewOfWait } from "../../core/engine/views.ts";
import { rowsOf } from "../../core/executor/batch/item-pages.ts";
import { FAILED, type ItemError } from "../../core/executor/batch/items.ts";
import { isDraftSlot } from "../../core/ids.ts";
import { entryIdOf, type Waiting, type WaitingChange } from "../../core/inbox.ts";
import { cut } from "../../core/json.ts";
import { KIB } from "../../core/limits.ts";
import { indexOfObject, type Placement } from "../../core/placement.ts";
import type { RunFailure } from "../../core/protocol/alerts.ts";
import { isInline } from "../../core/values.ts";
import type { Env } from "../env.ts";
import { operationsOf } from "../shared/operations.ts";
import type { Change } from "./journal.ts";
import { Outbox } from "./outbox.ts";

/** The trigger's run gets no larger input of the failed run, and no longer message or stack. */
const INPUT_MAX_CHARACTERS = 16 * KIB;
const ERROR_MAX_CHARACTERS = 4 * KIB;

/** A page's further messages are counted with the last of these. */
const MESSAGES_OF_PAGE_MAX_COUNT = 10;

const start = (text: string): string => text.slice(0, ALERT_MESSAGE_MAX_CHARACTERS + 1);

function eventOf(run: Run, kind: AlertEvent["kind"], message: string, origin: string): AlertEvent {
  return { kind, subject: run.workflowName, runId: run.id, message: start(message), origin: start(origin) };
}

function eventOfFailure(run: Run): AlertEvent {
  const { name, message, stack = "" } = run.error ?? { name: "Error", message: "" };
  const thrownAt = stack.split("\n").find((line) => line.startsWith("    at "));
  return eventOf(run, "run.failed", `${name}: ${message}`, `${run.step} ${name} ${thrownAt}`);
}

function eventsOfItems(run: Run, { step, failed, items }: Change["itemPages"][number]): AlertEvent[] {
  const events = new Map<string, AlertEvent>();
  let key = "";
  try {
    for (const [, , , ending, detail] of rowsOf(items)) {
      if (ending !== FAILED) continue;
      const { message, code } = detail as ItemError;
      const own = `${code} ${shapeOf(message)}`;
      if (events.has(own) || events.size < MESSAGES_OF_PAGE_MAX_COUNT) key = own;
      const event = events.get(key) ?? eventOf(run, "items.failed", `${message}`, `${step} ${code}`);
      events.set(key, { ...event, count: (event.count ?? 0) + 1 });
    }
    return [...events.values()];
  } catch {
    // The page is the sandbox's word, and must not be able to fail the commit.
    return [{ ...eventOf(run, "items.failed", "Their errors cannot be read.", `${step}`), count: failed }];
  }
}

function failureOf(run: Run): RunFailure {
  const { id, workflowName, commitSha, source, step, attempt, caller, error, input } = run;
  const shorten = (text: string): string => cut(text, ERROR_MAX_CHARACTERS);
  return {
    id,
    workflowName,
    commitSha,
    source,
    caller: { kind: caller.kind, id: caller.id, externalUserId: caller.externalUserId },
    correlationKey: run.correlationKey ?? null,
    step,
    attempt,
    retryCount: run.retryOf?.earlierRunIds?.length ?? 0,
    error: error
      ? { name: cut(error.name, 200), message: shorten(error.message), stack: error.stack && shorten(error.stack) }
      : null,
    inputJson: isInline(input) && input.length <= INPUT_MAX_CHARACTERS ? input : undefined,
    createdAt: new Date(run.createdAtMs).toISOString(),
    endedAt: new Date(run.endedAtMs ?? 0).toISOString(),
  };
}

function approvalsOnlyIn(run: Run | undefined, other: Run | undefined): Wait[] {
  const isIn = (id: string): boolean => other?.waits?.some((wait) => wait.id === id) ?? false;
  return run?.waits?.filter(({ id, kind }) => kind === "approval" && !isIn(id)) ?? [];
}

function entryOf({ id: runId, workflowName, caller }: Run, wait: Wait): Waiting {
  const { id: pauseId, title = "", details, approvers, until } = viewOfWait(wait);
  const id = entryIdOf(runId, pauseId);
  return { kind: "approval", id, title, details, approvers, until, runId, pauseId, workflowName, callerId: caller.id };
}

export class Notices {
  readonly #isDraft: boolean;
  readonly #events: Outbox<AlertEvent>;
  readonly #failures: Outbox<RunFailure>;
  readonly #waiting: Outbox<WaitingChange>;

  constructor(state: DurableObjectState, placement: Placement<Env>) {
    const index = indexOfObject(state.id);
    this.#isDraft = isDraftSlot(index);
    this.#events = new Outbox(state.storage.kv, {
      name: "alerts",
      parcelMaxItems: 100,
      deliveryMaxParcels: 25,
      deliver: async (parcels) => placement.alerts().raiseOnce(`shard ${index}`, parcels),
    });
    this.#waiting = new Outbox(state.storage.kv, {
      name: "inbox",
      parcelMaxItems: 20,
      deliveryMaxParcels: 25,
      deliver: async (parcels) => placement.alerts().changeWaiting(`approvals of shard ${index}`, parcels),
    });
    this.#failures = new Outbox(state.storage.kv, {
      name: "failures",
      parcelMaxItems: 10,
      deliveryMaxParcels: 10,
      deliver: (parcels) =>
        operationsOf(state).runsFailed(
          placement.projectId,
          parcels.flatMap(({ items }) => items),
        ),
    });
  }

  get areWaiting(): boolean {
    return this.#events.isWaiting || this.#failures.isWaiting || this.#waiting.isWaiting;
  }

  /** Call it inside the transaction. It gives back the changes. */
  take(changes: Change[]): Change[] {
    if (this.#isDraft) return changes;
    const events: AlertEvent[] = [];
    const failures: RunFailure[] = [];
    const waiting: WaitingChange[] = [];
    for (const { run, before, itemPages } of changes) {
      // A child's failure is its parent's to handle, and is told of if it fails the parent too.
      if (run.status === "failed" && !run.parent) {
        events.push(eventOfFailure(run));
        failures.push(failureOf(run));
      }
      for (const page of itemPages) if (page.failed > 0) events.push(...eventsOfItems(run, page));
      if (run.waits === before?.waits) continue;
      for (const { id } of approvalsOnlyIn(before, run)) waiting.push({ kind: "ended", id: entryIdOf(run.id, id) });
      for (const wait of approvalsOnlyIn(run, before)) {
        const entry = entryOf(run, wait);
        waiting.push(entry);
        events.push({ ...eventOf(run, "approval.waiting", entry.title, `${run.step}`), entryId: entry.id });
      }
    }
    this.#events.add(events);
    this.#failures.add(failures);
    this.#waiting.add(waiting);
    this.#waiting.schedule();
    this.#events.schedule();
    this.#failures.schedule();
    return changes;
  }
}
