import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { AuditView } from "../../core/operations/access.ts";
import { paginate } from "../../sdk/client/index.ts";
import { connect } from "../connection.ts";
import { formatTable, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

interface AuditOptions extends SharedOptions {
  organization?: boolean;
  action?: string;
  limit: number;
}

async function entriesOf(options: AuditOptions): Promise<AsyncIterable<AuditView>> {
  const filter = { action: options.action, limit: Math.min(options.limit, PAGE_MAX_ITEMS) };
  if (options.organization) return paginate((await connect(".")).client.audit.ofOrganization, filter);
  const { client, projectId } = await openProject(options);
  return paginate(client.audit.ofProject, { projectId, ...filter });
}

export async function audit(options: AuditOptions): Promise<void> {
  const items: AuditView[] = [];
  for await (const entry of await entriesOf(options)) if (items.push(entry) === options.limit) break;
  const rows = items.map(({ at, actor, action, target }) => [
    at,
    actor.runId ? `${actor.id} in ${actor.runId}` : actor.id,
    action,
    target,
  ]);
  show(options, { items }, formatTable(["AT", "BY", "ACTION", "TARGET"], rows, "No entries."));
}
