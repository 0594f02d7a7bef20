import type { CallToolResult } from "@modelcontextprotocol/server";
import { z } from "zod";
import { workflows } from "../../../core/operations/deployments.ts";
import { hasEnded, inRun, type RunView, runs } from "../../../core/operations/runs.ts";
import { tools } from "../../../core/operations/triggers.ts";
import { holds } from "../../access/authorize.ts";
import { invoke } from "../../operations/invoke.ts";
import { bounded } from "../../tools/answers.ts";
import { WAIT_DEFAULT_MS, WAIT_LONGEST_MS } from "../../tools/protocol.ts";
import { permit } from "./ask.ts";
import { defineTool } from "./define.ts";
import type { ToolCall } from "./tool.ts";

const LOG_PAGE_ENTRIES = 50;

const waitSeconds = z
  .number()
  .min(0)
  .max(WAIT_LONGEST_MS / 1000)
  .describe("The longest to wait for the run's end");

export const Start = z.strictObject({
  workflowName: runs.start.input.shape.workflowName,
  input: z.unknown().optional().describe("The first step's input, as JSON"),
  waitSeconds: waitSeconds.default(WAIT_DEFAULT_MS / 1000),
});

export const describeInput = (input: unknown): string =>
  input === undefined ? "with no input." : `with this input:\n\n${JSON.stringify(input, null, 2)}`;

/** With a page of its log. */
export async function reportOf(run: RunView, call: ToolCall, cursor?: string): Promise<CallToolResult> {
  const { id: runId, workflowName, status, step, waits, progress, input, result, error } = run;
  const mayRead = holds("own_runs:read", call.principal);
  const page = { runId, limit: LOG_PAGE_ENTRIES, cursor };
  const log = mayRead ? await invoke(runs.logs, call.operations, () => page) : undefined;
  const advice = hasEnded(status) ? undefined : "It goes on. Follow it with get_run, and do not start it again.";
  const about = { runId, workflowName, status, advice, step, waits, progress, input, result, error };
  return bounded({ ...about, log: log?.items, logCursor: log?.nextCursor ?? undefined });
}

export const listWorkflows = defineTool({
  name: "list_workflows",
  description: "Lists the workflows that are live, with the schemas of their inputs.",
  isReadOnly: true,
  input: workflows.list.input.omit({ projectId: true }),
  async run(page, { operations, principal }) {
    if (!holds("program:read", principal)) {
      const { items, nextCursor } = await invoke(tools.list, operations, () => page);
      const shown = items.map(({ workflowName: name, description, inputSchema }) => ({
        name,
        description,
        inputSchema,
      }));
      return bounded({ items: shown, nextCursor });
    }
    const { items, nextCursor } = await invoke(workflows.list, operations, () => page);
    const shown = items.map(({ name, description, triggers, inputSchema }) => ({
      name,
      description,
      triggers,
      inputSchema,
    }));
    return bounded({ items: shown, nextCursor });
  },
});

export const runWorkflow = defineTool({
  name: "run_workflow",
  description: "Runs a live workflow, with all its effects. A person may have to approve it.",
  isReadOnly: false,
  isIdempotent: true,
  input: Start.extend({ idempotencyKey: runs.start.input.shape.idempotencyKey }),
  async run({ workflowName, input, waitSeconds, idempotencyKey: given }, call) {
    const text = `Run the live workflow ${JSON.stringify(workflowName)} ${describeInput(input)}`;
    await permit(call, text, [{ need: "workflow", workflowName }]);
    const start = { workflowName, input, idempotencyKey: given ?? call.idempotencyKey, waitMs: waitSeconds * 1000 };
    return reportOf(await invoke(runs.start, call.operations, () => start), call);
  },
});

export const listRuns = defineTool({
  name: "list_runs",
  description: "Lists runs, newest first. get_run gives one's input, result and log.",
  isReadOnly: true,
  input: runs.list.input.omit({ projectId: true }),
  async run(filter, { operations }) {
    const { items, nextCursor } = await invoke(runs.list, operations, () => filter);
    const shown = items.map(({ id: runId, workflowName, status, source, isDraft, createdAt, error }) => ({
      runId,
      workflowName,
      status,
      source,
      isDraft,
      createdAt,
      error: error?.message,
    }));
    return bounded({ items: shown, nextCursor });
  },
});

export const getRun = defineTool({
  name: "get_run",
  description: "Gives a live or a test run's status, input, result or error, and a page of its log.",
  isReadOnly: true,
  input: z.strictObject({
    runId: inRun.runId,
    waitSeconds: waitSeconds.default(0),
    logCursor: runs.logs.input.shape.cursor.describe("From an earlier answer, to read on in the log"),
  }),
  async run({ runId, waitSeconds, logCursor }, call) {
    const run = await invoke(runs.get, call.operations, () => ({ runId, waitMs: waitSeconds * 1000 }));
    return reportOf(run, call, logCursor);
  },
});
