// What an approval says. Whatever an agent or its code chose is quoted as JSON, so that it cannot pass for our words.
import { Declaration } from "../../../core/access/role.ts";
import { refuse } from "../../../core/errors.ts";
import { PAGE_MAX_ITEMS } from "../../../core/limits.ts";
import type { EnablementPreview } from "../../../core/operations/enablements.ts";
import { sessionChanges } from "../../../core/operations/session-changes.ts";
import { invoke } from "../../operations/invoke.ts";
import type { ToolCall } from "./tool.ts";

/** A larger change is for a person to merge. */
const FILES_MAX_COUNT = 500;

export interface Changes {
  sha: string;
  paths: string[];
  lines: string[];
}

/** All that the session has changed since it left main. */
export async function changesOf({ operations, admission: { sessionId } }: ToolCall): Promise<Changes> {
  const changes: Changes = { sha: "", paths: [], lines: [] };
  let cursor: string | undefined;
  do {
    const page = await invoke(sessionChanges.diff, operations, () => ({ sessionId, limit: PAGE_MAX_ITEMS, cursor }));
    changes.sha ||= page.sha ?? refuse("wrong_state", "This session has saved no files.");
    for (const { path, before, after } of page.items) {
      if (changes.paths.push(path) > FILES_MAX_COUNT)
        refuse("too_large", `Over ${FILES_MAX_COUNT} files have changed. Ask the person to use \`foldwork sessions\`.`);
      changes.lines.push(`- ${before ? (after ? "changes" : "deletes") : "adds"} ${JSON.stringify(path)}`);
    }
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  if (changes.lines.length === 0) changes.lines.push("- changes no file");
  return changes;
}

export function describeAccess(preview: EnablementPreview): string {
  const declared = Object.entries(Declaration.parse(preview)).filter(([, list]) => list?.length);
  return declared.map(([name, list]) => `${name} ${JSON.stringify(list)}`).join(", ") || "nothing";
}

export function describeEnabling(preview: EnablementPreview): string[] {
  const { workflowName, triggers, secrets } = preview;
  return [
    `Enable ${JSON.stringify(workflowName)}:`,
    ...triggers.map(({ kind, config, reach }) => `- its ${kind} trigger: ${JSON.stringify({ ...config, reach })}`),
    `- secrets that it can read: ${secrets.length > 0 ? JSON.stringify(secrets) : "none"}`,
    `- what else it may use: ${describeAccess(preview)}`,
  ];
}
