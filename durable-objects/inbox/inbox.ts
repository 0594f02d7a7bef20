// Which of an organization's projects have something waiting or a recent alert, so that an inbox asks no idle one.
// It is in no region, and holds only ids and times. Its followers hold sockets that let it hibernate.
import { DurableObject } from "cloudflare:workers";
import type { ProjectNews } from "../../core/inbox.ts";
import type { Env } from "../env.ts";
import { migrate } from "../shared/migrate.ts";

/** Past it, a stream is refused. The runtime takes 32,768. */
export const INBOX_FOLLOWERS_MAX_COUNT = 10_000;

const SCHEMA = [
  `
  CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    version_ms INTEGER NOT NULL,
    has_waiting INTEGER NOT NULL,
    alerted_at_ms INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX projects_with_waiting ON projects (id) WHERE has_waiting;
  CREATE INDEX projects_by_alert ON projects (alerted_at_ms);
  `,
];

export class Inbox extends DurableObject<Env> {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  hear(projectId: string, { hasWaiting, alertedAtMs }: ProjectNews, versionMs: number): void {
    this.ctx.storage.sql.exec(
      `INSERT INTO projects VALUES (?1, ?2, ?3, ?4)
       ON CONFLICT DO UPDATE SET version_ms = ?2, has_waiting = ?3, alerted_at_ms = ?4 WHERE ?2 > version_ms`,
      ...[projectId, versionMs, Number(hasWaiting), alertedAtMs],
    );
    for (const socket of this.ctx.getWebSockets()) if (socket.readyState === WebSocket.OPEN) socket.send(projectId);
  }

  projectsWithWaiting(): string[] {
    const rows = this.ctx.storage.sql.exec<{ id: string }>("SELECT id FROM projects WHERE has_waiting");
    return Array.from(rows, ({ id }) => id);
  }

  /** The latest first. */
  projectsAlertedSince(sinceMs: number): { id: string; alertedAtMs: number }[] {
    const query = "SELECT id, alerted_at_ms AS alertedAtMs FROM projects WHERE alerted_at_ms > ? ORDER BY 2 DESC";
    return this.ctx.storage.sql.exec<{ id: string; alertedAtMs: number }>(query, sinceMs).toArray();
  }

  /** A socket on which the id of each project comes whose entries or alerts have changed. */
  override fetch(): Response {
    if (this.ctx.getWebSockets().length >= INBOX_FOLLOWERS_MAX_COUNT) return new Response(null, { status: 429 });
    const { 0: webSocket, 1: own } = new WebSocketPair();
    this.ctx.acceptWebSocket(own);
    return new Response(null, { status: 101, webSocket });
  }

  override webSocketClose(socket: WebSocket): void {
    socket.close(1000);
  }
}
