// A created remote is due for a sync whenever main is not where the last sync left it. That follows from what is
// stored, so no move is missed in a crash. The Worker runs the sync, since it alone knows a caller's access.
import type { Caller } from "../../../core/caller.ts";
import { type Answer, type ErrorCode, unwrap } from "../../../core/errors.ts";
import { DEFAULT_BRANCH } from "../../../core/operations/files.ts";
import { branchRef } from "../refs.ts";
import { SYNC_ALERT_FROM_ATTEMPT, SYNC_DELAY_MS, SYNC_MAX_ATTEMPTS, SYNC_RETRY_MAX_MS } from "./limits.ts";
import type { Link, SyncParts } from "./link.ts";
import { storedErrorOf } from "./stored-error.ts";

/** Any other failure lasts until a person does something. */
const MAY_PASS: ErrorCode[] = ["upstream_failed", "unavailable", "over_limit", "internal"];

/** An alarm stays set during a sync, in case the object is reset in it. */
const RUNNING_ALARM_MS = 3000;

export type SyncAs = (caller: Caller) => Promise<Answer<void>>;

export class Schedule {
  readonly #parts: SyncParts;
  readonly #storage: DurableObjectStorage;
  readonly #syncAs: SyncAs;
  #isRunning = false;

  constructor(parts: SyncParts, storage: DurableObjectStorage, syncAs: SyncAs) {
    this.#parts = parts;
    this.#storage = storage;
    this.#syncAs = syncAs;
  }

  /** Call it whenever main or the link may have changed. The alarm is also the ref log's, so it only moves earlier. */
  async arm(): Promise<void> {
    const { links } = this.#parts;
    const link = links.find();
    if (link?.origin !== "created" || (!link.due && this.#mainId() === (link.settledId ?? null))) return;
    const due = link.due ?? { atMs: Date.now() + SYNC_DELAY_MS, attempts: 0 };
    if (!link.due) links.note(link, { due });
    const atMs = Math.max(due.atMs, Date.now() + (this.#isRunning ? RUNNING_ALARM_MS : 1));
    if (atMs < ((await this.#storage.getAlarm()) ?? Infinity)) await this.#storage.setAlarm(atMs);
  }

  async onAlarm(): Promise<void> {
    const link = this.#parts.links.find();
    // Not awaited: a slow host must not hold up the alarm's other work.
    if (link?.due && link.due.atMs <= Date.now() && !this.#isRunning) void this.#run(link, link.due.attempts + 1);
    await this.arm();
  }

  async #run(link: Link, attempts: number): Promise<void> {
    const { links } = this.#parts;
    const mainId = this.#mainId();
    const waitMs = Math.min(SYNC_DELAY_MS * 2 ** attempts, SYNC_RETRY_MAX_MS);
    this.#isRunning = true;
    links.note(link, { due: { atMs: Date.now() + waitMs, attempts } });
    try {
      unwrap(await this.#syncAs(link.caller));
    } catch (thrown) {
      const error = storedErrorOf(thrown);
      const goesOn = MAY_PASS.includes(error.code) && attempts < SYNC_MAX_ATTEMPTS;
      if (!goesOn || attempts >= SYNC_ALERT_FROM_ATTEMPT)
        await this.#parts.raise({
          kind: "sync.failed",
          subject: link.defaultBranch,
          origin: error.code,
          message: error.message,
        });
      links.note(link, {
        lastSync: { at: new Date().toISOString(), error },
        ...(goesOn ? { due: { atMs: Date.now() + waitMs, attempts } } : { due: undefined, settledId: mainId }),
      });
    }
    this.#isRunning = false;
    await this.arm();
  }

  #mainId(): string | null {
    return this.#parts.refs.target(branchRef(DEFAULT_BRANCH));
  }
}
