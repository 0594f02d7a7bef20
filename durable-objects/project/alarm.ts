// A project's one alarm has two duties: to finish telling the shards of a change, and to fire schedules.
// It is set again before either is tried, and neither can fail it, since a failing alarm is given up after six tries.
import { messageOf } from "../../core/errors.ts";
import type { Schedules } from "./schedules.ts";

const RETRY_MS = 5000;
const PUBLISHED_KEY = "published_version";

export interface Publisher {
  version(): number;
  /** Gives the version that every shard now has. */
  tellShards(): Promise<number>;
}

export class ProjectAlarm {
  readonly #storage: DurableObjectStorage;
  readonly #schedules: Schedules;
  readonly #publisher: Publisher;

  constructor(storage: DurableObjectStorage, schedules: Schedules, publisher: Publisher) {
    this.#storage = storage;
    this.#schedules = schedules;
    this.#publisher = publisher;
  }

  /** Call it with no `await` after the change, so that the two are stored together. */
  async publish(): Promise<void> {
    await this.#arm();
    const version = await this.#publisher.tellShards();
    if (version === this.#publisher.version()) this.#storage.kv.put(PUBLISHED_KEY, version);
    await this.#arm();
  }

  async ring(): Promise<void> {
    await this.#storage.setAlarm(Date.now() + RETRY_MS);
    const duties = await Promise.allSettled([
      this.#schedules.fireDue(Date.now()),
      this.#isPublished() || this.publish(),
    ]);
    const failures = duties.filter((duty) => duty.status === "rejected");
    for (const { reason } of failures) console.error(`A project's alarm tries again: ${messageOf(reason)}`);
    // What could not even be taken up is still overdue, and must not make the alarm spin.
    await (duties[0].status === "rejected" ? this.#storage.setAlarm(Date.now() + RETRY_MS) : this.#arm());
  }

  /** For an alarm that was given up all the same, as when the object could not start. */
  async revive(): Promise<void> {
    if (this.#schedules.wakeAtMs() < Date.now() - RETRY_MS) await this.#arm();
  }

  #isPublished(): boolean {
    return this.#storage.kv.get(PUBLISHED_KEY) === this.#publisher.version();
  }

  #arm(): Promise<void> {
    const nowMs = Date.now();
    const atMs = Math.min(this.#schedules.wakeAtMs(), this.#isPublished() ? Infinity : nowMs + RETRY_MS);
    // An alarm set for the present moment is reported to stall.
    return atMs === Infinity ? this.#storage.deleteAlarm() : this.#storage.setAlarm(Math.max(atMs, nowMs + 1));
  }
}
