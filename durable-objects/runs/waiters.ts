import type { Run } from "../../core/engine/run.ts";

/** Callers who wait for a run to reach some state. They are pushed to; nothing polls. */
export class Waiters {
  readonly #byRun = new Map<string, Set<(run: Run) => void>>();

  /** Gives the run once `isEnough` holds, or as it stands when the time is up. */
  wait(current: Run, waitMs: number, isEnough: (run: Run) => boolean): Run | Promise<Run> {
    if (waitMs <= 0 || isEnough(current)) return current;
    return new Promise((resolve) => {
      let latest = current;
      const listeners = this.#byRun.get(current.id) ?? new Set();
      const finish = (): void => {
        clearTimeout(timer);
        listeners.delete(listener);
        if (listeners.size === 0) this.#byRun.delete(current.id);
        resolve(latest);
      };
      const listener = (run: Run): void => {
        latest = run;
        if (isEnough(run)) finish();
      };
      const timer = setTimeout(finish, waitMs);
      this.#byRun.set(current.id, listeners.add(listener));
    });
  }

  notify(run: Run): void {
    for (const listener of this.#byRun.get(run.id) ?? []) listener(run);
  }
}
