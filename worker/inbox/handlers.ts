import { type Indexed, placeOf } from "../../core/inbox.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import type { InboxEntry } from "../../core/operations/inbox.ts";
import { refuseUnknownProject } from "../../core/placement.ts";
import { type Handlers, type ProjectContext, refuseCursor } from "../operations/handler.ts";
import { recentAlerts } from "./alerts.ts";
import { contextsIn, findEntries, inboxOf, isFor } from "./entries.ts";
import { followInbox } from "./events.ts";
import { viewOfEntry } from "./view.ts";

async function pageIn(
  contexts: ProjectContext[],
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<Page<InboxEntry>> {
  if (cursor !== undefined && !/^\d{15}\.inb_[0-9a-f]{24}$/.test(cursor)) refuseCursor();
  const finding = contexts.map(async (context) =>
    (await findEntries(context, { before: cursor }, limit + 1)).map((entry) => ({
      context,
      entry,
      place: placeOf(entry),
    })),
  );
  const found = (await Promise.all(finding)).flat().sort((one, other) => (one.place < other.place ? 1 : -1));
  const { items, nextCursor } = toPage(found, limit, ({ place }) => place);
  const views = await Promise.all(items.map(({ context, entry }) => viewOfEntry(context, entry)));
  return { items: views.filter((view) => view !== undefined), nextCursor };
}

async function pageOfOne(context: ProjectContext, entryId: string): Promise<Page<InboxEntry>> {
  const entry = (await context.project.alerts().waitingEntry(entryId)) as Indexed | undefined;
  const view = entry && (await isFor(context, entry)) && (await viewOfEntry(context, entry));
  return { items: view ? [view] : [], nextCursor: null };
}

export const inboxHandlers: Handlers<"inbox"> = {
  list: async (page, context) => {
    const projectIds = await inboxOf(context).projectsWithWaiting();
    return pageIn(await contextsIn(context, projectIds), page);
  },

  ofProject: async ({ projectId, entryId, ...wanted }, context) => {
    const page = await (entryId === undefined ? pageIn([context], wanted) : pageOfOne(context, entryId));
    return page.items.length > 0 || context.principal.isInProject ? page : refuseUnknownProject(projectId);
  },

  alerts: async (_, context) => ({ items: await recentAlerts(context) }),
  events: ({ durationMs }, context) => followInbox(context, durationMs),
};
