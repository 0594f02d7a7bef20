import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../core/errors.ts";
import type { RunStreamEvent, RunSummary } from "../../core/operations/operating.ts";
import { notice, print } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";
import { formatLogEntry, formatStatusChange } from "../runs.ts";

const RECONNECT_MS = 1000;

export async function watch(runId: string | undefined, options: SharedOptions): Promise<void> {
  const project = await openProject(options);
  if (runId === undefined) {
    for await (const run of statusChanges(project)) printStatusChange(run, options);
    return;
  }
  let lastEventId: string | undefined;
  const { client, projectId } = project;
  for await (const event of reopening(() => client.events.ofRun({ projectId, runId, lastEventId }))) {
    if (event.type === "status") {
      printStatusChange(event.run, options);
      if (event.run.status === "failed" || event.run.status === "canceled") process.exitCode = 1;
    } else if (event.type === "log") {
      print(options.json ? JSON.stringify(event) : formatLogEntry(event.entry));
      lastEventId = event.id;
    }
  }
}

export function printStatusChange(run: RunSummary, { json }: SharedOptions): void {
  print(json ? JSON.stringify({ type: "status", run }) : formatStatusChange(run));
}

/** Of all of a project's runs, for ever. */
export async function* statusChanges({ client, projectId }: OpenProject): AsyncGenerator<RunSummary> {
  let wasOpen = false;
  async function open(): Promise<AsyncIterable<RunStreamEvent>> {
    const events = await client.events.ofProject({ projectId });
    if (!wasOpen) notice("Watching runs. Ctrl-C stops.");
    wasOpen = true;
    return events;
  }
  for await (const event of reopening(open)) {
    if (event.type === "status") yield event.run;
    else if (event.type === "end" && event.reason !== "expired") {
      notice("warning: Some changes may not have been shown. `foldwork runs` lists every run.");
    }
  }
}

/** Opens a stream again until its run has ended, also while the server is away. */
async function* reopening(open: () => Promise<AsyncIterable<RunStreamEvent>>): AsyncGenerator<RunStreamEvent> {
  for (let isAway = false; ; ) {
    try {
      const events = await open();
      if (isAway) notice("Connected again.");
      isAway = false;
      for await (const event of events) {
        yield event;
        if (event.type !== "end") continue;
        if (event.reason === "run_ended") return;
        if (event.reason === "interrupted") await sleep(RECONNECT_MS);
      }
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "unavailable")) throw error;
      if (!isAway) notice(`warning: ${error.message} Trying again each second.`);
      isAway = true;
      await sleep(RECONNECT_MS);
    }
  }
}
