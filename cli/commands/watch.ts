import type { RunStreamEvent, RunSummary } from "../../core/operations/operating.ts";
import { notice, print } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";
import { reopening } from "../reopening.ts";
import { formatLogEntry, formatStatusChange } from "../runs.ts";

export async function watch(runId: string | undefined, options: SharedOptions & { mine?: boolean }): Promise<void> {
  const project = await openProject(options);
  if (runId === undefined) {
    for await (const run of statusChanges(project, options.mine)) printStatusChange(run, options);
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

/** Of all of a project's runs, or only the caller's, for ever. */
export async function* statusChanges(
  { client, projectId }: OpenProject,
  isOwnOnly = false,
): AsyncGenerator<RunSummary> {
  let wasOpen = false;
  async function open(): Promise<AsyncIterable<RunStreamEvent>> {
    const events = await client.events[isOwnOnly ? "ofOwnRuns" : "ofProject"]({ projectId });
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
