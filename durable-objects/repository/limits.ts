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

/** A commit whose new files and rewritten directories hold more is refused. A rebuild reads its pack whole. */
export const COMMIT_MAX_BYTES = 24 * MIB;

/** A longer line in .gitattributes or .gitmodules is refused. `git fsck` rejects one in the first. */
export const GIT_FILE_LINE_MAX_BYTES = 2047;

/** Ref-log entries that have not reached R2 are sent again after this long. */
export const LOG_RETRY_MS = 30_000;
