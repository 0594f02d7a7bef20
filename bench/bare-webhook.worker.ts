// The least that acknowledges a request durably: Hono, and one row in one object. It checks nothing and starts nothing.
import { DurableObject } from "cloudflare:workers";
import { Hono } from "hono";

export class Inbox extends DurableObject {
  constructor(ctx: DurableObjectState, env: Cloudflare.Env) {
    super(ctx, env);
    ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS inbox (id INTEGER PRIMARY KEY, body TEXT NOT NULL)");
  }

  add(body: string): number {
    return this.ctx.storage.sql.exec<{ id: number }>("INSERT INTO inbox (body) VALUES (?) RETURNING id", body).one().id;
  }
}

export default new Hono<{ Bindings: { INBOX: DurableObjectNamespace<Inbox> } }>().post("/", async (context) =>
  context.json({ runIds: [await context.env.INBOX.getByName("inbox").add(await context.req.text())] }, 202),
);
