import { createFoldwork } from "./server.ts";

const foldwork = createFoldwork();

export const { Alerts, Connections, Edge, Models, Operations, Organization, Project, Repository, Runs, Sandbox } =
  foldwork;

export default { fetch: foldwork.app.fetch, scheduled: foldwork.scheduled };
