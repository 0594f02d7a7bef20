// The store and the files of main, read as one.
import { comparePaths, isStored, type Scope, type Span } from "../../core/documents/paths.ts";
import { unwrap } from "../../core/errors.ts";
import { type Page, toPage } from "../../core/operations/contract.ts";
import type { DocumentView } from "../../core/operations/documents.ts";
import type { ProgramFile } from "../../durable-objects/repository/documents.ts";
import { refuseUnknownDocument } from "../access/authorize.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";
import { contentTypeOf } from "./content-types.ts";
import { cursorAfter, pathOfCursor } from "./rows.ts";
import { listStored, type OpenDocument, openStored } from "./store.ts";

export function viewOfFile({ path, blobId, size }: ProgramFile): DocumentView {
  const contentType = contentTypeOf(path);
  return { path, version: 0, isDeleted: false, size, contentType, digest: blobId, author: null, writtenAt: null };
}

export async function openDocument(project: ProjectHandle, path: string, version?: number): Promise<OpenDocument> {
  if (isStored(path)) return openStored(project, path, version);
  const spans = [{ path, isTree: false }];
  const { commitSha, files } = unwrap(await project.repository().documents({ spans, after: "", limit: 1 }));
  if (!commitSha || !files[0] || version) refuseUnknownDocument(path);
  return { view: viewOfFile(files[0]), bytes: unwrap(await project.repository().read({ ref: commitSha, path })).bytes };
}

async function listFiles(project: ProjectHandle, spans: Span[], after: string, limit: number): Promise<DocumentView[]> {
  if (spans.length === 0) return [];
  return unwrap(await project.repository().documents({ spans, after, limit })).files.map(viewOfFile);
}

export async function listDocuments(
  project: ProjectHandle,
  { store, program }: Scope,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<Page<DocumentView>> {
  const after = pathOfCursor(cursor);
  const lists = [listStored(project, store, after, limit + 1), listFiles(project, program, after, limit + 1)];
  const views = (await Promise.all(lists)).flat().sort((one, other) => comparePaths(one.path, other.path));
  return toPage(views, limit, ({ path }) => cursorAfter(path));
}
