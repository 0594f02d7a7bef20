import { refuse } from "../../core/errors.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { hasEnded } from "../../core/operations/runs.ts";
import { notice, print } from "../output.ts";
import { type OpenProject, openProject, type SharedOptions } from "../projects.ts";
import { formatLogEntry, SINGLE_WAIT_MS } from "../runs.ts";

export async function logs(wanted: string | undefined, options: SharedOptions & { follow?: boolean }): Promise<void> {
  const project = await openProject(options);
  const { client, projectId } = project;
  const runId = wanted ?? (await latestRunId(project));
  const waitMs = options.follow ? SINGLE_WAIT_MS : 0;
  let cursor: string | undefined;
  for (;;) {
    const page = await client.runs.logs({ projectId, runId, cursor, waitMs, limit: PAGE_MAX_ITEMS });
    for (const entry of page.items) {
      print(options.json ? JSON.stringify(entry) : formatLogEntry(entry));
      cursor = String(entry.sequence);
    }
    if (page.nextCursor === null && (!options.follow || hasEnded(page.status))) {
      if (!options.json) notice(`Run ${runId}: ${page.status}`);
      return;
    }
  }
}

async function latestRunId({ client, projectId }: OpenProject): Promise<string> {
  const [latest] = (await client.runs.list({ projectId, limit: 1 })).items;
  return latest?.id ?? refuse("not_found", "This project has no runs yet. Start one with `foldwork run WORKFLOW`.");
}
