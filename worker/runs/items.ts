// A batch's items and their outcomes, from history.
import type { z } from "zod";
import { unwrap } from "../../core/errors.ts";
import { rowsOf, viewOfItem } from "../../core/executor/batch/item-pages.ts";
import { readItemPages } from "../../core/item-history.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import type { ItemView, runs } from "../../core/operations/runs.ts";
import { refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { findRun, shardOfRun } from "./find.ts";

const QUERY_PAGES = 16;

/** After this many, a request answers with the items that it has found and a cursor. */
const REQUEST_MAX_QUERIES = 16;

type Request = z.output<typeof runs.items.input>;

export async function listItems(project: ProjectHandle, request: Request): Promise<Page<ItemView>> {
  const { runId, status, limit, cursor } = request;
  if (cursor && !/^\d{1,6}:\d{1,9}$/.test(cursor)) refuseCursor();
  const { batch } = await findRun(project, runId, 0);
  const [step = request.step ?? batch?.step, cursorOrdinal = -1] = cursor ? cursor.split(":").map(Number) : [];
  if (step === undefined) return { items: [], nextCursor: null };
  unwrap(await shardOfRun(project, runId).flushHistory());

  const holding = status === "failed" || status === "skipped" ? status : undefined;
  const wanted = { projectId: project.projectId, runId, step, holding, limit: QUERY_PAGES };
  const items: ItemView[] = [];
  let after = cursorOrdinal;
  for (let queries = 0; queries < REQUEST_MAX_QUERIES; queries++) {
    const pages = await readItemPages(project.database(), { ...wanted, afterOrdinal: after });
    for (const page of pages) {
      for (const row of rowsOf(page.items)) {
        const item = viewOfItem(step, row);
        if (item.ordinal > after && (!status || item.status === status)) items.push(item);
      }
      after = page.lastOrdinal;
      if (items.length > limit) break;
    }
    if (items.length > limit || pages.length < QUERY_PAGES)
      return toPage(items, limit, ({ ordinal }) => `${step}:${ordinal}`);
  }
  return { items, nextCursor: `${step}:${after}` };
}
