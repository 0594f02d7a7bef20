// A project's alerts: the events that are being gathered, the recent alerts, and the channels that they go to.
// It also has the index of what waits for a person, and the outbox of the pushes about that.
// The Worker does the sending, since it alone knows what a member may read.

import { DurableObject } from "cloudflare:workers";
import type { AlertEvent } from "../../core/alerts.ts";
import { type Actor, auditEntry } from "../../core/audit.ts";
import { type Answer, answer, refuse } from "../../core/errors.ts";
import type { Indexed, ProjectNews, Span, Waiting, WaitingChange } from "../../core/inbox.ts";
import type { ChannelView, DeliveryOutcome } from "../../core/operations/alerts.ts";
import { inboxOfOrganization, Placement, projectOfObject } from "../../core/placement.ts";
import type { Alert, Destination } from "../../core/protocol/alerts.ts";
import type { Routing } from "../../core/routing.ts";
import { type ResealCount, sealerOf } from "../../core/sealing.ts";
import type { Env } from "../env.ts";
import { Vault } from "../project/vault.ts";
import { Alarm } from "../runs/alarm.ts";
import type { Parcel } from "../runs/outbox.ts";
import { Announcer } from "../shared/announcer.ts";
import { AuditOutbox } from "../shared/audit-outbox.ts";
import { migrate } from "../shared/migrate.ts";
import { operationsOf } from "../shared/operations.ts";
import { type Channel, type ChannelSettings, Channels } from "./channels.ts";
import { Courier } from "./courier.ts";
import { PushOutbox } from "./push-outbox.ts";
import { RecentAlerts } from "./recent.ts";
import { SCHEMA } from "./schema.ts";
import { Topics } from "./topics.ts";
import { Waitlist } from "./waitlist.ts";

/** More are refused, so that tests cannot flood an inbox. */
const TESTS_MAX_PER_HOUR = 30;

/** While the organization's inbox has news to hear, the alarm is at most this far off. */
const NEWS_RETRY_MS = 5000;

export class Alerts extends DurableObject<Env> {
  readonly #placement = new Placement(this.env, projectOfObject(this.ctx.id));
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #audit = new AuditOutbox(this.ctx.storage.kv, this.#placement.projectId, () => this.#placement.database());
  readonly #sealer = sealerOf(this.env);
  readonly #destinations = new Vault(this.ctx.storage.sql, this.#sealer, this.#placement.projectId, "alert_channel");
  readonly #topics = new Topics(this.ctx.storage.sql);
  readonly #recent = new RecentAlerts(this.ctx.storage.sql);
  readonly #channels = new Channels(this.ctx.storage.sql, this.#destinations);
  readonly #courier = new Courier(this.ctx.storage.sql, this.#channels, this.#recent, (delivery) =>
    operationsOf(this.ctx).sendAlert(this.#placement.projectId, delivery),
  );
  readonly #pushes = new PushOutbox(this.ctx.storage, async (round) =>
    operationsOf(this.ctx).sendPushes(this.#placement.projectId, round),
  );
  readonly #waitlist = new Waitlist(this.ctx.storage, this.#pushes);
  readonly #news = new Announcer<ProjectNews & { revision: number }>(this.ctx.storage.kv, {
    name: "news",
    initial: { hasWaiting: false, alertedAtMs: 0, revision: 0 },
    read: () => ({
      hasWaiting: !this.#waitlist.isEmpty,
      alertedAtMs: this.ctx.storage.kv.get<number>("alerted at") ?? 0,
      revision: this.#waitlist.revision,
    }),
    send: async (news, versionMs) => {
      this.#organizationId ??= ((await this.#placement.project().routing(0)) as Routing | undefined)?.organizationId;
      if (!this.#organizationId) return;
      await inboxOfOrganization(this.env, this.#organizationId).hear(this.#placement.projectId, news, versionMs);
    },
  });
  #organizationId: string | undefined;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
    void ctx.blockConcurrencyWhile(() => this.#alarm.load());
  }

  raise(events: AlertEvent[]): void {
    const nowMs = Date.now();
    const dueAtMs = this.ctx.storage.transactionSync(() => this.#topics.note(events, nowMs));
    this.#alarm.ringBy(dueAtMs, nowMs);
  }

  /** From an outbox, whose parcels come in order and may come again. */
  raiseOnce(sender: string, parcels: Parcel<AlertEvent>[]): void {
    const nowMs = Date.now();
    const dueAtMs = this.ctx.storage.transactionSync(() => this.#topics.note(this.#takeFresh(sender, parcels), nowMs));
    this.#alarm.ringBy(dueAtMs, nowMs);
  }

  /** From a shard's outbox. */
  changeWaiting(owner: string, parcels: Parcel<WaitingChange>[]): void {
    this.ctx.storage.transactionSync(() => this.#waitlist.apply(owner, this.#takeFresh(owner, parcels), Date.now()));
    this.#arm();
  }

  /** From the announcer of a session, or of the project's asks. */
  replaceWaiting(owner: string, all: Waiting[], versionMs: number): void {
    this.ctx.storage.transactionSync(() => this.#waitlist.replace(owner, all, versionMs, Date.now()));
    this.#arm();
  }

  waiting(keys: string[], span: Span, limit: number): Indexed[] {
    return this.#waitlist.find(keys, span, limit);
  }

  waitingEntry(id: string): Indexed | undefined {
    return this.#waitlist.get(id);
  }

  recent(kinds: string[], beforeId: string | undefined, limit: number): Alert[] {
    return this.#recent.list(kinds, beforeId, limit);
  }

  alert(id: string): Alert | undefined {
    return this.#recent.get(id);
  }

  channels(): ChannelView[] {
    return this.#channels.all().map((channel) => this.#viewOf(channel));
  }

  channel(name: string): Promise<Answer<Channel>> {
    return answer(() => this.#channels.get(name));
  }

  addChannel(settings: ChannelSettings, destination: Destination, actor: Actor): Promise<Answer<ChannelView>> {
    return this.#change(actor, "alert_channel.added", () => this.#channels.add(settings, destination));
  }

  /** `id` is of the channel that the change was checked against. */
  changeChannel(id: string, settings: ChannelSettings, actor: Actor): Promise<Answer<ChannelView>> {
    return this.#change(actor, "alert_channel.changed", () => {
      const channel = this.#channels.get(settings.name);
      if (channel.id !== id) refuse("unavailable", "The channel has just been replaced. Try again.");
      this.#retryNow(channel);
      return this.#channels.put({ ...channel, ...settings });
    });
  }

  deleteChannel(name: string, actor: Actor): Promise<Answer<ChannelView>> {
    return this.#change(actor, "alert_channel.removed", () => {
      const channel = this.#channels.get(name);
      this.#channels.delete(channel);
      return channel;
    });
  }

  test(name: string, actor: Actor): Promise<Answer<DeliveryOutcome>> {
    return answer(async () => {
      const nowMs = Date.now();
      const channel = this.#channels.get(name);
      if (this.#recent.countSince("test", nowMs - 3_600_000) >= TESTS_MAX_PER_HOUR)
        refuse("over_limit", `A project sends at most ${TESTS_MAX_PER_HOUR} test alerts an hour.`);
      const at = new Date(nowMs).toISOString();
      const causes = [{ message: `${actor.id} sent it.`, count: 1, isNew: true }];
      const told = { subject: name, count: 1, isReminder: false, causes, firstAt: at, lastAt: at };
      const alert = this.#recent.add({ kind: "test", ...told }, nowMs);
      this.#arm();
      const outcome = await this.#courier.sendOnce(channel, alert);
      if (outcome.error === null) this.#retryNow(channel);
      return outcome;
    });
  }

  flushAudit(): Promise<Answer<void>> {
    return answer(() => this.#audit.flush());
  }

  reseal(keyId: string, actor: Actor): Promise<Answer<ResealCount>> {
    return answer(() => {
      this.#sealer.checkCurrent(keyId);
      const count = this.#destinations.reseal();
      const details = { what: "alert channels", resealed: count.resealed };
      if (count.resealed > 0) this.#audit.add(auditEntry(actor, "master_key.resealed", keyId, details));
      return count;
    });
  }

  override alarm(): void {
    const nowMs = Date.now();
    this.#alarm.fired();
    this.ctx.storage.transactionSync(() => {
      this.#recent.dropExpired(nowMs);
      for (const told of this.#topics.takeDue(nowMs)) {
        const alert = this.#recent.add(told, nowMs);
        this.ctx.storage.kv.put("alerted at", nowMs);
        for (const channel of this.#channels.wanting(told.kind, told.subject))
          this.#courier.enqueue(channel, alert, nowMs);
      }
    });
    // Not awaited: a slow receiver must not hold up the next alarm.
    for (const delivery of [...this.#courier.startDue(nowMs), ...this.#pushes.startDue(nowMs)])
      void delivery.then(() => this.#arm());
    this.#arm();
  }

  #arm(): void {
    const nowMs = Date.now();
    for (const atMs of [this.#topics.nextDueAtMs(), this.#courier.nextDueAtMs(nowMs), this.#recent.nextExpiryAtMs()])
      this.#alarm.ringBy(atMs, nowMs);
    this.#alarm.ringBy(this.#pushes.nextDueAtMs(nowMs), nowMs);
    if (this.#news.isDue) this.#alarm.ringBy(nowMs + NEWS_RETRY_MS, nowMs);
    void this.#news.sendSoon();
  }

  #takeFresh<Item>(sender: string, parcels: Parcel<Item>[]): Item[] {
    const { kv } = this.ctx.storage;
    const takenSequence = kv.get<number>(`taken ${sender}`) ?? 0;
    const fresh = parcels.filter(({ sequence }) => sequence > takenSequence);
    kv.put(`taken ${sender}`, fresh.at(-1)?.sequence ?? takenSequence);
    return fresh.flatMap(({ items }) => items);
  }

  #retryNow(channel: Channel): void {
    this.#courier.retryNow(channel, Date.now());
    this.#arm();
  }

  #change(actor: Actor, action: string, write: () => Channel): Promise<Answer<ChannelView>> {
    return answer(() =>
      this.ctx.storage.transactionSync(() => {
        const channel = write();
        const { name, type, to, kinds, workflows } = channel;
        this.#audit.add(auditEntry(actor, action, name, { type, to, kinds, workflows }));
        return this.#viewOf(channel);
      }),
    );
  }

  #viewOf(channel: Channel): ChannelView {
    const { name, type, to, kinds, workflows, setBy, lastDelivery } = channel;
    const waitingCount = this.#courier.waitingCount(channel);
    return { name, type, to, kinds, workflows, setBy: setBy.id, lastDelivery, waitingCount };
  }
}
