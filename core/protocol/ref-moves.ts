// What a repository tells the Worker's `Operations` entrypoint, at least once, of the refs that have moved.

import type { Actor } from "../audit.ts";

export interface RefMoves {
  /** Of the ref log's entry. */
  sequence: number;
  actor: Actor;
  updates: { ref: string; oldId: string | null; newId: string | null }[];
}
