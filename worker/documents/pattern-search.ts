// Search by regular expression, in the order of paths. One request does a bounded amount of work, and its cursor says
// where it stopped, so a page may be short, or empty, and still have a next one.
import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../../core/documents/paths.ts";
import { PATTERN_MAX_STEPS, parsePattern } from "../../core/documents/pattern.ts";
import type { DocumentMatch } from "../../core/operations/documents.ts";
import { documents } from "../../core/schema/region-documents.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { cursorAfter, nextInScope, pathOfCursor, viewOf } from "./rows.ts";
import { hasTerms, type Matches, type Search, snippetAt, withTexts } from "./search.ts";

/** A common pattern fills its page from the next so many documents, where the index would give most of the project. */
const NEARBY_COUNT = 300;
const ROUND_MAX_COUNT = 500;
const ROUNDS_MAX_COUNT = 5;

export async function searchByPattern(project: ProjectHandle, scope: Scope, search: Search): Promise<Matches> {
  const { projectId } = project;
  const { grams, find } = parsePattern(search.query);
  const items: DocumentMatch[] = [];
  let after = pathOfCursor(search.cursor);
  let steps = 0;

  function candidates(count: number): SQL {
    if (!grams) return sql`SELECT path FROM ${nextInScope(projectId, scope, after, count)}`;
    // `OFFSET 0` keeps the planner from walking the whole project in order, in place of using the index.
    return sql`
      WITH nearby AS MATERIALIZED (
        SELECT path FROM ${nextInScope(projectId, scope, after, NEARBY_COUNT)}
        WHERE grams @@ ${grams}::tsquery ORDER BY path LIMIT ${count})
      SELECT path FROM nearby WHERE (SELECT count(*) FROM nearby) = ${count}
      UNION ALL (
        SELECT path FROM (
          SELECT path FROM ${documents} WHERE ${hasTerms(projectId, scope, "grams", grams)} OFFSET 0) indexed
        WHERE path > ${after} AND (SELECT count(*) FROM nearby) < ${count} ORDER BY path LIMIT ${count})`;
  }

  const page = (isLast: boolean): Matches => ({
    items,
    nextCursor: isLast ? null : cursorAfter(after),
    isPartial: false,
  });
  for (let round = 0; round < ROUNDS_MAX_COUNT; round++) {
    const count = round === 0 ? search.limit + 1 : ROUND_MAX_COUNT;
    const rows = await withTexts(
      project,
      sql`SELECT path, path AS place, count(*) OVER () AS total FROM (${candidates(count)}) candidates`,
    );
    for (const { view, text } of rows) {
      if (items.length === search.limit || steps > PATTERN_MAX_STEPS) return page(false);
      const found = text ? find(text) : undefined;
      if (found?.at !== undefined) items.push({ ...viewOf(view), ...snippetAt(text, found.at) });
      steps += found?.steps ?? 0;
      [after] = view;
    }
    if (rows.length < count && rows.length === (rows[0]?.total ?? 0)) return page(true);
    if (items.length === search.limit) break;
  }
  return page(false);
}
