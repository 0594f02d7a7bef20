// One executor process, watched from outside, since code that loops or crashes cannot report itself.

import { randomUUID } from "node:crypto";
import { closeSync, openSync, readFileSync, unlinkSync } from "node:fs";
import type { Duplex } from "node:stream";
import { formatDuration } from "../../core/duration.ts";
import { MIB, YOUNG_HEAP_FLAG } from "../../core/limits.ts";
import { Channel } from "../executor/channel.ts";
import { ABORT_GRACE_MS, CHANNEL_FD, type FromExecutor, type ToExecutor } from "../executor/messages.ts";
import { Turnstile } from "../executor/turnstile.ts";
import { workspacePath } from "../workspace.ts";
import { type Child, startScript, weigh } from "./child.ts";
import { type Death, HEAP_MAX_BYTES, LOAD_TIMEOUT_MS, MEMORY_MAX_BYTES } from "./death.ts";
import { afterTurn, inTurn } from "./flushing.ts";
import type { Task } from "./task.ts";

const WATCH_MS = 200;

/** Silent for this many watches, it gets no new jobs. */
const STALLED_WATCHES = 1000 / WATCH_MS;

/** Silent for this many while it holds several attempts, it is ended so that the innocent can go on. */
const SHARED_STALL_MAX_WATCHES = 5000 / WATCH_MS;

/** What it wrote last may arrive just after its exit. Its subprocesses can hold the pipes open for longer. */
const LAST_WORDS_MS = 250;

export interface ExecutorOwner {
  /** These never began here, and never will. */
  onUnbegun(tasks: Task[]): void;
  /** `wasAlone` says that it began one attempt in its whole life, which is then to blame. */
  onGone(begun: Task[], death: Death, wasAlone: boolean): void;
}

interface Slot {
  task: Task;
  /** Infinite until the process has loaded, and after it has passed. */
  deadlineMs: number;
  isOverdue: boolean;
}

export class ExecutorProcess {
  /** Once set it takes no more jobs, and ends after its last. */
  isRetired = false;
  /** While it is stalled: the workflow of the job that began last, which is the likeliest cause. */
  stalledOn: string | undefined;
  readonly #owner: ExecutorOwner;
  readonly #child: Child;
  readonly #channel: Channel<FromExecutor, ToExecutor>;
  readonly #turnstileFd: number;
  readonly #slots = new Map<number, Slot>();
  readonly #watch = setInterval(() => this.#inspect(), WATCH_MS);
  #timer: NodeJS.Timeout | undefined;
  #timerAtMs = Number.POSITIVE_INFINITY;
  #lastOrdinal = 0;
  #silentWatches = 0;
  #isReady = false;
  #isTainted = false;
  #abortedAtMs = Number.NEGATIVE_INFINITY;
  #verdict: Death | undefined;
  #isGone = false;

  constructor(projectRoot: string, queueWeight: number, owner: ExecutorOwner) {
    this.#owner = owner;
    const turnstilePath = workspacePath("turnstiles", randomUUID());
    this.#turnstileFd = openSync(turnstilePath, "w+");
    unlinkSync(turnstilePath);
    this.#child = startScript("executor", [`--max-old-space-size=${HEAP_MAX_BYTES / MIB}`, YOUNG_HEAP_FLAG], [], {
      cwd: projectRoot,
      stdio: ["ignore", "ignore", "pipe", "pipe", this.#turnstileFd],
    });
    weigh(this.#child, queueWeight);
    const socket = (this.#child.process.stdio[CHANNEL_FD] as Duplex).on("error", () => this.#child.kill());
    this.#channel = new Channel(socket, (messages) => {
      this.#silentWatches = 0;
      this.stalledOn = undefined;
      inTurn(() => {
        for (const message of messages) this.#receive(message);
      });
    });
    this.#child.process.once("exit", (code, signal) => {
      this.isRetired = true;
      const bury = (): void =>
        this.#bury(this.#verdict ?? { cause: "exited", code, signal, stderr: this.#child.stderr() });
      this.#child.process.once("close", bury);
      setTimeout(bury, LAST_WORDS_MS);
    });
  }

  send(message: ToExecutor): void {
    if (this.#channel.queue(message)) afterTurn(this.#channel);
  }

  start(task: Task): void {
    const slot: Slot = { task, deadlineMs: Number.POSITIVE_INFINITY, isOverdue: false };
    const ordinal = ++this.#lastOrdinal;
    this.#slots.set(ordinal, slot);
    if (this.#isReady) this.#startClock(slot);
    this.send({ type: "job", ordinal, job: task.job });
    task.enter((shouldYield) => this.#tell({ type: "notify", ordinal, shouldYield }));
  }

  cancel(task: Task): void {
    for (const [ordinal, slot] of this.#slots) {
      if (slot.task !== task) continue;
      this.#release(ordinal);
      this.#abort(ordinal, "AbortError", "The run was canceled.");
    }
  }

  /** Drops what is meant for a job that has left this process. */
  #tell(message: Extract<ToExecutor, { ordinal: number }>): void {
    if (this.#slots.has(message.ordinal)) this.send(message);
  }

  #startClock(slot: Slot, timeoutMs = slot.task.job.timeoutMs): void {
    slot.deadlineMs = performance.now() + timeoutMs;
    this.#ringBy(slot.deadlineMs);
  }

  /** One timer serves all deadlines, since a timer each would cost a quick step more than the step does. */
  #ringBy(atMs: number): void {
    if (atMs >= this.#timerAtMs) return;
    clearTimeout(this.#timer);
    this.#timerAtMs = atMs;
    this.#timer = setTimeout(() => this.#enforceDeadlines(), Math.ceil(atMs - performance.now()));
  }

  #enforceDeadlines(): void {
    this.#timerAtMs = Number.POSITIVE_INFINITY;
    for (const [ordinal, slot] of this.#slots) {
      if (slot.deadlineMs <= performance.now()) {
        slot.isOverdue = true;
        slot.deadlineMs = Number.POSITIVE_INFINITY;
        const timeout = formatDuration(slot.task.job.timeoutMs);
        this.#abort(ordinal, "TimeoutError", `The step timed out: it did not finish within ${timeout}.`);
      }
      this.#ringBy(slot.deadlineMs);
    }
  }

  #abort(ordinal: number, name: "AbortError" | "TimeoutError", message: string): void {
    this.#abortedAtMs = performance.now();
    this.send({ type: "abort", ordinal, name, message });
  }

  #release(ordinal: number): Task | undefined {
    const slot = this.#slots.get(ordinal);
    this.#slots.delete(ordinal);
    return slot?.task;
  }

  #releaseAfter(ordinal: number): Task[] {
    return [...this.#slots.keys()].flatMap((held) => (held > ordinal && this.#release(held)) || []);
  }

  #receive(message: FromExecutor): void {
    if (message.type === "ended") {
      this.#release(message.ordinal)?.end(message.outcome);
      if (this.isRetired) this.#endIfSpent();
    } else if (message.type === "traced") {
      this.#slots.get(message.ordinal)?.task.trace(message.entry);
    } else if (message.type === "called") {
      const { ordinal, callId, call } = message;
      this.#slots.get(ordinal)?.task.call(call, (reply) => this.#tell({ type: "reply", ordinal, callId, reply }));
    } else if (message.type === "heartbeat") {
      const slot = this.#slots.get(message.ordinal);
      if (!slot || slot.isOverdue) return;
      this.#startClock(slot);
      slot.task.renew();
    } else if (message.type === "declined") {
      this.#owner.onUnbegun(this.#releaseAfter(message.ordinal - 1));
    } else if (message.type === "late") {
      const slot = this.#slots.get(message.ordinal);
      if (!slot) return;
      slot.isOverdue = false;
      this.#startClock(slot, message.remainingMs);
    } else if (message.type === "tainted") {
      this.#isTainted = true;
      this.isRetired = true;
    } else if (message.type === "ready") {
      this.#isReady = true;
      for (const slot of this.#slots.values()) this.#startClock(slot);
    }
  }

  /** It counts watches and not time, so a pause of the whole sandbox does not look like a stall. */
  #inspect(): void {
    if (this.#silentWatches++ === 0) this.send({ type: "ping" });
    if (this.#residentBytes() > MEMORY_MAX_BYTES) this.#condemn("memory");
    else if (this.#isReady) this.#inspectStall();
    else if (this.#silentWatches * WATCH_MS > LOAD_TIMEOUT_MS) this.#condemn("slow_load");
    if (this.isRetired) this.#endIfSpent();
  }

  #inspectStall(): void {
    if (this.#silentWatches <= STALLED_WATCHES) return;
    this.isRetired = true;
    const unbegun = this.#releaseAfter(new Turnstile(this.#turnstileFd).close());
    this.stalledOn = [...this.#slots.values()].at(-1)?.task.job.workflowName;
    this.#owner.onUnbegun(unbegun);
    // An attempt that blocks nobody may block for as long as its timeout. One that was canceled has no slot any more.
    const mayHoldStray = performance.now() - this.#abortedAtMs < this.#silentWatches * WATCH_MS + 2 * ABORT_GRACE_MS;
    const isShared = this.#slots.size > 1 || mayHoldStray || this.#isTainted;
    const holdsOthersUp = isShared && this.#silentWatches > SHARED_STALL_MAX_WATCHES;
    const isOverdue = this.#slots.values().some((slot) => slot.isOverdue);
    if (holdsOthersUp || isOverdue || this.#slots.size === 0) this.#condemn("stalled");
  }

  #endIfSpent(): void {
    if (this.#slots.size === 0 && performance.now() - this.#abortedAtMs > ABORT_GRACE_MS) this.#child.kill();
  }

  #residentBytes(): number {
    try {
      const status = readFileSync(`/proc/${this.#child.process.pid}/status`, "latin1");
      return Number(/^VmRSS:\s*(\d+) kB/m.exec(status)?.[1] ?? 0) * 1024;
    } catch {
      // It has just ended, or this is not Linux, where the heap's limit alone holds.
      return 0;
    }
  }

  #condemn(cause: "stalled" | "memory" | "slow_load"): void {
    this.#verdict ??= { cause };
    this.isRetired = true;
    this.#child.kill();
  }

  #bury(death: Death): void {
    if (this.#isGone) return;
    this.#isGone = true;
    clearInterval(this.#watch);
    clearTimeout(this.#timer);
    const begunCount = new Turnstile(this.#turnstileFd).close();
    closeSync(this.#turnstileFd);
    // Code that cannot load fails every attempt alike, so moving them on would gain nothing.
    const unbegun = this.#isReady ? this.#releaseAfter(begunCount) : [];
    this.#owner.onGone(this.#releaseAfter(0), death, begunCount <= 1);
    this.#owner.onUnbegun(unbegun);
  }
}
