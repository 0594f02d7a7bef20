// What the runner asks of a harness. There are two adapters: the built-in loop, and ACP for every other program.
import type { Agent } from "../../core/agents/definition.ts";
import type { Ask, AskResponse, Item } from "../../core/sessions/items.ts";

export interface HarnessSetting {
  agent: Agent;
  workspace: string;
  /** Its own, and empty but for `stateFolder`. */
  home: string;
  /** What it keeps here is saved with each savepoint, and is back in place before it is opened in another sandbox. */
  stateFolder: string;
  /** The runner's relay on loopback, with the gateway's paths. It adds the live attempt's grant. */
  gatewayUrl: string;
  /** What the relay takes in place of a key. It is worth nothing outside the sandbox. */
  gatewayKey: string;
}

export interface Prompt {
  text: string;
  attachments: { path: string; name: string; contentType: string }[];
}

/** Texts may be of any length: the runner gathers them, cuts them and stores the whole. */
export interface TurnHost {
  signal: AbortSignal;
  item(item: Item): void;
  text(itemId: string, text: string): void;
  ask(ask: Ask): Promise<AskResponse>;
  /** The messages that have come to steer it since the last call. */
  takeSteering(): Prompt[];
  /** A harness sets this to be told when one has come. */
  onSteering?: () => void;
  /** Once a tool has ended, so that its work outlives the sandbox. */
  save(): Promise<void>;
}

export interface Harness {
  /** False if it began a new conversation, and so needs the hand-off. */
  readonly hasResumed: boolean;
  /** Its program has ended, so the next turn needs another. */
  readonly isGone?: boolean;
  /** Returns when the turn is over or `signal` has stopped it. Throws what made it fail. */
  turn(prompt: Prompt, host: TurnHost): Promise<void>;
  close(): Promise<void>;
}
