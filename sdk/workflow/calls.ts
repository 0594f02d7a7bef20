// Types alone: the executor supplies these on the context.
import type { Untyped } from "./json.ts";
import type { Wait } from "./waits.ts";

/** What a call throws when it is refused. */
export interface HostCallError extends Error {
  name: "HostCallError";
  /** As in the HTTP API, such as "not_found". */
  code: string;
  details?: Untyped;
}

export interface DocumentCalls {
  [action: string]: (args: Untyped) => Untyped;
}

interface ReturnedCall<Args extends unknown[], Result> {
  (...args: Args): Wait<Result>;
  <const State>(args: Args[0], options: { state: State }): Wait<{ result: Result; state: State }>;
}

/** Which names there are is known only to the server. */
type ByName = Untyped;

/** Return what these give. The call is then made, and its result is the next step's input. */
export interface ReturnedCalls {
  /** `host.GROUP.ACTION(args)` is that operation of the API, in this project. */
  host: ByName;
  documents: {
    [Action in keyof DocumentCalls]: ReturnedCall<Parameters<DocumentCalls[Action]>, ReturnType<DocumentCalls[Action]>>;
  };
  /** `connections.ALIAS.ACTION(args)`. */
  connections: ByName;
}

/** The same calls, made in place. Each gives a promise, and rejects with a `HostCallError`. */
export interface CallsInPlace {
  host: ByName;
  documents: {
    [Action in keyof DocumentCalls]: (
      ...args: Parameters<DocumentCalls[Action]>
    ) => Promise<ReturnType<DocumentCalls[Action]>>;
  };
  connections: ByName;
}
