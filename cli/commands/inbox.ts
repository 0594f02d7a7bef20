import { cut } from "../../core/json.ts";
import type { InboxEntry } from "../../core/operations/inbox.ts";
import { connect } from "../connection.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

function askerOf(entry: InboxEntry): string {
  if (entry.kind === "approval") return `workflow ${entry.workflowName}`;
  return entry.kind === "ask" ? `connection ${entry.ask.connection}` : `agent ${entry.agent}`;
}

async function entriesOf(options: SharedOptions, limit: number): Promise<{ items: InboxEntry[]; nextCursor: unknown }> {
  if (!options.project) return (await connect(".")).client.inbox.list({ limit });
  const { client, projectId } = await openProject(options);
  return client.inbox.ofProject({ projectId, limit });
}

export async function listInbox(options: SharedOptions & { limit: number }): Promise<void> {
  const page = await entriesOf(options, options.limit);
  const rows = page.items.map((entry) => [
    entry.since,
    entry.projectName,
    askerOf(entry),
    cut(entry.title.replace(/\s+/g, " "), 80),
    entry.url,
  ]);
  const table = formatTable(["SINCE", "PROJECT", "FROM", "ASKS", "ANSWER AT"], rows, "Nothing waits for you.");
  show(options, page, page.nextCursor ? `${table}\nOlder ones wait too. Raise --limit to see them.` : table);
}
