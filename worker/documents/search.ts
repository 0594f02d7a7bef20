// What both kinds of search share. The index narrows by folder, and the path itself then decides, in the same query.
import { type SQL, sql } from "drizzle-orm";
import { STORE_PREFIX } from "../../core/access/access.ts";
import { query } from "../../core/database.ts";
import { folderOf, type Scope } from "../../core/documents/paths.ts";
import { parentOf, placeTerm } from "../../core/documents/terms.ts";
import { MIB } from "../../core/limits.ts";
import type { Page } from "../../core/operations/contract.ts";
import type { DocumentMatch } from "../../core/operations/documents.ts";
import { documents } from "../../core/schema/region-documents.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { isInScope, type ViewRow, viewColumns } from "./rows.ts";

/** The index tests each entry against each folder, so more are replaced by the folders above them. */
const PLACES_MAX_COUNT = 32;
/** One query gives no more text than this, and one document. */
const TEXTS_MAX_BYTES = 4 * MIB;
const SNIPPET_MAX_CHARACTERS = 240;
const SNIPPET_LEAD_CHARACTERS = 80;

export interface Search {
  query: string;
  limit: number;
  cursor?: string;
}

export type Matches = Page<DocumentMatch> & { isPartial: boolean };

export type Candidate = { view: ViewRow; text: string; total: number };

function placesOf(projectId: string, { store, program }: Scope): string {
  let folders = new Set([...store, ...program].map(({ path }) => folderOf(path)));
  while (folders.size > PLACES_MAX_COUNT) {
    const depthOf = (folder: string): number => folder.split("/").length;
    const deepest = Math.max(...Array.from(folders, depthOf));
    const isRaised = (folder: string): boolean => depthOf(folder) === deepest && folder !== STORE_PREFIX;
    folders = new Set(Array.from(folders, (folder) => (isRaised(folder) ? parentOf(folder) : folder)));
  }
  return Array.from(folders, (folder) => placeTerm(projectId, folder)).join(" | ") || "/nowhere";
}

/** `terms` is the text of a `tsquery`. `IS TRUE` keeps the planner from reading the whole project by its key. */
export function hasTerms(projectId: string, scope: Scope, column: "words" | "grams", terms: string): SQL {
  return sql`${documents[column]} @@ ${`(${terms}) & (${placesOf(projectId, scope)})`}::tsquery
    AND (${documents.projectId} = ${projectId} AND ${isInScope(sql`${documents.path}`, scope)}) IS TRUE`;
}

/**
 * `found` gives `path`, `place` (its order) and `total`. Fewer rows come back when their texts are large.
 * Statistics cannot tell how rare a word is in one project, and a wrong guess would read the whole table.
 */
export async function withTexts(project: ProjectHandle, found: SQL): Promise<Candidate[]> {
  const database = project.database();
  const [, { rows }] = await query(
    database.batch([
      database.execute(sql`SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`),
      database.execute<Candidate>(sql`
        SELECT view, text, total::int FROM (
          SELECT own.*, place, total, sum(octet_length(text)) OVER (ORDER BY place) - octet_length(text) AS earlier_bytes
          FROM (${found}) found, LATERAL (
            SELECT ${viewColumns(documents)} AS view, searched_text AS text FROM ${documents}
            WHERE project_id = ${project.projectId} AND path = found.path LIMIT 1) own) sized
        WHERE earlier_bytes < ${TEXTS_MAX_BYTES} ORDER BY place`),
    ]),
  );
  return rows;
}

/** The line that holds the position, or its part around it. */
export function snippetAt(text: string, at: number): Pick<DocumentMatch, "line" | "snippet"> {
  let [line, lineStart] = [1, 0];
  for (let end = text.indexOf("\n"); end >= 0 && end < at; end = text.indexOf("\n", end + 1))
    [line, lineStart] = [line + 1, end + 1];
  const from = Math.max(lineStart, at - SNIPPET_LEAD_CHARACTERS);
  const [shown = ""] = text.slice(from, from + SNIPPET_MAX_CHARACTERS).split("\n", 1);
  return { line, snippet: shown.replace(/\p{Cs}/gu, "").trim() };
}
