// One namespace: the files of main, which are read-only here, and the versioned store under `store/`.
import { z } from "zod";
import { DocumentPath, PathPrefix } from "../documents/paths.ts";
import { MIB } from "../limits.ts";
import { Bytes, contract, inProject, PROJECT_PATH, paged, pageOf, RawBody } from "./contract.ts";

/** A larger document is refused. */
export const DOCUMENT_MAX_BYTES = 64 * MIB;

const SEARCH_DEFAULT_ITEMS = 20;

/** Plain coercion would take null, "" and false for 0. */
const Version = z.preprocess<unknown, z.ZodInt, number>(
  (value) => (typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value),
  z
    .int("must be a whole number from 0")
    .min(0)
    .max(2 ** 31 - 1),
);

const ContentType = z
  .string()
  .max(200)
  .regex(/^[\w.+-]+\/[\w.+-]+( *;[ -~]*)?$/, "must be a media type, such as text/markdown")
  .optional()
  .describe("By default it goes by the name's extension");

const Encoding = z.enum(["utf-8", "base64"]).default("utf-8").describe("How `text` stands for the bytes");

export const DocumentView = z.object({
  path: z.string(),
  version: z.int().describe("From 1. It is 0 for a file in git"),
  isDeleted: z.boolean(),
  size: z.int(),
  contentType: z.string(),
  digest: z.string().describe("The SHA-256 of its bytes, or the blob's id for a file in git"),
  author: z.object({ id: z.string(), runId: z.string().optional() }).nullable(),
  writtenAt: z.iso.datetime().nullable(),
});
export type DocumentView = z.infer<typeof DocumentView>;

export const DocumentMatch = DocumentView.extend({
  line: z.int().describe("Of the snippet, from 1"),
  snippet: z.string().describe("Plain text"),
});
export type DocumentMatch = z.infer<typeof DocumentMatch>;

const inDocument = { ...inProject, path: DocumentPath };
const atVersion = { ...inDocument, version: Version.optional().describe("By default the latest") };
const toChange = {
  ...inDocument,
  ifVersion: Version.optional().describe("Only if this is the latest version. 0: only if there is no such document"),
};

export const documents = {
  list: contract({
    summary: "List the documents that the caller may read, in the order of their paths",
    method: "GET",
    path: `${PROJECT_PATH}/documents`,
    permission: "documents:read",
    input: z.strictObject({ ...inProject, prefix: PathPrefix.optional(), ...paged }),
    output: pageOf(DocumentView),
  }),
  download: contract({
    summary: "Read a document's bytes. The header Foldwork-Version has its version",
    method: "GET",
    path: `${PROJECT_PATH}/documents/:path{.+}`,
    permission: "documents:read",
    input: z.strictObject(atVersion),
    output: Bytes,
  }),
  upload: contract({
    summary: "Store the request's body as a new version of a document",
    method: "PUT",
    path: `${PROJECT_PATH}/documents/:path{.+}`,
    permission: "documents:write",
    input: z.strictObject({ ...toChange, contentType: ContentType, body: RawBody }),
    output: DocumentView,
  }),
  delete: contract({
    summary: "Delete a document, by adding a version that says so",
    method: "DELETE",
    path: `${PROJECT_PATH}/documents/:path{.+}`,
    permission: "documents:write",
    input: z.strictObject(toChange),
    output: DocumentView,
  }),
  read: contract({
    summary: "Read a document as text, with its version",
    method: "GET",
    path: `${PROJECT_PATH}/document-text/:path{.+}`,
    permission: "documents:read",
    input: z.strictObject({ ...atVersion, encoding: Encoding }),
    output: DocumentView.extend({ text: z.string() }),
  }),
  write: contract({
    summary: "Store text as a new version of a document",
    method: "PUT",
    path: `${PROJECT_PATH}/document-text/:path{.+}`,
    permission: "documents:write",
    input: z.strictObject({ ...toChange, contentType: ContentType, text: z.string(), encoding: Encoding }),
    output: DocumentView,
  }),
  history: contract({
    summary: "List a stored document's versions, newest first",
    method: "GET",
    path: `${PROJECT_PATH}/document-history/:path{.+}`,
    permission: "documents:read",
    input: z.strictObject({ ...inDocument, ...paged }),
    output: pageOf(DocumentView),
  }),
  search: contract({
    summary: "Search the documents that the caller may read",
    method: "GET",
    path: `${PROJECT_PATH}/document-search`,
    permission: "documents:read",
    input: z.strictObject({
      ...inProject,
      query: z.string().min(1).max(500),
      mode: z
        .enum(["text", "pattern"])
        .default("text")
        .describe("text: all of these words, best first. pattern: a regular expression in RE2's syntax, by path"),
      prefix: PathPrefix.optional(),
      ...paged,
      limit: paged.limit.unwrap().default(SEARCH_DEFAULT_ITEMS),
    }),
    output: pageOf(DocumentMatch).extend({
      isPartial: z.boolean().describe("More documents hold the words than were ranked. Add a word or a prefix"),
    }),
  }),
};
