import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { writeFile } from "atomically";
import { formatBytes, PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { DOCUMENT_MAX_BYTES, type DocumentMatch, type DocumentView } from "../../core/operations/documents.ts";
import { paginate } from "../../sdk/client/index.ts";
import { readBytes } from "../input.ts";
import { formatTable, harmless, notice, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

interface ChangeOptions extends SharedOptions {
  ifVersion?: number;
  contentType?: string;
}

interface SearchOptions extends SharedOptions {
  pattern?: boolean;
  prefix?: string;
  limit: number;
}

const COLUMNS = ["VERSION", "SIZE", "WRITTEN", "BY"];

const isStdout = (file: string | undefined): file is "-" | undefined => file === undefined || file === "-";

function cellsOf({ version, isDeleted, size, writtenAt, author }: DocumentView): string[] {
  return [String(version || "git"), isDeleted ? "deleted" : formatBytes(size), writtenAt ?? "", author?.id ?? ""];
}

export async function listDocuments(prefix: string | undefined, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.documents.list, { projectId, prefix, limit: PAGE_MAX_ITEMS }));
  const rows = items.map((item) => [item.path, ...cellsOf(item)]);
  show(options, { items }, formatTable(["PATH", ...COLUMNS], rows, "No documents."));
}

export async function getDocument(
  path: string,
  file: string | undefined,
  options: SharedOptions & { at?: number },
): Promise<void> {
  const { client, projectId } = await openProject(options);
  const wanted = { projectId, path, version: options.at };
  if (isStdout(file) && options.json) return show(options, await client.documents.read(wanted), "");
  await writeDownload(await client.documents.download(wanted), path, file, options);
}

export async function writeDownload(
  bytes: ReadableStream<Uint8Array>,
  path: string,
  file: string | undefined,
  options: SharedOptions,
): Promise<void> {
  const toStdout = isStdout(file);
  if (toStdout && !process.stdout.isTTY) return pipeline(bytes, process.stdout);
  const content = await buffer(bytes);
  if (toStdout) return void process.stdout.write(harmless(content.toString()));
  await writeFile(file, content);
  show(options, { path, file, size: content.length }, `Wrote ${formatBytes(content.length)} to ${file}.`);
}

export async function putDocument(path: string, file: string, options: ChangeOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const [source, name] = file === "-" ? [process.stdin, "The input"] : [createReadStream(file), file];
  const body = await readBytes(source, name, DOCUMENT_MAX_BYTES);
  const { ifVersion, contentType } = options;
  const written = await client.documents.upload({ projectId, path, body, ifVersion, contentType });
  show(options, written, `${path} is now at version ${written.version}.`);
}

export async function deleteDocument(path: string, options: ChangeOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const deleted = await client.documents.delete({ projectId, path, ifVersion: options.ifVersion });
  show(options, deleted, `Deleted ${path}, as version ${deleted.version}.`);
}

export async function showHistory(path: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.documents.history, { projectId, path, limit: PAGE_MAX_ITEMS }));
  show(options, { items }, formatTable(COLUMNS, items.map(cellsOf), "No versions."));
}

export async function search(query: string, options: SearchOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const wanted = { projectId, query, mode: options.pattern ? "pattern" : "text", prefix: options.prefix } as const;
  const items: DocumentMatch[] = [];
  let cursor: string | undefined;
  let isPartial = false;
  do {
    const limit = Math.min(options.limit - items.length, PAGE_MAX_ITEMS);
    const page = await client.documents.search({ ...wanted, limit, cursor });
    items.push(...page.items);
    [cursor, isPartial] = [page.nextCursor ?? undefined, page.isPartial];
  } while (cursor && items.length < options.limit);
  const lines = items.map(({ path, line, snippet }) => `${path}:${line}: ${snippet}`);
  show(options, { items, isPartial }, lines.join("\n") || "No document matches.");
  if (isPartial && !options.json) notice("More documents match than were ranked. Add a word, or --prefix.");
}
