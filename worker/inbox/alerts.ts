import type { AlertView } from "../../core/operations/alerts.ts";
import { kindsReadableWith } from "../alerts/readers.ts";
import { viewOfAlert } from "../alerts/view.ts";
import type { OperationContext, ProjectContext } from "../operations/handler.ts";
import { contextsIn, inboxOf } from "./entries.ts";

const SHOWN_MAX_COUNT = 20;
const SHOWN_FOR_MS = 7 * 86_400_000;
const PROJECTS_AT_ONCE = 10;

/** Newest first. An approval is an entry of its own, for those who may answer it. */
export async function alertsIn({ env, project, principal }: ProjectContext, limit: number): Promise<AlertView[]> {
  const kinds = kindsReadableWith(principal.access).filter((kind) => kind !== "approval.waiting");
  const alerts = kinds.length > 0 ? await project.alerts().recent(kinds, undefined, limit) : [];
  return alerts.map((alert) => viewOfAlert(env, project, alert));
}

export async function recentAlerts(context: OperationContext): Promise<AlertView[]> {
  let sinceMs = Date.now() - SHOWN_FOR_MS;
  const projects = [...(await inboxOf(context).projectsAlertedSince(sinceMs))];
  let newest: AlertView[] = [];
  while (projects[0] && projects[0].alertedAtMs >= sinceMs) {
    const projectIds = projects.splice(0, PROJECTS_AT_ONCE).map(({ id }) => id);
    const finding = (await contextsIn(context, projectIds)).map((there) => alertsIn(there, SHOWN_MAX_COUNT));
    newest = [...newest, ...(await Promise.all(finding)).flat()]
      .filter(({ createdAt }) => Date.parse(createdAt) >= sinceMs)
      .sort((one, other) => other.createdAt.localeCompare(one.createdAt))
      .slice(0, SHOWN_MAX_COUNT);
    const last = newest[SHOWN_MAX_COUNT - 1];
    if (last) sinceMs = Date.parse(last.createdAt);
  }
  return newest;
}
