import { createReadStream } from "node:fs";
import { EMPTY_TREE_ID } from "../../core/git-objects.ts";
import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { type FileChange, OWN_DRAFT } from "../../core/operations/files.ts";
import { paginate } from "../../sdk/client/index.ts";
import { readBytes } from "../input.ts";
import { formatColumns, indent, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { writeDownload } from "./documents.ts";
import { formatDiff } from "./merges.ts";

interface Options extends SharedOptions {
  expect?: string;
}

const NO_DRAFT = "You have no draft.";

export async function status(options: Options): Promise<void> {
  const { client, projectId } = await openProject(options);
  const draft = await client.drafts.get({ projectId });
  const lines = [
    `Your draft is at ${draft.sha}.${draft.isBehind ? " main has moved since." : ""}`,
    indent(formatColumns(draft.changes.map(({ change, path }) => [change, path])) || "It changes nothing."),
    ...(draft.hasMoreChanges ? ["  and more"] : []),
  ];
  show(options, draft, draft.sha ? lines.join("\n") : NO_DRAFT);
}

export async function diff(options: Options): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { sha, baseSha } = await client.drafts.get({ projectId });
  if (!sha) return show(options, { items: [] }, NO_DRAFT);
  const compared = { projectId, ref: sha, from: baseSha ?? EMPTY_TREE_ID, limit: PAGE_MAX_ITEMS };
  const items = await Array.fromAsync(paginate(client.history.diff, compared));
  show(options, { items }, formatDiff(items));
}

export async function get(path: string, file: string | undefined, options: Options): Promise<void> {
  const { client, projectId } = await openProject(options);
  await writeDownload(await client.files.read({ projectId, path, ref: OWN_DRAFT }), path, file, options);
}

async function save(path: string, change: FileChange, options: Options): Promise<void> {
  const { client, projectId } = await openProject(options);
  const saved = await client.drafts.save({ projectId, files: { [path]: change }, expectedHead: options.expect });
  show(options, saved, `Saved. Your draft is at ${saved.sha}.`);
}

export async function put(path: string, file: string, options: Options): Promise<void> {
  const [source, name] = file === "-" ? [process.stdin, "The input"] : [createReadStream(file), file];
  await save(path, { base64: (await readBytes(source, name)).toString("base64") }, options);
}

export function remove(path: string, options: Options): Promise<void> {
  return save(path, null, options);
}

export async function update(options: Options & { keepDraft?: string[]; keepMain?: string[] }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { keepDraft, keepMain, expect: expectedHead } = options;
  const updated = await client.drafts.update({ projectId, keepDraft, keepMain, expectedHead });
  show(options, updated, `Your draft has all of main, and is at ${updated.sha}.`);
}

export async function publish(options: Options & { message: string }): Promise<void> {
  const { client, projectId } = await openProject(options);
  const outcome = await client.drafts.publish({ projectId, message: options.message, expectedHead: options.expect });
  const published = `Published as ${outcome.sha}. It is not deployed yet.`;
  show(options, outcome, outcome.status === "published" ? published : "There was nothing to publish.");
}

export async function discard(options: Options): Promise<void> {
  const { client, projectId } = await openProject(options);
  const discarded = await client.drafts.discard({ projectId, expectedHead: options.expect });
  show(options, discarded, discarded.sha ? "Discarded." : NO_DRAFT);
}
