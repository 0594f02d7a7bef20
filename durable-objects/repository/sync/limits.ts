import { KIB, MIB } from "../../../core/limits.ts";

/** A transfer is given up once it has been silent for the first, or has lasted for the second. */
export const SILENCE_MAX_MS = 60_000;
export const TRANSFER_MAX_MS = 30 * 60_000;

export const REDIRECTS_MAX_COUNT = 5;

/** A longer list of a source's refs is refused. */
export const REF_LIST_MAX_BYTES = 8 * MIB;

/** An import's refs are one entry of the ref log, which must fit in a row. That is about 10,000 of them. */
export const IMPORTED_REFS_MAX_BYTES = 1700 * KIB;

/** Of the refs that an import left out and the paths that conflict, so many are named. */
export const NAMED_MAX_COUNT = 100;

/** A fetch tells the remote of so many of main's latest commits. */
export const HAVES_MAX_COUNT = 256;

/** A sync starts over when either side moves under it, and is refused after so many rounds. */
export const SYNC_MAX_ROUNDS = 6;

/** A created remote is synced this long after main moves, so that a burst of commits shares one push. */
export const SYNC_DELAY_MS = 1000;

/** The wait doubles with each failure up to the longest. The last attempt comes after about a day. */
export const SYNC_RETRY_MAX_MS = 3_600_000;
export const SYNC_MAX_ATTEMPTS = 36;

/** A failure that may pass raises an alert from this attempt on, which is after about a minute. */
export const SYNC_ALERT_FROM_ATTEMPT = 6;
