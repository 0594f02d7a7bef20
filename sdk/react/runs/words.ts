import type { RunView } from "../../../core/operations/runs.ts";
import { formatDuration, humanize } from "../kit/index.ts";
import { type ItemOf, useList } from "../operations.ts";

export const SOURCES: Record<RunView["source"], string> = {
  api: "Request",
  webhook: "Webhook",
  tool: "Tool call",
  push: "Git push",
  schedule: "Schedule",
  "run.failed": "A failed run",
  operator: "Event",
  workflow: "Another run",
  retry: "Retry",
};

export function formatTook({ createdAt, endedAt }: Pick<RunView, "createdAt" | "endedAt">): string | null {
  return endedAt && formatDuration(Date.parse(endedAt) - Date.parse(createdAt));
}

export type LiveWorkflow = ItemOf<"workflows.list">;

const NONE: LiveWorkflow[] = [];

/** Those of the live deployment. A run can be of one that is not among them. */
export function useWorkflows(): LiveWorkflow[] {
  return useList("workflows.list", {}, { loadsAll: true }).data ?? NONE;
}

export function titleOf(workflows: LiveWorkflow[], workflowName: string): string {
  return workflows.find(({ name }) => name === workflowName)?.displayName ?? humanize(workflowName);
}
