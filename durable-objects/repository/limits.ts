import { KIB, MIB } from "../../core/limits.ts";

/** A larger compressed object stays out of SQLite, and is read from its pack in R2. */
export const INLINE_OBJECT_MAX_BYTES = 256 * KIB;

/** A larger file is inflated piece by piece as its reader asks. */
export const WHOLE_INFLATE_MAX_BYTES = 256 * KIB;

/** A longer file or directory name is refused: common file systems cannot hold it. */
export const NAME_MAX_BYTES = 255;

/** A longer or deeper path is refused. macOS ends at 1,024 bytes. */
export const PATH_MAX_BYTES = 1000;
export const PATH_MAX_DEPTH = 100;

/** A longer branch name is refused: a clone keeps it as a file name, and adds ".lock" while writing it. */
export const BRANCH_MAX_BYTES = NAME_MAX_BYTES - ".lock".length;

/** A commit that touches more is refused, since it is built in memory. */
export const COMMIT_MAX_FILES = 20_000;
export const COMMIT_MAX_DIRECTORIES = 20_000;

/** A commit whose new files and rewritten directories hold more is refused. */
export const COMMIT_MAX_BYTES = 24 * MIB;

/** A commit that pushes overtake so often is refused. */
export const COMMIT_MAX_ATTEMPTS = 10;

/** A merge with more bases, counting the bases of its bases, or with a longer list of conflicts, is refused. */
export const MERGE_MAX_BASES = 32;
export const MERGE_REPORT_MAX_BYTES = 4 * MIB;

/** A draft's status lists no more. */
export const DRAFT_LISTED_CHANGES_MAX_COUNT = 1000;

/** A small pack can describe a checkout without end. A listing or a build that meets more than this is refused. */
export const CHECKOUT_MAX_ENTRIES = 300_000;
export const CHECKOUT_MAX_DIRECTORIES = 50_000;
export const CHECKOUT_MAX_BYTES = 2048 * MIB;
export const CHECKOUT_PATH_MAX_BYTES = 4096;

/** Of the list of main's documents, which one message carries. */
export const PROGRAM_LIST_MAX_BYTES = 24 * MIB;

/** A longer line in .gitattributes or .gitmodules is refused. `git fsck` rejects one in the first. */
export const GIT_FILE_LINE_MAX_BYTES = 2047;

/** Ref-log entries that have not reached R2 are sent again after this long. */
export const LOG_RETRY_MS = 30_000;

/** A push with a larger file, pack or count of objects or refs is refused. */
export const OBJECT_MAX_BYTES = 256 * MIB;
export const PACK_MAX_BYTES = 1024 * MIB;
export const PACK_INFLATED_MAX_BYTES = 16 * 1024 * MIB;
export const PACK_MAX_OBJECTS = 300_000;
export const PUSH_MAX_REFS = 4000;

/** One more is refused, since every fetch and push begins with all of them in memory. */
export const REFS_MAX_COUNT = 20_000;

/** A push with a larger directory, of about 100,000 names, is refused, since a directory is parsed whole. */
export const PUSHED_TREE_MAX_BYTES = 4 * MIB;

/** A pack with more parents in one commit, or in all of them, is refused. */
export const COMMIT_MAX_PARENTS = 1000;
export const PACK_MAX_PARENTS = 2 * PACK_MAX_OBJECTS;

/** A larger object is never held in memory, so it can be only a file, and neither a delta nor the base of one. */
export const WHOLE_OBJECT_MAX_BYTES = COMMIT_MAX_BYTES;

/** Pushes of more objects, and fetches of more commits, take turns for the part that fills memory. */
export const SMALL_JOB_MAX_OBJECTS = 5000;
export const SMALL_JOB_MAX_COMMITS = 100;

/** A pack with more of deltas that come before their base is refused. Git itself sends none. */
export const WAITING_DELTAS_MAX_BYTES = 8 * MIB;

/** An object at the end of a longer chain of deltas is stored whole. */
export const DELTA_MAX_DEPTH = 50;

/** What one push or fetch keeps of the objects that it has read. */
export const CONTENT_CACHE_BYTES = 12 * MIB;

/** A clone of fewer objects is as quick to make again. Past the count, the oldest is dropped. */
export const CACHED_CLONE_MIN_OBJECTS = 1000;
export const CACHED_CLONES_MAX_COUNT = 4;
