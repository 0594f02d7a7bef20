// Types alone: the executor supplies these on the context.

import type { Untyped } from "./json.ts";
import type { Page, Paged, SessionCalls } from "./sessions.ts";
import type { Wait } from "./waits.ts";

/** What a call throws when it is refused. */
export interface HostCallError extends Error {
  name: "HostCallError";
  /** As in the HTTP API, such as "not_found". */
  code: string;
  details?: Untyped;
}

/** One version of a document. */
export type DocumentVersion = {
  path: string;
  /** From 1. It is 0 for a file in git, which has no author or time here. */
  version: number;
  isDeleted: boolean;
  size: number;
  contentType: string;
  /** The SHA-256 of its bytes, or the blob's id for a file in git. */
  digest: string;
  author: { id: string; runId?: string } | null;
  writtenAt: string | null;
};

/** With "base64", `text` stands for any bytes. */
type Encoded = { encoding?: "utf-8" | "base64" };
/** With `ifVersion`, the call fails as "version_moved" unless that is the latest. 0 expects no such document. */
type Change = { path: string; ifVersion?: number };

export interface DocumentCalls {
  list(args?: { prefix?: string } & Paged): Page<DocumentVersion>;
  read(args: { path: string; version?: number } & Encoded): DocumentVersion & { text: string };
  write(args: Change & { text: string; contentType?: string } & Encoded): DocumentVersion;
  delete(args: Change): DocumentVersion;
  /** Newest first. */
  history(args: { path: string } & Paged): Page<DocumentVersion>;
  /** By "text", all of the words, best first. By "pattern", a regular expression, in the order of paths. */
  search(
    args: { query: string; mode?: "text" | "pattern"; prefix?: string } & Paged,
  ): Page<DocumentVersion & { line: number; snippet: string }> & { isPartial: boolean };
}

interface ReturnedCall<Args extends unknown[], Result> {
  (...args: Args): Wait<Result>;
  <const State>(args: Args[0], options: { state: State }): Wait<{ result: Result; state: State }>;
}

/** Which names there are is known only to the server. */
type ByName = Untyped;

type Signatures<Calls> = { [Action in keyof Calls]: (...args: never[]) => unknown };

type Returned<Calls extends Signatures<Calls>> = {
  [Action in keyof Calls]: ReturnedCall<Parameters<Calls[Action]>, ReturnType<Calls[Action]>>;
};

type InPlace<Calls extends Signatures<Calls>> = {
  [Action in keyof Calls]: (...args: Parameters<Calls[Action]>) => Promise<ReturnType<Calls[Action]>>;
};

interface Host<Sessions> {
  sessions: Sessions & Record<string, ByName>;
  [group: string]: ByName;
}

/** Return what these give. The call is then made, and its result is the next step's input. */
export interface ReturnedCalls {
  /** `host.GROUP.ACTION(args)` is that operation of the API, in this project. */
  host: Host<Returned<SessionCalls>>;
  documents: Returned<DocumentCalls>;
  /** `connections.ALIAS.ACTION(args)`. */
  connections: ByName;
}

/** The same calls, made in place. Each gives a promise, and rejects with a `HostCallError`. */
export interface CallsInPlace {
  host: Host<InPlace<SessionCalls>>;
  documents: InPlace<DocumentCalls>;
  connections: ByName;
}
