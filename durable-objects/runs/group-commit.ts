// An idle shard commits at once. A busy one gathers what arrives together into one transaction, and so one fsync.
// Nobody is answered before the commit: the output gate holds every message until the write is durable.
import { Refusal } from "../../core/errors.ts";
import { MIB } from "../../core/limits.ts";

/** A larger group would hold too much of the isolate's memory, and too long a write. */
const GROUP_MAX_BYTES = 4 * MIB;

interface Task {
  bytes: number;
  run(nowMs: number): unknown;
  resolve(value: never): void;
  reject(error: unknown): void;
}

export interface GroupCommitOwner {
  isBusy(): boolean;
  /** Runs `tasks` in a transaction, with whatever follows from them. */
  commit(tasks: (nowMs: number) => void): void;
}

export class GroupCommit {
  readonly #owner: GroupCommitOwner;
  #tasks: Task[] = [];

  constructor(owner: GroupCommitOwner) {
    this.#owner = owner;
  }

  /** `run` may refuse, but only before it has changed anything, since the rest of its group goes on. */
  submit<Value>(bytes: number, run: (nowMs: number) => Value): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (this.#tasks.push({ bytes, run, resolve, reject }) > 1) return;
      if (this.#owner.isBusy()) setTimeout(() => this.#commit(), 0);
      else this.#commit();
    });
  }

  #commit(): void {
    let bytes = 0;
    const overflowAt = this.#tasks.findIndex((task) => {
      const isFull = bytes >= GROUP_MAX_BYTES;
      bytes += task.bytes;
      return isFull;
    });
    const group = this.#tasks.splice(0, overflowAt < 0 ? this.#tasks.length : overflowAt);
    if (this.#tasks.length > 0) setTimeout(() => this.#commit(), 0);

    const answers: (() => void)[] = [];
    try {
      this.#owner.commit((nowMs) => {
        for (const task of group) answers.push(perform(task, nowMs));
      });
    } catch (error) {
      for (const task of group) task.reject(error);
      return;
    }
    for (const answer of answers) answer();
  }
}

function perform(task: Task, nowMs: number): () => void {
  try {
    const value = task.run(nowMs);
    return () => task.resolve(value as never);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return () => task.reject(error);
  }
}
