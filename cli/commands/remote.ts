import type { RemoteView, Synced } from "../../core/operations/remotes.ts";
import { formatColumns, indent, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";

const OUTCOMES: Record<Synced["outcome"], string> = {
  up_to_date: "Both sides are the same.",
  pushed: "Pushed main.",
  fast_forwarded: "Brought the remote's commits to main.",
  merged: "Merged the remote's commits into main, and pushed it.",
  rescued: "The two sides conflict, so neither has changed.",
  ahead: "main has commits that the remote lacks. Send them with: foldwork remote push main NAME",
  diverged:
    "Each side has commits that the other lacks, so nothing has changed. Merge them with git, and push to main.",
};

export function describeSync({ outcome, conflicts = [], rescueBranch, deploy }: Synced): string {
  const rescue = rescueBranch && `main is now also on the remote's ${rescueBranch}. Merge that there, and sync again.`;
  return [OUTCOMES[outcome], ...conflicts.map(indent), rescue, deploy].filter(Boolean).join("\n");
}

function describeRemote({ url, origin, defaultBranch, connection, lastSync, nextSyncAt }: RemoteView): string {
  const facts = formatColumns([
    ["URL", url],
    ["Origin", origin === "created" ? "created: it is kept level with main" : "imported: it is only fetched from"],
    ["Branch", defaultBranch],
    ["Connection", connection ?? "none"],
    ["Next sync", nextSyncAt ?? "none is due"],
    ["Last sync", lastSync?.at ?? "never"],
  ]);
  const last = lastSync?.result
    ? describeSync(lastSync.result)
    : lastSync?.error && `Failed: ${lastSync.error.message}`;
  return last ? `${facts}\n${indent(last)}` : facts;
}

export async function showRemote(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const remote = await client.remote.get({ projectId });
  show(options, remote, describeRemote(remote));
}

export async function linkRemote(
  url: string,
  options: SharedOptions & { connection?: string; branch?: string },
): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { connection, branch: defaultBranch } = options;
  const remote = await client.remote.link({ projectId, url, connection, defaultBranch });
  show(options, remote, describeRemote(remote));
}

export async function unlinkRemote(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const remote = await client.remote.unlink({ projectId });
  show(options, remote, `Unlinked ${remote.url}.`);
}

export async function pushToRemote(ref: string, name: string | undefined, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const pushed = await client.remote.pushBranch({ projectId, ref, name });
  show(options, pushed, `The remote's ${pushed.branch} is at ${pushed.sha.slice(0, 7)}.`);
}

export async function sync(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const synced = await client.remote.sync({ projectId });
  show(options, synced, describeSync(synced));
  if (synced.outcome === "rescued" || synced.outcome === "diverged") process.exitCode = 1;
}
