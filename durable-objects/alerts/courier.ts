// Takes alerts to their channels, at least once. Each channel has one delivery under way and waits for no other, and
// each alert has a backoff of its own, so that one which a receiver refuses holds up none behind it.
import { type Answer, type ErrorBody, messageOf } from "../../core/errors.ts";
import type { DeliveryOutcome } from "../../core/operations/alerts.ts";
import type { Alert, AlertDelivery } from "../../core/protocol/alerts.ts";
import type { Channel, Channels } from "./channels.ts";
import type { RecentAlerts } from "./recent.ts";

/** The wait triples with each failure up to the longest. The last attempt comes after about a day. */
const RETRY_FIRST_MS = 5000;
const RETRY_MAX_MS = 3_600_000;
export const DELIVERY_MAX_ATTEMPTS = 30;

type Send = (delivery: AlertDelivery) => Promise<Answer<void>>;

export class Courier {
  readonly #sql: SqlStorage;
  readonly #channels: Channels;
  readonly #recent: RecentAlerts;
  readonly #send: Send;
  readonly #busyNames = new Set<string>();

  constructor(sql: SqlStorage, channels: Channels, recent: RecentAlerts, send: Send) {
    this.#sql = sql;
    this.#channels = channels;
    this.#recent = recent;
    this.#send = send;
  }

  enqueue({ name }: Channel, { id }: Alert, nowMs: number): void {
    this.#sql.exec("INSERT INTO deliveries VALUES (?, ?, 0, ?)", name, id, nowMs);
  }

  /** For a channel that someone has just mended. */
  retryNow({ name }: Channel, nowMs: number): void {
    this.#sql.exec("UPDATE deliveries SET due_at = ?1 WHERE channel_name = ?2 AND due_at > ?1", nowMs, name);
  }

  waitingCount({ name }: Channel): number {
    const query = "SELECT count(*) AS count FROM deliveries WHERE channel_name = ?";
    return this.#sql.exec<{ count: number }>(query, name).one().count;
  }

  /** A busy channel is looked at again too, in case the object is reset meanwhile. */
  nextDueAtMs(nowMs: number): number {
    const times = this.#channels.all().map(({ name }) => {
      const atMs = this.#next(name)?.due_at ?? Infinity;
      return this.#busyNames.has(name) ? Math.max(atMs, nowMs + RETRY_FIRST_MS) : atMs;
    });
    return Math.min(...times);
  }

  /** Starts one delivery to each channel that is free and has one due. */
  startDue(nowMs: number): Promise<void>[] {
    return this.#channels.all().flatMap((channel) => {
      const next = !this.#busyNames.has(channel.name) && this.#next(channel.name);
      const alert = next && next.due_at <= nowMs && this.#recent.get(next.alert_id);
      return alert ? this.#attempt(channel, alert, next.attempts + 1, nowMs) : [];
    });
  }

  async sendOnce(channel: Channel, alert: Alert): Promise<DeliveryOutcome> {
    const refusal = await this.#refusalOfSending(channel, alert);
    const lastDelivery = { alertId: alert.id, at: new Date().toISOString(), error: refusal?.message ?? null };
    const areInDoubt = refusal && (channel.areInDoubt || refusal.code === "forbidden");
    const now = this.#channels.find(channel.name);
    if (now?.id === channel.id) this.#channels.put({ ...now, lastDelivery, areInDoubt });
    return lastDelivery;
  }

  async #attempt(channel: Channel, alert: Alert, attempts: number, nowMs: number): Promise<void> {
    const row = "channel_name = ? AND alert_id = ?";
    const key = [channel.name, alert.id];
    // Written first, so that an attempt that a reset cuts short is made again.
    const retryAtMs = nowMs + Math.min(RETRY_FIRST_MS * 3 ** (attempts - 1), RETRY_MAX_MS);
    this.#sql.exec(`UPDATE deliveries SET attempts = ?, due_at = ? WHERE ${row}`, attempts, retryAtMs, ...key);
    this.#busyNames.add(channel.name);
    const { error } = await this.sendOnce(channel, alert);
    this.#busyNames.delete(channel.name);
    if (error === null || attempts >= DELIVERY_MAX_ATTEMPTS)
      this.#sql.exec(`DELETE FROM deliveries WHERE ${row}`, ...key);
  }

  async #refusalOfSending(channel: Channel, alert: Alert): Promise<ErrorBody | undefined> {
    try {
      const { setBy, recipient, areInDoubt } = channel;
      const destination = this.#channels.destinationOf(channel);
      return (await this.#send({ alert, setBy, recipient, areInDoubt, destination })).refusal;
    } catch (error) {
      console.error(`An alert was not sent: ${messageOf(error)}`);
      return { code: "internal", message: "Something went wrong in the server." };
    }
  }

  #next(name: string): { alert_id: string; attempts: number; due_at: number } | undefined {
    const query = "SELECT alert_id, attempts, due_at FROM deliveries WHERE channel_name = ? ORDER BY due_at LIMIT 1";
    return this.#sql.exec<{ alert_id: string; attempts: number; due_at: number }>(query, name).toArray()[0];
  }
}
