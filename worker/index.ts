import { createFoldwork } from "./server.ts";

const foldwork = createFoldwork();

export const {
  Alerts,
  Connections,
  Edge,
  Egress,
  Inbox,
  Models,
  Operations,
  Organization,
  Project,
  Repository,
  Runs,
  Sandbox,
  Session,
} = foldwork;

export default { fetch: foldwork.app.fetch, scheduled: foldwork.scheduled };
