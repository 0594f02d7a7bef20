import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import type { FileDifference } from "../../core/operations/history.ts";
import type { MergeOutcome } from "../../core/operations/merges.ts";
import { paginate } from "../../sdk/client/index.ts";
import { formatTable, indent, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

interface MergeOptions extends SharedOptions {
  into: string;
  message?: string;
  expect?: string;
  squash?: boolean;
  dryRun?: boolean;
}

export function formatDiff(files: FileDifference[]): string {
  const parts = files.map(({ path, patch, omitted }) => `${path}\n${patch ?? `No patch: ${omitted}\n`}`);
  return parts.join("\n").trimEnd() || "It changes nothing.";
}

export function showMerge(outcome: MergeOutcome, options: MergeOptions): void {
  show(options, outcome, describe(outcome, options));
  if (outcome.status === "conflict") process.exitCode = 1;
}

function describe({ status, sha, paths = [] }: MergeOutcome, { into, dryRun }: MergeOptions): string {
  if (status === "conflict") return `It would conflict:\n${indent(paths.join("\n") || "in a renamed directory")}`;
  if (status === "up_to_date") return `${into} has all of it already.`;
  if (dryRun) return status === "merged" ? "It would merge cleanly." : `It would fast-forward ${into}.`;
  return `${status === "merged" ? "Merged" : "Fast-forwarded"}. ${into} is now at ${sha}.`;
}

export async function merge(from: string, options: MergeOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { into, message, expect: expectedHead, squash, dryRun } = options;
  const outcome = await client.merges.create({ projectId, from, into, message, expectedHead, squash, dryRun });
  showMerge(outcome, options);
}

export async function listBranches(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const refs = await Array.fromAsync(paginate(client.history.refs, { projectId, limit: PAGE_MAX_ITEMS }));
  const items = refs.filter(({ kind }) => kind === "branch");
  const rows = items.map(({ name, sha }) => [name, sha]);
  show(options, { items }, formatTable(["BRANCH", "COMMIT"], rows, "No branches."));
}

export async function createBranch(name: string, from: string | undefined, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const created = await client.branches.create({ projectId, name, from });
  show(options, created, `${name} is at ${created.sha}.`);
}

export async function deleteBranch(name: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const deleted = await client.branches.delete({ projectId, name });
  show(options, deleted, `Deleted ${name}, which was at ${deleted.sha}.`);
}
