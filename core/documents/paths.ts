// A document's path is compared as bytes, and never normalized, so no two spellings name one document.
import { z } from "zod";
import { type Access, type DocumentRule, STORE_PREFIX } from "../access/access.ts";
import { exceedsBytes } from "../json.ts";

/** A longer path is refused. It has to fit in an entry of an index. */
export const DOCUMENT_PATH_MAX_BYTES = 1024;

function faultOfText(text: string): string | undefined {
  if (exceedsBytes(text, DOCUMENT_PATH_MAX_BYTES)) return `must be at most ${DOCUMENT_PATH_MAX_BYTES} bytes in UTF-8`;
  if (/\p{Cc}/u.test(text)) return "must not hold NUL or another control character";
  return text.isWellFormed() ? undefined : "must not hold half a surrogate pair";
}

export function faultOfPath(path: string): string | undefined {
  const parts = path.split("/");
  if (parts.includes("")) return 'must not have an empty part, as a leading, trailing or doubled "/" makes';
  return parts.includes(".") || parts.includes("..") ? 'must not have "." or ".." as a part' : faultOfText(path);
}

function checked(faultOf: (text: string) => string | undefined): z.ZodString {
  return z.string().refine((text) => !faultOf(text), { error: ({ input }) => faultOf(String(input)) });
}

export const DocumentPath = checked(faultOfPath);

export const DocumentOrFolder = checked((path) => faultOfPath(path.replace(/\/$/, "")));

/** Its last part may be empty or unfinished. */
export const PathPrefix = checked((prefix) => faultOfText(prefix) ?? faultOfPath(prefix.replace(/[^/]*$/, "x")));

export const isStored = (path: string): boolean => path.startsWith(STORE_PREFIX);

/** The order of Postgres's "C" collation and of git, which differs from JavaScript's past U+FFFF. */
export const comparePaths = (one: string, other: string): number =>
  Buffer.compare(Buffer.from(one), Buffer.from(other));

/** One path, or with `isTree` all that start with it. */
export type Span = Pick<DocumentRule, "path" | "isTree">;

/** Each list is in order, and no two of its spans overlap. */
export interface Scope {
  store: Span[];
  program: Span[];
}

export function covers(outer: Span, inner: Span): boolean {
  return outer.isTree ? inner.path.startsWith(outer.path) : !inner.isTree && inner.path === outer.path;
}

function narrowed(rules: Span[], prefix: string): Span[] {
  const wanted = { path: prefix, isTree: true };
  const spans = rules
    .flatMap((rule) => (covers(rule, wanted) ? wanted : covers(wanted, rule) ? rule : []))
    .sort((one, other) => comparePaths(one.path, other.path) || Number(other.isTree) - Number(one.isTree));
  const apart: Span[] = [];
  for (const { path, isTree } of spans) {
    const last = apart.at(-1);
    if (!last || !covers(last, { path, isTree })) apart.push({ path, isTree });
  }
  return apart;
}

/** What the caller may read among the paths that start with `prefix`. */
export function scopeOf({ store, program }: Access, prefix = ""): Scope {
  return { store: narrowed(store, prefix), program: isStored(prefix) ? [] : narrowed(program, prefix) };
}

/** "a/b/" for "a/b/c", and for "a/b/" itself. */
export const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);
