// A project's alerts: the events that are being gathered.
import { DurableObject } from "cloudflare:workers";
import type { AlertEvent } from "../../core/alerts.ts";
import type { Env } from "../env.ts";
import { migrate } from "../shared/migrate.ts";
import { SCHEMA } from "./schema.ts";
import { Topics } from "./topics.ts";

export class Alerts extends DurableObject<Env> {
  readonly #topics = new Topics(this.ctx.storage.sql);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  raise(events: AlertEvent[]): void {
    this.ctx.storage.transactionSync(() => this.#topics.note(events, Date.now()));
  }
}
