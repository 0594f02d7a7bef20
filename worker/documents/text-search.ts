// Search by words. A document's rank comes from its own text alone, so it tells nothing of the others.
import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../../core/documents/paths.ts";
import { titleTerm, wordsOf } from "../../core/documents/terms.ts";
import { refuse } from "../../core/errors.ts";
import { documents } from "../../core/schema/region-documents.ts";
import { refuseCursor } from "../operations/handler.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { someInScope, viewOf } from "./rows.ts";
import { hasTerms, type Matches, type Search, snippetAt, withTexts } from "./search.ts";

/** So many are ranked of those with the words in their title, and as many of all that have them. */
const RANKED_MAX_COUNT = 500;
const WORDS_MAX_COUNT = 64;
/** Terms are taken for common when one document in COMMON_ONE_IN has them, in a sample of this size. */
const SAMPLE_COUNT = 48;
const COMMON_ONE_IN = 8;
/** Shared among the matches of a page. */
const SNIPPETS_MAX_READ_CHARACTERS = 200_000;

/** The index collects every match before it gives the first, so common terms are looked for in the table itself. */
function someRanked(projectId: string, scope: Scope, terms: string, rankedBy: string): SQL {
  const count = RANKED_MAX_COUNT + 1;
  const columns = sql`path, ts_rank(words, ${rankedBy}::tsquery, 1) AS rank`;
  const among = (limit: number): SQL => sql`${someInScope(projectId, scope, limit)} WHERE words @@ ${terms}::tsquery`;
  return sql`(
    WITH direct AS MATERIALIZED (
      SELECT ${columns} FROM ${among(count * COMMON_ONE_IN)}
        AND (SELECT count(*) FROM ${among(SAMPLE_COUNT)}) >= ${SAMPLE_COUNT / COMMON_ONE_IN} LIMIT ${count})
    SELECT * FROM direct WHERE (SELECT count(*) FROM direct) = ${count}
    UNION ALL (
      SELECT ${columns} FROM ${documents}
      WHERE ${hasTerms(projectId, scope, "words", terms)} AND (SELECT count(*) FROM direct) < ${count} LIMIT ${count}))`;
}

const startOf = (source: string, text: string): number => text.search(new RegExp(`(?<![a-z])(?:${source})`, "i"));

/** `readLength` is how much of the text may be read word by word, which is slow. */
function firstPlaceOf(words: string[], query: string, text: string, readLength: number): number {
  // Most often the text has the query as it was typed.
  const typed = startOf(`${query.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?![a-z])`, text);
  if (typed >= 0) return typed;
  for (const { word, at } of wordsOf(text.slice(0, readLength), "index")) if (words.includes(word)) return at;
  // A stem begins its word, but for the "i" of "policy" and the "e" of "hoping".
  return Math.max(0, startOf(words.map((word) => word.replace(/(?<=...)[ie]$/, "")).join("|"), text));
}

export async function searchByText(project: ProjectHandle, scope: Scope, search: Search): Promise<Matches> {
  const { query, limit, cursor = "0" } = search;
  const words = [...new Set(Array.from(wordsOf(query, "query"), ({ word }) => word))];
  if (words.length === 0)
    refuse("invalid_request", 'query holds no letter or digit. To find other characters, use the mode "pattern".');
  if (words.length > WORDS_MAX_COUNT) refuse("invalid_request", `query must have at most ${WORDS_MAX_COUNT} words.`);
  const skipped = /^\d{1,4}$/.test(cursor) ? Number(cursor) : refuseCursor();
  const some = (terms: string[]): SQL => someRanked(project.projectId, scope, terms.join(" & "), words.join(" | "));
  const rows = await withTexts(
    project,
    sql`SELECT path, row_number() OVER (ORDER BY rank DESC, path) AS place, count(*) OVER () AS total
      FROM (${some(words.map(titleTerm))} UNION ${some(words)}) ranked ORDER BY place OFFSET ${skipped} LIMIT ${limit}`,
  );
  const total = rows[0]?.total ?? 0;
  const readLength = SNIPPETS_MAX_READ_CHARACTERS / rows.length;
  return {
    items: rows.map(({ view, text }) => ({
      ...viewOf(view),
      ...snippetAt(text, firstPlaceOf(words, query, text, readLength)),
    })),
    nextCursor: skipped + rows.length < total ? String(skipped + rows.length) : null,
    isPartial: total > RANKED_MAX_COUNT,
  };
}
