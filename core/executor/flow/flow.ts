// One call of a flow's callback, which may span many leases. The callback asks for results by name. Each turn of the
// event loop gives it at most one, so that it has gone as far as it can before the next, live and in a replay alike.

import type { Bundle } from "../../bundle.ts";
import { formatDuration } from "../../duration.ts";
import { KEY_MAX_CHARACTERS } from "../../limits.ts";
import type { WaitRequest } from "../../protocol/calls.ts";
import type { Ambient, Attempt, Surroundings } from "../attempt.ts";
import { type HostRequest, inPlace, keyedIn } from "../host-calls.ts";
import { RecordedError, valueTextOf } from "../outcome.ts";
import type { DriverResult } from "../step-host.ts";
import { approvalOf, childOf, pauseOf, sleepOf, type WaitOptions } from "../waits.ts";
import { Agenda } from "./agenda.ts";
import { Ledger, type Progress } from "./ledger.ts";
import { OwnIo } from "./own-io.ts";
import { Pending } from "./pending.ts";
import { FlowStep, INSIDE_STEP, type StepOptions } from "./step.ts";

/** A shorter backoff is sat out under the lease. */
const HELD_BACKOFF_MAX_MS = 1000;

/** A flow that has no step or wait to await for this long fails, or it would hold its lease for ever. */
const ADRIFT_MAX_MS = 5 * 60_000;

const OWN_IO_CHECK_MS = 25;

/** Storage would change a name that holds a control character or half a surrogate pair. */
const NAME_PATTERN = new RegExp(`^[^\\p{Cc}\\p{Cs}]{1,${KEY_MAX_CHARACTERS}}$`, "u");

export interface FlowOptions {
  run(context: object): unknown;
}

interface Lease {
  attempt: Attempt;
  shouldYield: boolean;
  resolve(result: DriverResult): void;
  reject(error: unknown): void;
}

export class Flow {
  readonly #surroundings: Surroundings;
  readonly #ledger = new Ledger();
  readonly #agenda = new Agenda<Attempt>();
  readonly #ownIo: OwnIo;
  readonly #names = new Set<string>();
  /** Those that have no result yet, and that something awaits. */
  readonly #awaited = new Set<string>();
  readonly #controller = new AbortController();
  /** Of the author's callback, and of the work that is done for it. */
  readonly #bodyAmbient: Ambient;
  readonly #ambient: Ambient;
  readonly #inputCharacters: number;
  #begin: (() => void) | undefined;
  #lease: Lease | undefined;
  /** How the callback ended, which it may do between leases. */
  #ending: ((lease: Lease) => void) | undefined;
  /** A replay's first steps are those that waited, and keep their place in a budget's queue. */
  #isBackFromWait: boolean;
  #stepsInFlight = 0;
  #isReviewDue = false;
  /** Since when it has had no step or wait to await. */
  #adriftSinceMs: number | undefined;
  #cancelTimer: (() => void) | undefined;

  constructor(options: FlowOptions, inputText: string, attempt: Attempt, bundle: Bundle, surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.#ownIo = new OwnIo(surroundings.runtime);
    this.#ambient = { attempt };
    this.#bodyAmbient = { attempt, onIo: () => this.#ownIo.note() };
    this.#inputCharacters = inputText.length;
    this.#isBackFromWait = attempt.job.hasWaited ?? false;
    const context = this.#contextOf(JSON.parse(inputText), bundle);
    this.#begin = () =>
      surroundings.context
        .run(this.#bodyAmbient, async () => options.run(context))
        .then(
          (value) => this.#end((lease) => lease.resolve({ type: "returned", value })),
          (error) => this.#fail(error),
        );
  }

  /** A measure of the memory that it may hold. */
  get characters(): number {
    return this.#inputCharacters + this.#ledger.characters;
  }

  /** Goes on under this lease, until the flow ends or suspends. */
  continueIn(attempt: Attempt): Promise<DriverResult> {
    return new Promise((resolve, reject) => {
      const lease: Lease = { attempt, shouldYield: false, resolve, reject };
      this.#lease = lease;
      this.#ambient.attempt = attempt;
      this.#bodyAmbient.attempt = attempt;
      const { recordSequence } = attempt.job;
      this.#ledger.isBehind ||= recordSequence !== undefined && recordSequence > this.#ledger.seenSequence;
      attempt.onNotify((shouldYield) => {
        lease.shouldYield ||= shouldYield;
        this.#ledger.isBehind = true;
        this.#reviewSoon();
      });
      const { signal } = attempt;
      signal.addEventListener("abort", () => {
        this.#release();
        this.#controller.abort(signal.reason);
        reject(signal.reason);
      });
      this.#reviewSoon();
    });
  }

  #contextOf(input: unknown, bundle: Bundle): object {
    const { caller, runId, step } = this.#ambient.attempt.job;
    const open = (name: string, wait: WaitRequest, input?: string): void =>
      this.#agenda.add(0, () => this.#ledger.add({ name, wait, input }));
    return {
      input,
      caller,
      runId,
      signal: this.#controller.signal,
      now: inPlace(keyedIn(`${runId}-${step}`, (request) => this.#callHost(request))),
      step: (name: string, callback: unknown, options: StepOptions = {}) =>
        this.#ask(name, () => {
          const step = new FlowStep(name, callback, options, { input, caller });
          step.hasWaited = this.#isBackFromWait;
          this.#plan(step, this.#ledger.progressOf(name) ?? { attempt: 1, notBeforeMs: 0 });
        }),
      sleep: (name: string, duration: unknown) => this.#ask(name, () => open(name, sleepOf(duration)), false),
      waitFor: (name: string, options: WaitOptions = {}) =>
        this.#ask(name, () => open(name, pauseOf(options, "waitFor"))),
      approval: (name: string, options: WaitOptions = {}) =>
        this.#ask(name, () => open(name, approvalOf(options, this.#ambient.attempt))),
      call: (name: string, workflow: unknown, options: WaitOptions = {}) =>
        this.#ask(name, () => open(name, childOf(workflow, bundle), valueTextOf(options.input, "input"))),
    };
  }

  /** It has no record, so a replay makes it again. Like a step, it keeps the lease while it is in flight. */
  #callHost(request: HostRequest): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#agenda.add(0, (host) => {
        this.#stepsInFlight++;
        host
          .callHost(request)
          .then(resolve, reject)
          .finally(() => {
            this.#stepsInFlight--;
            this.#reviewSoon();
          });
      });
      this.#reviewSoon();
    });
  }

  /** `start` is called unless the name has its result. */
  #ask(name: string, start: () => void, hasValue = true): Promise<unknown> {
    return new Pending((resolve, reject) => {
      try {
        this.#takeName(name);
        if (!this.#ledger.hasResult(name)) start();
      } catch (error) {
        // Not the callback's to catch: it has no record, so a replay might not meet it at the same point.
        this.#fail(error);
        return;
      }
      this.#ledger.claim(name, (record) => {
        this.#awaited.delete(name);
        if (record.error) reject(new RecordedError(record.error));
        else resolve(hasValue ? record.value : undefined);
      });
      this.#reviewSoon();
    }).watch(() => {
      if (this.#ledger.isClaimed(name)) this.#awaited.add(name);
      this.#reviewSoon();
    });
  }

  #takeName(name: string): void {
    if (typeof name !== "string" || !NAME_PATTERN.test(name)) {
      throw new TypeError(
        `A flow's steps and waits take a name first: 1 to ${KEY_MAX_CHARACTERS} characters, with no control characters.`,
      );
    }
    if (this.#surroundings.context.getStore()?.scope === INSIDE_STEP)
      throw new Error(`"${name}" was started inside a step. Start it from the flow's own callback.`);
    if (this.#names.has(name))
      throw new Error(`The name "${name}" is used twice in this flow. In a loop, put the item's id in the name.`);
    this.#names.add(name);
    this.#adriftSinceMs = undefined;
  }

  #plan(step: FlowStep, { attempt, notBeforeMs }: Progress): void {
    this.#agenda.add(notBeforeMs, (host) => {
      this.#isBackFromWait = false;
      this.#stepsInFlight++;
      step.takeTurn(host, this.#controller.signal, attempt).then(
        ({ json, next }) => {
          this.#stepsInFlight--;
          if (json !== undefined) this.#ledger.add({ name: step.name, json });
          if (next) this.#plan(step, next);
          this.#reviewSoon();
        },
        (error) => this.#fail(error),
      );
    });
  }

  #fail(error: unknown): void {
    this.#end((lease) => lease.reject(error));
  }

  #end(ending: (lease: Lease) => void): void {
    this.#ending ??= ending;
    this.#reviewSoon();
  }

  #reviewSoon(): void {
    if (this.#isReviewDue || !this.#lease) return;
    this.#isReviewDue = true;
    const { context, runtime } = this.#surroundings;
    const review = (): void => {
      this.#isReviewDue = false;
      if (this.#lease) this.#review(this.#lease);
    };
    context.run(this.#ambient, () => runtime.nextTurn(() => context.run(this.#ambient, review)));
  }

  #review(lease: Lease): void {
    const ledger = this.#ledger;
    this.#cancelTimer?.();
    if (this.#ending) {
      this.#release();
      this.#controller.abort(new DOMException("The flow has ended.", "AbortError"));
      this.#ending(lease);
      return;
    }
    if (!lease.shouldYield) this.#agenda.startDue(lease.attempt.nowMs(), lease.attempt);
    ledger.sync(lease.attempt)?.then(
      () => this.#reviewSoon(),
      (error) => this.#fail(error),
    );
    if (this.#begin && ledger.isSynced) {
      this.#begin();
      this.#begin = undefined;
      this.#reviewSoon();
    } else if (ledger.deliver(() => !this.#ownIo.mayBePending())) this.#reviewSoon();
    else this.#rest(lease);
  }

  /** The callback can go no further for now. */
  #rest({ attempt, shouldYield, resolve }: Lease): void {
    const ledger = this.#ledger;
    const nowMs = attempt.nowMs();
    const dueAtMs = this.#agenda.nextAtMs;
    const isAtWork = this.#stepsInFlight > 0 || !ledger.isSynced;
    // A callback that awaits none of its results can only be waiting for something of its own.
    const awaitsResult = this.#awaited.size > 0;
    const isOnItsOwn = !awaitsResult || ledger.owesResult || (!isAtWork && this.#ownIo.mayBePending());
    const isDueSoon = dueAtMs !== undefined && dueAtMs - nowMs <= HELD_BACKOFF_MAX_MS;
    if (!isAtWork && (shouldYield || !(isOnItsOwn || isDueSoon))) {
      this.#release();
      const untilMs = isOnItsOwn || isDueSoon ? nowMs : dueAtMs;
      resolve({ type: "suspended", seenSequence: ledger.seenSequence, untilMs });
      return;
    }
    if (shouldYield) return;
    const checkAtMs = isOnItsOwn && awaitsResult ? nowMs + OWN_IO_CHECK_MS : Number.POSITIVE_INFINITY;
    this.#adriftSinceMs = isAtWork || awaitsResult ? undefined : (this.#adriftSinceMs ?? nowMs);
    const giveUpAtMs = (this.#adriftSinceMs ?? Number.POSITIVE_INFINITY) + ADRIFT_MAX_MS;
    if (nowMs >= giveUpAtMs) {
      const message = `The flow has awaited something of its own for ${formatDuration(ADRIFT_MAX_MS)}. Put long work in a step, and long waits in sleep.`;
      this.#fail(new DOMException(message, "TimeoutError"));
      return;
    }
    const atMs = Math.min(checkAtMs, giveUpAtMs, dueAtMs ?? Number.POSITIVE_INFINITY);
    if (Number.isFinite(atMs))
      this.#cancelTimer = attempt.setTimer(Math.max(0, atMs - nowMs), () => this.#reviewSoon());
  }

  #release(): void {
    this.#lease = undefined;
    this.#cancelTimer?.();
  }
}
