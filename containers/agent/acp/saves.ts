// A program does not wait for a save, so saves run beside its work, one at a time.
import { setTimeout as sleep } from "node:timers/promises";
import { cut } from "../../../core/json.ts";
import type { Item } from "../../../core/sessions/items.ts";
import type { TurnHost } from "../harness.ts";
import type { Launch } from "./profile.ts";
import type { Program } from "./program.ts";
import type { Carried, State } from "./state.ts";

const RECORD_DELAYS_MS = [50, 70, 130, 250, 500];
const ENDED_CALLS_MAX_COUNT = 10;

export class Saves {
  readonly carried: Carried;
  readonly #launch: Launch;
  readonly #program: Program;
  readonly #state: State;
  #last: Promise<void> = Promise.resolve();
  /** The tools that have ended since the last save began. They share the next. */
  readonly #unsaved: string[] = [];

  constructor(launch: Launch, program: Program, state: State, carried: Carried) {
    this.#launch = launch;
    this.#program = program;
    this.#state = state;
    this.carried = carried;
  }

  afterTool(toolCallId: string, { status, title = "", input = "" }: Item, host: TurnHost): Promise<void> {
    const line = `- ${status}: ${cut(`${title} ${input}`, 300)}`;
    this.carried.endedCalls = [...(this.carried.endedCalls ?? []), line].slice(-ENDED_CALLS_MAX_COUNT);
    if (this.#unsaved.push(toolCallId) > 1) return this.#last;
    // A fault that lasts fails the turn at its end.
    this.#last = this.#last.then(() => this.#save(host)).catch(console.error);
    return this.#last;
  }

  /** The runner saves what this leaves in the state's folder. */
  async afterTurn(): Promise<void> {
    await this.#last;
    this.carried.endedCalls = undefined;
    await this.#keep();
  }

  async #save(host: TurnHost): Promise<void> {
    const latest = String(this.#unsaved.splice(0).at(-1));
    for (const delayMs of RECORD_DELAYS_MS) {
      if ((await this.#launch.hasRecorded?.(this.carried.sessionId, latest).catch(() => false)) !== false) break;
      await sleep(delayMs);
    }
    await this.#keep();
    await host.save();
  }

  #keep(): Promise<void> {
    return this.#program.whilePaused(() => this.#state.keep(this.carried));
  }
}
