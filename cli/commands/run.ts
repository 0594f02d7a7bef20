import { refuse } from "../../core/errors.ts";
import type { ConflictPolicy } from "../../core/manifest.ts";
import { hasEnded } from "../../core/operations/runs.ts";
import { readJson } from "../input.ts";
import { formatJson, notice, print, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { formatRunError, waitForRun } from "../runs.ts";

export interface RunOptions extends SharedOptions {
  input?: string;
  detach?: boolean;
  draft?: boolean;
  idempotencyKey?: string;
  correlationKey?: string;
  onConflict?: ConflictPolicy;
}

export async function run(workflowName: string, argument: string | undefined, options: RunOptions): Promise<void> {
  if (argument !== undefined && options.input !== undefined) {
    refuse("invalid_request", "The input was given twice. Give it as an argument or with --input.");
  }
  const input = await readJson(argument ?? options.input, "The input");
  const project = await openProject(options);
  const { idempotencyKey, correlationKey, onConflict } = options;
  const { client, projectId } = project;
  const request = { projectId, workflowName, input, idempotencyKey };
  const started = await (options.draft
    ? client.draftRuns.start(request)
    : client.runs.start({ ...request, correlationKey, onConflict }));
  if (options.detach) return show(options, started, started.id);

  // Before the wait, so that the run can be found again if the wait is cut short.
  if (!options.json) notice(`Run ${started.id}`);
  const ended = hasEnded(started.status) ? started : await waitForRun(project, started.id);
  if (ended.status === "completed") return show(options, ended, formatJson(ended.result));
  if (options.json) print(formatJson(ended));
  const outcome = ended.status === "failed" ? "failed" : "was canceled";
  notice(`error: The run ${outcome}. ${ended.error ? formatRunError(ended.error) : ""}`);
  notice(`See its log with: foldwork logs ${ended.id} --project ${projectId}`);
  process.exitCode = 1;
}
