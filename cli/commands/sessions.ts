import { PAGE_MAX_ITEMS } from "../../core/limits.ts";
import { DEFAULT_BRANCH } from "../../core/operations/files.ts";
import type { SessionCommand } from "../../core/sessions/commands.ts";
import { activityOf, type SessionState, type Subagent } from "../../core/sessions/state.ts";
import { paginate } from "../../sdk/client/index.ts";
import { sendCommand } from "../chat/conversation.ts";
import { describeChanges, describeItem, describeRequest } from "../chat/transcript.ts";
import { formatTable, indent, show } from "../output.ts";
import { openProject, type SharedOptions } from "../projects.ts";
import { formatDiff, showMerge } from "./merges.ts";

export async function listAgents(options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const items = await Array.fromAsync(paginate(client.agents.list, { projectId, limit: PAGE_MAX_ITEMS }));
  const rows = items.map(({ slug, name = "", description = "", definition, problem }) => [
    slug,
    name,
    definition?.model ?? "",
    (problem ? `Cannot be used: ${problem}` : description).replace(/\s+/g, " "),
  ]);
  show(
    options,
    { items },
    formatTable(["AGENT", "NAME", "MODEL", "ABOUT"], rows, "None of your roles lists an agent."),
  );
}

export async function list(
  options: SharedOptions & { archived?: boolean; parent?: string; limit: number },
): Promise<void> {
  const { client, projectId } = await openProject(options);
  const status = options.archived ? "archived" : "open";
  const page = await client.sessions.list({ projectId, status, parentId: options.parent, limit: options.limit });
  const rows = page.items.map(({ id, agent, activity, createdAt, title, parentId }) => [
    id,
    agent,
    activity,
    createdAt,
    parentId ? `${title} (a subagent of ${parentId})` : title,
  ]);
  show(
    options,
    { items: page.items },
    formatTable(["SESSION", "AGENT", "STATE", "STARTED", "TITLE"], rows, "No sessions."),
  );
}

function formatSubagents(subagents: Subagent[]): string {
  const rows = subagents.map(({ id, name, agent, isReadOnly, isArchived, activity, usage }) => [
    id,
    name,
    isReadOnly ? `${agent} (read-only)` : agent,
    isArchived ? "archived" : activity,
    `$${usage.costUsd.toFixed(4)}`,
  ]);
  const requests = new Set(
    subagents.flatMap((one) => one.requests).map(({ kind, sessionId, text }) => `[${kind} in ${sessionId}] ${text}`),
  );
  return [formatTable(["SUBAGENT", "NAME", "AGENT", "STATE", "COST"], rows, "No subagents."), ...requests].join("\n");
}

export async function subagents(sessionId: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { items } = await client.sessions.subagents({ projectId, sessionId });
  const indents = new Map([[sessionId, ""]]);
  for (const { id, parentId } of items) indents.set(id, `${indents.get(parentId)}  `);
  show(
    options,
    { items },
    formatSubagents(items.map((one) => ({ ...one, name: indents.get(one.parentId) + one.name }))),
  );
}

export async function archive(
  sessionId: string,
  options: SharedOptions & { undo?: boolean; dryRun?: boolean },
): Promise<void> {
  if (!options.dryRun) return command(sessionId, { type: "archive", isArchived: !options.undo }, options);
  const { client, projectId } = await openProject(options);
  const at = { projectId, sessionId };
  const [state, below] = await Promise.all([client.sessions.get(at), client.sessions.subagents(at)]);
  const items = below.items.filter(({ isArchived }) => !isArchived);
  const activity = activityOf(state);
  const head = `It is ${activity}. Archiving it stops its turns, and stops and archives these:`;
  show(options, { activity, items }, `${head}\n${formatSubagents(items)}`);
}

function formatSession({
  id,
  agent,
  branch,
  workspace,
  usage,
  turns,
  items,
  itemCount,
  requests,
  parentId,
  subagents,
  subagentUsage,
}: SessionState): string {
  const unpriced = usage.unpricedCalls > 0 ? `, and ${usage.unpricedCalls} calls with no price` : "";
  const place = workspace.reach === "shared" ? ` Its branch is ${branch}.` : "";
  const parts = turns.map((turn) => {
    const own = items.filter(({ turnId, type }) => turnId === turn.id && type !== "reasoning");
    const asked = requests.filter(({ turnId, status }) => turnId === turn.id && status === "pending");
    const lines = [...own.map(describeItem), ...asked.map(describeRequest), describeChanges(turn)].filter(Boolean);
    return `${turn.id}: ${turn.status}\n${indent(lines.join("\n"))}`.trimEnd();
  });
  const head = `Session ${id}, with the agent ${agent}.${place} It has cost $${usage.costUsd.toFixed(4)}${unpriced}.`;
  if (parentId) parts.unshift(`It is a subagent of ${parentId}.`);
  if (subagents.length > 0)
    parts.push(`Its subagents have cost $${subagentUsage.costUsd.toFixed(4)} more.\n${formatSubagents(subagents)}`);
  return [head, ...(itemCount > items.length ? ["Its earlier items are not shown."] : []), ...parts].join("\n\n");
}

export async function get(sessionId: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const state = await client.sessions.get({ projectId, sessionId });
  show(options, state, formatSession(state));
}

export async function command(sessionId: string, given: SessionCommand, options: SharedOptions): Promise<void> {
  const receipt = await sendCommand(await openProject(options), sessionId, given);
  show(options, receipt, receipt.sessionId ?? "Done.");
}

export async function remove(sessionId: string, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  show(options, await client.sessions.delete({ projectId, sessionId }), `Deleted ${sessionId}.`);
}

export async function diff(sessionId: string, turnId: string | undefined, options: SharedOptions): Promise<void> {
  const { client, projectId } = await openProject(options);
  const request = { projectId, sessionId, turnId, limit: PAGE_MAX_ITEMS };
  const { sha, items, nextCursor: cursor } = await client.sessionChanges.diff(request);
  if (cursor) for await (const file of paginate(client.sessionChanges.diff, { ...request, cursor })) items.push(file);
  show(options, { items, sha }, formatDiff(items));
}

export async function merge(
  sessionId: string,
  options: SharedOptions & { message?: string; squash?: boolean; expect?: string; dryRun?: boolean },
): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { message, squash, dryRun, expect: expectedSha } = options;
  const outcome = await client.sessionChanges.merge({ projectId, sessionId, message, squash, dryRun, expectedSha });
  showMerge(outcome, { ...options, into: DEFAULT_BRANCH });
}

export async function openPullRequest(
  sessionId: string,
  options: SharedOptions & { title?: string; body?: string; base?: string; draft?: boolean },
): Promise<void> {
  const { client, projectId } = await openProject(options);
  const { title, body, base, draft: isDraft } = options;
  const pull = await client.sessionChanges.openPullRequest({ projectId, sessionId, title, body, base, isDraft });
  show(options, pull, pull.url);
}
