// The documents that a caller may read: as resources, and as tools for the clients whose models cannot reach those.
import { isUtf8 } from "node:buffer";
import {
  type CompleteResult,
  type ContentBlock,
  type ListResourcesResult,
  type ListResourceTemplatesResult,
  type ReadResourceResult,
  ResourceNotFoundError,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { DocumentPath, PathPrefix } from "../../core/documents/paths.ts";
import { Refusal } from "../../core/errors.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { DEFAULT_URI_PREFIX } from "../../core/mcp.ts";
import { type Page, pageOf } from "../../core/operations/contract.ts";
import { DocumentMatch, DocumentView, documents } from "../../core/operations/documents.ts";
import { type Call, invoke } from "../operations/invoke.ts";
import { ProjectHandle } from "../projects/project-handle.ts";
import { Offset, partOfText, structured } from "./answers.ts";
import { builtIn, READS } from "./built-in.ts";

type Contents = ReadResourceResult["contents"][number];

/** The most that the protocol allows. */
const COMPLETIONS_MAX_COUNT = 100;

/** What models take as an image. A client's request to its model would fail on another. */
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;

async function uriPrefixOf({ env, projectId = "" }: Call): Promise<string> {
  return (await ProjectHandle.open(env, projectId)).routing.mcp?.uriPrefix ?? DEFAULT_URI_PREFIX;
}

const uriOf = (prefix: string, path: string): string => prefix + path.split("/").map(encodeURIComponent).join("/");

function pathOf(prefix: string, uri: string): string | undefined {
  try {
    return uri.startsWith(prefix) ? DocumentPath.parse(decodeURIComponent(uri.slice(prefix.length))) : undefined;
  } catch {
    return undefined;
  }
}

const isRefusal = (error: unknown, ...codes: string[]): boolean =>
  error instanceof Refusal && codes.includes(error.code);

/** Empty for a caller who may read none, since clients list resources and prompts unasked. */
export async function pageOfDocuments(
  call: Call,
  { prefix, cursor, limit = PAGE_MAX_ITEMS }: { prefix?: string; cursor?: string; limit?: number },
): Promise<Page<DocumentView>> {
  try {
    return await invoke(documents.list, call, () => ({ prefix, cursor, limit }));
  } catch (error) {
    if (isRefusal(error, "forbidden")) return { items: [], nextCursor: null };
    throw error;
  }
}

export async function contentsOf(call: Call, path: string): Promise<Contents> {
  const { text: blob, contentType } = await invoke(documents.read, call, () => ({ path, encoding: "base64" }));
  const bytes = Buffer.from(blob, "base64");
  const about = { uri: uriOf(await uriPrefixOf(call), path), mimeType: contentType };
  const isText = isUtf8(bytes) && !bytes.includes(0) && contentType !== "application/pdf";
  return isText ? { ...about, text: bytes.toString() } : { ...about, blob };
}

export function blockOf(resource: Contents): ContentBlock {
  const { mimeType = "" } = resource;
  const type = IMAGE.test(mimeType) ? "image" : mimeType.startsWith("audio/") && "audio";
  return type && "blob" in resource ? { type, data: resource.blob, mimeType } : { type: "resource", resource };
}

export async function listResources(call: Call, cursor?: string): Promise<ListResourcesResult> {
  const [prefix, page] = await Promise.all([uriPrefixOf(call), pageOfDocuments(call, { cursor })]);
  const resources = page.items.map(({ path, contentType, size, writtenAt }) => ({
    uri: uriOf(prefix, path),
    name: path,
    mimeType: contentType,
    size,
    annotations: writtenAt ? { lastModified: writtenAt } : undefined,
  }));
  return { resources, nextCursor: page.nextCursor ?? undefined };
}

export async function templateOfDocuments(
  call: Call,
): Promise<ListResourceTemplatesResult["resourceTemplates"][number]> {
  return { uriTemplate: `${await uriPrefixOf(call)}{+path}`, name: "document", description: "A document, by its path" };
}

export async function completePath(call: Call, prefix: string): Promise<CompleteResult["completion"]> {
  if (!PathPrefix.safeParse(prefix).success) return { values: [] };
  const { items, nextCursor } = await pageOfDocuments(call, { prefix, limit: COMPLETIONS_MAX_COUNT });
  return { values: items.map(({ path }) => path), hasMore: nextCursor !== null };
}

export async function readResource(call: Call, uri: string): Promise<ReadResourceResult> {
  const path = pathOf(await uriPrefixOf(call), uri);
  try {
    if (path !== undefined) return { contents: [{ ...(await contentsOf(call, path)), uri }] };
  } catch (error) {
    if (!isRefusal(error, "not_found", "forbidden")) throw error;
  }
  throw new ResourceNotFoundError(uri, "There is no such document that you have access to.");
}

const Matches = documents.search.output.extend(
  pageOf(DocumentMatch.pick({ path: true, line: true, snippet: true })).shape,
);
const Listing = pageOf(DocumentView.pick({ path: true, contentType: true, size: true, writtenAt: true }));

export const searchDocuments = builtIn({
  title: "Search documents",
  description:
    "Find documents by words or by a pattern. Gives each one's path and a snippet; read_document gives the rest.",
  hints: READS,
  need: "documents:read",
  input: documents.search.input.omit({ projectId: true }),
  output: Matches,
  run: async (input, call) => structured(Matches.parse(await invoke(documents.search, call, () => input))),
});

export const listDocuments = builtIn({
  title: "List documents",
  description: "List the documents, or those whose paths start with a prefix.",
  hints: READS,
  need: "documents:read",
  input: documents.list.input.omit({ projectId: true }),
  output: Listing,
  run: async (input, call) => structured(Listing.parse(await invoke(documents.list, call, () => input))),
});

export const readDocument = builtIn({
  title: "Read a document",
  description: "Read a document by its path. A long text comes in parts.",
  hints: READS,
  need: "documents:read",
  input: z.strictObject({ path: DocumentPath, offset: Offset }),
  async run({ path, offset }, call) {
    const contents = await contentsOf(call, path);
    return "text" in contents ? partOfText(contents.text, offset) : { content: [blockOf(contents)] };
  },
});
