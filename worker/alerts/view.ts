// An alert in words: its title, its link, and the command that shows more.
import { paths } from "../../core/console-paths.ts";
import type { AlertView } from "../../core/operations/alerts.ts";
import type { Alert } from "../../core/protocol/alerts.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

function answerPathOf(projectId: string, { count, causes: [cause] }: Alert): string {
  return count === 1 && cause?.entryId ? paths.inboxEntry(projectId, cause.entryId) : paths.inbox();
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? one : many}`;
}

/** A command holds only ids and a webhook's name, so that pasting it into a shell is safe. */
function wordsOf({ kind, subject, count, causes }: Alert): [title: string, command: string] {
  const runId = causes[0]?.runId;
  switch (kind) {
    case "run.failed":
      return [`${counted(count, "run")} of ${subject} failed`, `logs ${runId}`];
    case "items.failed":
      return [`${counted(count, "item")} of ${subject} failed`, `runs items ${runId} --status failed`];
    case "approval.waiting":
      return [`${subject} asked for ${counted(count, "approval")}`, "approvals"];
    case "trigger.refused":
      return [`${counted(count, "event")} could not start ${subject}`, "enablements"];
    case "schedule.failed":
      return [`A schedule could not start ${subject}`, "schedules"];
    case "deploy.failed":
      return [`${counted(count, "deploy")} failed`, "deployments"];
    case "delivery.refused":
      return [`The webhook ${subject} refused ${counted(count, "delivery", "deliveries")}`, `webhooks log ${subject}`];
    case "connection.expired":
      return [`A connection to ${subject} has expired`, "connections list"];
    case "enablement.stale":
      return ["Some triggers run an earlier commit", "enablements"];
    case "sync.failed":
      return ["The sync with the code host is failing", "remote"];
    case "sync.rescued":
      return [`The project conflicts with ${subject} on the code host`, "remote"];
    case "test":
      return [`A test of the channel ${subject}`, "alerts list"];
  }
}

export function viewOfAlert(env: Env, { projectId, routing }: ProjectHandle, alert: Alert): AlertView {
  const [title, command] = wordsOf(alert);
  return {
    ...alert,
    projectId,
    projectName: routing.name,
    title: alert.isReminder ? `Again: ${title}` : title,
    url: env.PUBLIC_URL + paths.alert(projectId, alert.id),
    answerUrl: alert.kind === "approval.waiting" ? env.PUBLIC_URL + answerPathOf(projectId, alert) : undefined,
    command: `foldwork ${command} --project ${projectId}`,
  };
}
