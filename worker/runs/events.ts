// Live streams. Shards push their changes; history is read only for what a run logged before its stream began.
import type { Run } from "../../core/engine/run.ts";
import { viewOfLogEntry } from "../../core/engine/views.ts";
import { messageOf, Refusal, unwrap } from "../../core/errors.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { linesOf } from "../../core/lines.ts";
import type { RunStreamEvent } from "../../core/operations/operating.ts";
import { type Notice, summaryOf, type Topic } from "../../durable-objects/runs/subscribers.ts";
import { onlyRunsOf } from "../access/principal.ts";
import type { Handlers } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { orFromHistory, shardOfRun } from "./find.ts";
import { readLog } from "./history.ts";

const INTERRUPTED = { type: "end", reason: "interrupted" } as const;

/** The notices of several shards, up to the first `end`. A shard is read only as fast as these are taken. */
async function* merged(feeds: ReadableStream<Uint8Array>[]): AsyncGenerator<Notice> {
  const { readable, writable } = new TransformStream<Notice, Notice>();
  const writer = writable.getWriter();
  const done = new AbortController();
  async function pump(feed: ReadableStream<Uint8Array>): Promise<void> {
    try {
      for await (const lines of linesOf(feed, done.signal)) {
        for (const line of lines) if (line) await writer.write(JSON.parse(line));
      }
    } finally {
      // Nobody reads this after an `end`. Without one, the shard was reset.
      await writer.write(INTERRUPTED);
    }
  }
  for (const feed of feeds) pump(feed).catch(() => {});
  try {
    for await (const notice of readable) {
      yield notice;
      if (notice.type === "end") return;
    }
  } finally {
    done.abort();
  }
}

function eventOf(notice: Notice): RunStreamEvent {
  if (notice.type !== "log") return notice;
  return { type: "log", id: String(notice.entry.sequence), entry: viewOfLogEntry(notice.entry) };
}

/** From the entry after `after` to the last that `run` had when it was read. */
async function* pastOf(project: ProjectHandle, run: Run, after: number): AsyncGenerator<Notice> {
  for (let last = after; last < run.sequence; ) {
    const entries = await readLog(project, run.id, last, PAGE_MAX_ITEMS);
    if (entries.length === 0) yield INTERRUPTED;
    for (const entry of entries) if (entry.sequence <= run.sequence) yield { type: "log", entry };
    last = entries.at(-1)?.sequence ?? run.sequence;
  }
  yield { type: "status", run: summaryOf(run) };
}

async function* eventsOfRun(
  parts: AsyncIterable<Notice>[],
  after: number,
  expiresAtMs: number,
): AsyncGenerator<RunStreamEvent> {
  try {
    for (const part of parts) {
      for await (const notice of part) {
        if (notice.type !== "log" || notice.entry.sequence > after) yield eventOf(notice);
        if (notice.type === "end") return;
        // A long log that is read slowly must not outlast the stream's time.
        if (notice.type === "log" && Date.now() > expiresAtMs) return yield { type: "end", reason: "expired" };
      }
    }
    yield { type: "end", reason: "run_ended" };
  } catch (error) {
    if (!(error instanceof Refusal)) console.error(`A run's stream failed: ${messageOf(error)}`);
    yield INTERRUPTED;
  }
}

async function ofAllShards<Event>(
  project: ProjectHandle,
  topic: Topic,
  durationMs: number,
): Promise<AsyncIterable<Event>> {
  const subscribing = project.allShards().map(async (shard) => unwrap(await shard.subscribe(topic, durationMs)));
  return merged(await Promise.all(subscribing)) as AsyncIterable<Event>;
}

export const eventHandlers: Handlers<"events"> = {
  ofProject: ({ durationMs }, { project }) => ofAllShards(project, {}, durationMs),

  // An operation of its own, so that the stream of all runs ends for one who loses runs:read.
  ofOwnRuns: ({ durationMs }, { project, principal }) =>
    ofAllShards(project, { callerId: principal.caller.id }, durationMs),

  ofDeliveries: ({ durationMs }, { project }) => ofAllShards(project, { isDeliveries: true }, durationMs),

  ofOwnDeliveries: ({ durationMs }, { project, principal }) =>
    ofAllShards(project, { isDeliveries: true, callerId: principal.caller.id }, durationMs),

  ofRun: async ({ runId, lastEventId, durationMs }, { project, principal }) => {
    const after = Number(lastEventId ?? 0);
    const shard = shardOfRun(project, runId);
    const topic = { runId, callerId: onlyRunsOf(principal, "runs:read") };
    const { run: inShard, feed } = unwrap(await shard.subscribeToRun(topic, durationMs));
    const run = await orFromHistory(project, runId, inShard);
    if (after < run.sequence) unwrap(await shard.flushHistory());
    const parts = [pastOf(project, run, after), ...(feed ? [merged([feed])] : [])];
    return eventsOfRun(parts, after, Date.now() + durationMs);
  },
};
