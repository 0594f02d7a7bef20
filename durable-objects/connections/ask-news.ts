// Tells the project's inbox of its open asks. A reset drops them unannounced, so an alarm stands while any is listed.
import type { Waiting } from "../../core/inbox.ts";
import { Placement, projectOfObject } from "../../core/placement.ts";
import type { Env } from "../env.ts";
import { Alarm } from "../runs/alarm.ts";
import { Announcer } from "../shared/announcer.ts";
import type { Asks } from "./asks.ts";

const WATCH_MS = 15_000;

export class AskNews {
  readonly #asks: Asks;
  readonly #alarm: Alarm;
  readonly #announcer: Announcer<Waiting[]>;

  constructor({ id, storage }: DurableObjectState, env: Env, asks: Asks) {
    this.#asks = asks;
    this.#alarm = new Alarm(storage);
    this.#announcer = new Announcer<Waiting[]>(storage.kv, {
      name: "asks",
      initial: [],
      read: () => asks.entries(),
      send: async (all, versionMs) =>
        new Placement(env, projectOfObject(id)).alerts().replaceWaiting("asks", all, versionMs),
    });
  }

  tell(): void {
    if (this.#announcer.isDue || this.#asks.entries().length > 0) this.#alarm.ringBy(Date.now() + WATCH_MS, Date.now());
    void this.#announcer.sendSoon();
  }

  alarm(): void {
    this.#alarm.fired();
    this.tell();
  }
}
