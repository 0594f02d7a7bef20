// Brings the project's main branch up to date with a folder.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { invariant, refuse } from "../../core/errors.ts";
import { objectId } from "../../core/git-objects.ts";
import { PAGE_MAX_ITEMS, REQUEST_MAX_BYTES } from "../../core/limits.ts";
import type { FileChange, FileEntry } from "../../core/operations/files.ts";
import { paginate } from "../../sdk/client/index.ts";
import { indent } from "../output.ts";
import type { OpenProject } from "../projects.ts";
import { type Change, planChanges, recordChange } from "./plan.ts";
import { EXECUTABLE_MODE, type LocalFile } from "./scan.ts";

/** Changes past either of these go into a further commit. A single larger file goes alone. */
const BATCH_MAX_BYTES = REQUEST_MAX_BYTES / 4;
const BATCH_MAX_FILES = 1000;

/** More than the JSON around one file's path and content. */
const CHANGE_OVERHEAD_BYTES = 64;

export interface Upload {
  root: string;
  files: LocalFile[];
  base: FileEntry[];
  force: boolean;
  message: string;
  /** Called after each commit, so that an interrupted upload still knows which files are its own. */
  saveBase?(base: FileEntry[]): void;
}

export interface Uploaded {
  commitSha: string;
  uploaded: string[];
  deleted: string[];
  /** Changed on the server alone, and left so. */
  kept: string[];
}

export async function uploadFolder(project: OpenProject, upload: Upload): Promise<Uploaded> {
  const { client, projectId } = project;
  const server = await listServerFiles(project);
  const plan = planChanges({ local: upload.files, server: server.files, base: upload.base }, upload);
  if (plan.conflicts.length > 0) {
    refuse(
      "ref_moved",
      `Nothing was deployed. These files were changed on the server, and not from this folder:\n` +
        `${indent(plan.conflicts.join("\n"))}\n` +
        "Copy those changes into the folder, or pass --force to replace them.",
      { paths: plan.conflicts },
    );
  }
  upload.saveBase?.([...plan.base.values()]);
  let head = server.head;
  for (const batch of inBatches(plan.changes)) {
    const files = Object.fromEntries(batch.map(({ path, file }) => [path, file ? contentOf(upload.root, file) : null]));
    head = (await client.commits.create({ projectId, message: upload.message, files, expectedHead: head })).sha;
    for (const change of batch) recordChange(plan.base, change);
    upload.saveBase?.([...plan.base.values()]);
  }
  invariant(head, "a folder with files left its project without a commit");
  return {
    commitSha: head,
    uploaded: plan.changes.filter(({ file }) => file).map(({ path }) => path),
    deleted: plan.changes.filter(({ file }) => !file).map(({ path }) => path),
    kept: plan.kept,
  };
}

export async function listServerFiles({
  client,
  projectId,
}: OpenProject): Promise<{ head: string | null; files: FileEntry[] }> {
  const { commitSha, items, nextCursor } = await client.files.list({ projectId, limit: PAGE_MAX_ITEMS });
  if (commitSha === null || nextCursor === null) return { head: commitSha, files: items };
  // By commit, so that all pages show one tree even if the branch moves.
  const rest = paginate(client.files.list, { projectId, ref: commitSha, cursor: nextCursor, limit: PAGE_MAX_ITEMS });
  return { head: commitSha, files: items.concat(await Array.fromAsync(rest)) };
}

function* inBatches(changes: Change[]): Generator<Change[]> {
  let batch: Change[] = [];
  let batchBytes = 0;
  for (const change of changes) {
    const base64Bytes = ((change.file?.bytes ?? 0) * 4) / 3;
    const bytes = Buffer.byteLength(JSON.stringify(change.path)) + base64Bytes + CHANGE_OVERHEAD_BYTES;
    if (batch.length > 0 && (batchBytes + bytes > BATCH_MAX_BYTES || batch.length === BATCH_MAX_FILES)) {
      yield batch;
      batch = [];
      batchBytes = 0;
    }
    batch.push(change);
    batchBytes += bytes;
  }
  if (batch.length > 0) yield batch;
}

function contentOf(root: string, file: LocalFile): FileChange {
  const content = readFileSync(join(root, file.path));
  // Otherwise the base would name a version that the server never had, and the next deploy would see a conflict.
  if (objectId("blob", content) !== file.sha)
    refuse("invalid_request", `${file.path} changed during the upload. Deploy again.`);
  return { base64: content.toString("base64"), executable: file.mode === EXECUTABLE_MODE };
}
