// What the store's queries share.
import { and, eq, gt, gte, lt, type SQL, sql } from "drizzle-orm";
import { STORE_PREFIX } from "../../core/access/access.ts";
import { faultOfPath, type Scope, type Span } from "../../core/documents/paths.ts";
import type { DocumentView } from "../../core/operations/documents.ts";
import { documents, type documentVersions } from "../../core/schema/region-documents.ts";
import { refuseCursor } from "../operations/handler.ts";

type Table = typeof documents | typeof documentVersions;

/** Selects a row's `ViewRow`. */
export function viewColumns(table: Table): SQL<ViewRow> {
  const { path, version, isDeleted, size, contentType, digest, author, writtenAtMs } = table;
  return sql`json_build_array(${sql.join([path, version, isDeleted, size, contentType, digest, author, writtenAtMs], sql`, `)})`;
}

export type ViewRow = [string, number, boolean, number, string, string, string | null, number | null];

export function viewOf([path, version, isDeleted, size, contentType, digest, author, atMs]: ViewRow): DocumentView {
  const writtenAt = atMs === null ? null : new Date(atMs).toISOString();
  return { path, version, isDeleted, size, contentType, digest, author: JSON.parse(author ?? "null"), writtenAt };
}

export function isDocument(table: Table, projectId: string, path: string): SQL | undefined {
  return and(eq(table.projectId, projectId), eq(table.path, path));
}

export const textArray = (texts: string[]): SQL => sql`${sql.param(texts)}::text[]`;

export function isInSpans(path: SQL, spans: Span[]): SQL {
  const paths = (isTree: boolean): SQL => textArray(spans.flatMap((span) => (span.isTree === isTree ? span.path : [])));
  return sql`(${path} = ANY (${paths(false)}) OR ${path} ^@ ANY (${paths(true)}))`;
}

/** A rule for the program, even one for all of it, gives nothing of the store. */
export function isInScope(path: SQL, { store, program }: Scope): SQL {
  return sql`CASE WHEN ${path} ^@ ${STORE_PREFIX} THEN ${isInSpans(path, store)} ELSE ${isInSpans(path, program)} END`;
}

/** From its first path, up to but without its second. No path holds a control character or has 1,025 bytes. */
type Range = [from: string, to: string];

function rangeOf({ path, isTree }: Span): Range {
  if (!isTree) return [path, `${path}\u0001`];
  return [path, path.endsWith("/") ? `${path.slice(0, -1)}0` : path + "\u{10ffff}".repeat(257)];
}

/** Up to `limit` documents of each span. It reads the index by ranges, so others' documents cost nothing. */
function readSpans(projectId: string, { store, program }: Scope, after: string, limit: number): SQL {
  const [storeFrom, storeTo] = rangeOf({ path: STORE_PREFIX, isTree: true });
  const aroundStore = (span: Span): Range[] => {
    const [from, to] = rangeOf(span);
    if (!span.isTree || !STORE_PREFIX.startsWith(span.path)) return [[from, to]];
    return [
      [from, storeFrom],
      [storeTo, to],
    ];
  };
  const ranges = [...store.map(rangeOf), ...program.flatMap(aroundStore)];
  const isInRange = and(
    eq(documents.projectId, projectId),
    gte(documents.path, sql`ranges.first`),
    lt(documents.path, sql`ranges.beyond`),
    gt(documents.path, after),
  );
  return sql`
    SELECT found.* FROM unnest(${textArray(ranges.map(([from]) => from))}, ${textArray(ranges.map(([, to]) => to))})
      AS ranges (first, beyond),
    LATERAL (SELECT * FROM ${documents} WHERE ${isInRange} AND NOT is_deleted ORDER BY path LIMIT ${limit}) found`;
}

/** The next documents of a scope, as a subquery. */
export function nextInScope(projectId: string, scope: Scope, after: string, limit: number): SQL {
  return sql`(${readSpans(projectId, scope, after, limit)} ORDER BY path LIMIT ${limit}) documents`;
}

/** The same from the start and in no order, so that no more are read than are used. */
export function someInScope(projectId: string, scope: Scope, limit: number): SQL {
  return sql`(${readSpans(projectId, scope, "", limit)} LIMIT ${limit}) documents`;
}

export const cursorAfter = (path: string): string => Buffer.from(path).toString("base64url");

export function pathOfCursor(cursor: string | undefined): string {
  if (!cursor) return "";
  const path = Buffer.from(cursor, "base64url").toString();
  return cursorAfter(path) === cursor && !faultOfPath(path) ? path : refuseCursor();
}
