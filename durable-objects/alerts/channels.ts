import { type AlertKind, KINDS_OF_WORKFLOWS } from "../../core/alerts.ts";
import { refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { ChannelView } from "../../core/operations/alerts.ts";
import type { Destination, Readers } from "../../core/protocol/alerts.ts";
import type { Vault } from "../project/vault.ts";

const CHANNELS_MAX_COUNT = 20;

export type ChannelSettings = Pick<ChannelView, "name" | "kinds" | "workflows"> & Readers;

export interface Channel extends ChannelSettings, Pick<ChannelView, "type" | "to" | "lastDelivery"> {
  /** Tells it from a later one of the same name. */
  id: string;
}

export class Channels {
  readonly #sql: SqlStorage;
  readonly #destinations: Vault;

  constructor(sql: SqlStorage, destinations: Vault) {
    this.#sql = sql;
    this.#destinations = destinations;
  }

  all(): Channel[] {
    const rows = this.#sql.exec<{ channel: string }>("SELECT channel FROM channels");
    return Array.from(rows, ({ channel }) => JSON.parse(channel));
  }

  find(name: string): Channel | undefined {
    const [row] = this.#sql.exec<{ channel: string }>("SELECT channel FROM channels WHERE name = ?", name);
    return row && JSON.parse(row.channel);
  }

  get(name: string): Channel {
    return this.find(name) ?? refuse("not_found", `There is no alert channel "${name}".`);
  }

  wanting(kind: AlertKind, subject: string): Channel[] {
    return this.all().filter(
      ({ kinds, workflows }) =>
        kinds.includes(kind) && (!workflows || !KINDS_OF_WORKFLOWS.has(kind) || workflows.includes(subject)),
    );
  }

  destinationOf({ name }: Channel): Destination {
    return JSON.parse(this.#destinations.get(name) ?? "");
  }

  add(settings: ChannelSettings, destination: Destination): Channel {
    const { name } = settings;
    if (this.find(name))
      refuse("wrong_state", `There is an alert channel "${name}" already. Choose another name, or remove it first.`);
    if (this.all().length >= CHANNELS_MAX_COUNT)
      refuse("too_large", `A project has at most ${CHANNELS_MAX_COUNT} alert channels. Remove one first.`);
    const to = destination.type === "email" ? destination.address : new URL(destination.url).host;
    this.#destinations.set(name, JSON.stringify(destination), Date.now());
    return this.put({ ...settings, id: newId("chn"), type: destination.type, to, lastDelivery: null });
  }

  /** Not a REPLACE, which would take its deliveries with the old row. */
  put(channel: Channel): Channel {
    const query = "INSERT INTO channels VALUES (?, ?) ON CONFLICT DO UPDATE SET channel = excluded.channel";
    this.#sql.exec(query, channel.name, JSON.stringify(channel));
    return channel;
  }

  delete({ name }: Channel): void {
    this.#sql.exec("DELETE FROM channels WHERE name = ?", name);
    this.#destinations.delete(name);
  }
}
