export const KIB = 1024;
export const MIB = 1024 * KIB;

/** A larger input is refused, and a larger result fails its attempt. Counted as JSON in UTF-8. */
export const VALUE_MAX_BYTES = 4 * MIB;

/** A deeper value is refused, long before any recursive reader runs out of stack. */
export const VALUE_MAX_DEPTH = 200;

/** Larger values go to R2, which keeps a row far below SQLite's 2 MB. */
export const INLINE_VALUE_MAX_BYTES = 64 * KIB;

/** A list leaves out larger values, so that a full page fits in an isolate's memory. */
export const LISTED_VALUE_MAX_BYTES = 16 * KIB;

/** A larger API request gets 413. It leaves room for a full value whose sender escapes what is not ASCII. */
export const REQUEST_MAX_BYTES = 16 * MIB;

export const WEBHOOK_BODY_DEFAULT_BYTES = MIB;
export const WEBHOOK_BODY_MAX_BYTES = 25 * MIB;

/** A delivery is refused when escaping makes its input larger than this, as a body that is not text can. */
export const WEBHOOK_INPUT_MAX_BYTES = 32 * MIB;

/** Longer correlation keys, idempotency keys and delivery ids are refused. */
export const KEY_MAX_CHARACTERS = 500;

export const SECRET_MAX_BYTES = 64 * KIB;
export const SECRETS_MAX_COUNT = 200;

/** Past these, a change of connections is refused. A member's own are counted apart, in each project. */
export const CONNECTIONS_MAX_COUNT = 50_000;
export const OWN_CONNECTIONS_MAX_COUNT = 100;
export const CONNECTIONS_MAX_PER_REQUEST = 5000;
export const CONNECTION_SETTINGS_MAX_BYTES = 128 * KIB;
/** A service that takes longer has failed, in a way that may pass. */
export const CONNECTION_CALL_DEFAULT_MS = 30_000;
export const CONNECTION_CALL_MAX_MS = 10 * 60_000;
export const TOKEN_REQUEST_MAX_MS = 20_000;
/** Past these, a call that would wait for a person is refused. The counts are a project's. */
export const ASKS_MAX_COUNT = 256;
export const ASKS_MAX_PER_CALLER = 64;
export const ASK_ARGUMENTS_MAX_BYTES = 64 * KIB;
/** Outside a run. Node's fetch gives up after five minutes. */
export const ASK_DEFAULT_WAIT_MS = 4 * 60_000;

export const PAGE_DEFAULT_ITEMS = 50;
export const PAGE_MAX_ITEMS = 200;

/** A larger attachment is refused, and so is a message with more. */
export const ATTACHMENT_MAX_BYTES = 20 * MIB;
export const ATTACHMENTS_MAX_COUNT = 20;

/** A longer `waitMs` is refused. A caller who needs more asks again. */
export const WAIT_MAX_MS = 10 * 60_000;

/** An isolate remembers who holds what for this long. With the directory down, every member is refused after it. */
export const ACCESS_CACHE_MS = 20_000;
/** A live stream ends after this, and its reader opens it again. */
export const STREAM_MAX_MS = 5 * 60_000;
/** One more stream of a session is refused. */
export const FOLLOWERS_MAX_COUNT = 1000;

export const ATTEMPT_DEFAULT_TIMEOUT_MS = 5 * 60_000;
export const ATTEMPT_MAX_TIMEOUT_MS = 24 * 3_600_000;

/** A step whose sandbox is lost this often fails its run, so that it cannot bring sandboxes down for ever. */
export const STEP_MAX_LOSSES = 10;

/** Past any of these a signal is refused, and the run stays as it was. A pause's resume has the same size. */
export const SIGNAL_MAX_BYTES = 64 * KIB;
export const SIGNALS_MAX_PENDING = 256;
export const SIGNALS_MAX_PER_RUN = 1024;

/** A flow that has more waits and children open at once fails. */
export const WAITS_MAX_OPEN = 1000;

/** A batch or a sink with a higher `concurrency` is refused. */
export const BATCH_MAX_CONCURRENCY = 10_000;

/** A call from further down fails its attempt, which stops a workflow that calls itself without end. */
export const CHILDREN_MAX_DEPTH = 100;

/** After this, a repeated idempotency key or delivery id starts a new run. */
export const RECEIPT_LIFETIME_MS = 30 * 24 * 3_600_000;

/** Steps of an organization with this `queueWeight` have the priority of the server itself. */
export const QUEUE_WEIGHT_MAX = 8;

/** How long a finished run is kept, where its organization's policy does not say. */
export const RETENTION_DEFAULT_DAYS = 90;

/** A log line, or a traced call's arguments or result, is cut here. */
export const TRACE_TEXT_MAX_CHARACTERS = 8 * KIB;

/** Past either of these, an attempt's trace ends with a notice. The attempt goes on. */
export const TRACE_MAX_ENTRIES = 10_000;
export const TRACE_MAX_CHARACTERS = 2 * MIB;

/** A deploy is refused past these. The manifest is kept in one row of each shard. */
export const MANIFEST_MAX_BYTES = MIB;
export const BUNDLE_MAX_BYTES = 512 * MIB;
export const BUILD_TIMEOUT_MS = 10 * 60_000;

/** Past these a step is shown without its inside. Past the last, which is for a whole project, a workflow is. */
export const GRAPH_MAX_NODES = 1000;
export const GRAPH_MAX_DEPTH = 40;
export const GRAPHS_MAX_BYTES = 2 * MIB;

export function formatBytes(bytes: number): string {
  if (bytes >= MIB) return `${Number((bytes / MIB).toFixed(2))} MiB`;
  return bytes >= KIB ? `${Number((bytes / KIB).toFixed(2))} KiB` : `${bytes} bytes`;
}

/** For the daemon and executors. Left alone, V8 gives each busy process over 100 MB for objects that die young. */
export const YOUNG_HEAP_FLAG = "--max-semi-space-size=8";
