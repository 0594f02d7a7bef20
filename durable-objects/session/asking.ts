// The session's end of a tool's call that waits for a person. The wait is in memory: its caller comes again.

import { refuse } from "../../core/errors.ts";
import type { Requirement } from "../../core/sessions/approvals.ts";
import type { Input } from "../../core/sessions/engine/advance.ts";
import { refuseUnknownRequest } from "../../core/sessions/engine/commands.ts";
import { isReplaced, type Raise, takenBy } from "../../core/sessions/engine/raised.ts";
import type { Log } from "./log.ts";
import { needsOf } from "./waiting.ts";

const WAIT_MS = 20_000;

export class Asking {
  readonly #log: Log;
  readonly #apply: (input: Input) => void;
  readonly #waiters = new Set<() => void>();

  constructor(log: Log, apply: (input: Input) => void) {
    this.#log = log;
    this.#apply = apply;
  }

  /** The answered request as JSON. Else it waits for news, and takes nothing then, since its caller may have gone. */
  async ask(attemptId: string, raise: Raise): Promise<string | undefined> {
    const log = this.#log;
    const isLive = (): boolean => log.work.active?.attempt?.id === attemptId;
    if (!isLive()) refuse("wrong_state", "The attempt ended before an answer came.");
    this.#apply({ type: "raised", attemptId, raise });
    const taken = takenBy(log, raise.takerId);
    if (taken) return JSON.stringify(taken);
    const { requests } = log.state;
    await new Promise<void>((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.#waiters.delete(look);
        resolve();
      };
      const look = (): void => {
        if (!isLive() || log.state.requests !== requests || isReplaced(log, raise.takerId)) end();
      };
      const timer = setTimeout(end, WAIT_MS);
      this.#waiters.add(look);
    });
    return undefined;
  }

  /** An attempt keeps its grant after an interrupt, to save its work. It may do nothing more outside its sandbox. */
  checkAtWork(attemptId: string): void {
    const attempt = this.#log.work.active?.attempt;
    if (attempt?.id !== attemptId || attempt.stopping?.reason === "interrupt")
      refuse("wrong_state", "Your turn has been stopped, so that was not done.");
  }

  /** Of whoever answers. Undefined for a question, unless it is a connector's. */
  needsOf(requestId: string): Requirement[] | undefined {
    return needsOf(this.#log.state.requests.find(({ id }) => id === requestId) ?? refuseUnknownRequest(requestId));
  }

  /** After each commit. */
  wake(): void {
    for (const look of this.#waiters) look();
  }
}
