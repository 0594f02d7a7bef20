// Where each view of the console is. Alerts and notifications link to them too.

const segments = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

export function withQuery(path: string, fields: Record<string, string | number | undefined>): string {
  const query = new URLSearchParams(
    Object.entries(fields).flatMap(([name, value]): [string, string][] =>
      value === undefined ? [] : [[name, String(value)]],
    ),
  );
  return query.size > 0 ? `${path}?${query}` : path;
}

const project = (projectId: string, rest = ""): string => `/projects/${projectId}${rest && `/${rest}`}`;

/** A page with no script, outside the console. It sends a stranger to sign in, and then on to its `next`. */
export const ACCOUNT_PATH = "/account";

/** Where an OAuth provider sends the browser, for a connection. */
export const CONNECTION_CALLBACK_PATH = "/connections/callback";

/** The page in which Mermaid draws. */
export const DIAGRAM_FRAME_PATH = "/diagram.html";

export const paths = {
  projects: (): string => "/projects",
  newProject: (): string => "/projects/new",
  inbox: (): string => "/inbox",
  notifications: (): string => "/inbox/notifications",
  inboxEntry: (projectId: string, entryId: string): string => `/inbox/${projectId}/${encodeURIComponent(entryId)}`,
  organizationSettings: (page = ""): string => `/settings${page && `/${page}`}`,
  project,
  workflow: (projectId: string, name: string): string => project(projectId, `workflows/${encodeURIComponent(name)}`),
  runs: (projectId: string, filter: { workflow?: string; status?: string } = {}): string =>
    withQuery(project(projectId, "runs"), filter),
  run: (projectId: string, runId: string): string => project(projectId, `runs/${encodeURIComponent(runId)}`),
  /** With no `ref`, as it is in the caller's draft. */
  file: (projectId: string, path: string, at: { ref?: string; line?: number } = {}): string =>
    withQuery(project(projectId, `files/${segments(path)}`), at),
  fileSearch: (projectId: string, query: string, ref?: string): string =>
    withQuery(project(projectId, "files"), { search: query, ref }),
  draftChanges: (projectId: string): string => project(projectId, "files?view=changes"),
  commit: (projectId: string, sha: string): string => project(projectId, `history/${encodeURIComponent(sha)}`),
  document: (projectId: string, path: string): string => project(projectId, `documents/${segments(path)}`),
  session: (projectId: string, sessionId: string): string =>
    project(projectId, `chat/${encodeURIComponent(sessionId)}`),
  /** `mine` is the log of the member's own webhooks. */
  deliveries: (projectId: string, filter: { webhook?: string; runId?: string; whose?: "mine" } = {}): string =>
    withQuery(project(projectId, "triggers/deliveries"), filter),
  delivery: (projectId: string, deliveryId: string, log: { whose?: "mine" } = {}): string =>
    withQuery(project(projectId, `triggers/deliveries/${encodeURIComponent(deliveryId)}`), log),
  alert: (projectId: string, alertId: string): string => project(projectId, `alerts/${encodeURIComponent(alertId)}`),
  settings: (projectId: string, page = ""): string => project(projectId, `settings${page && `/${page}`}`),
};
