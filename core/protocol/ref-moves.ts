// What a repository tells the Worker's `Operations` entrypoint, at least once, of the refs that have moved.

import type { Actor } from "../audit.ts";

/** The enablements whose runs could not start yet, for a limit. */
export type Waiting = string[];

export interface RefMoves {
  /** Of the ref log's entry. */
  sequence: number;
  actor: Actor;
  updates: { ref: string; oldId: string | null; newId: string | null }[];
  /** Set once all else has been done for it. */
  waitingFor?: Waiting;
}
