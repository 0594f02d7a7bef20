export const SCHEMA = [
  `
  -- compressed is the object's zlib stream as its pack holds it at pack_offset, or NULL when it is too large for a row.
  CREATE TABLE objects (
    id TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    size INTEGER NOT NULL,
    pack_id TEXT NOT NULL,
    pack_offset INTEGER NOT NULL,
    compressed_size INTEGER NOT NULL,
    compressed BLOB
  ) STRICT;

  -- A commit's generation is one more than the highest of its parents, and 1 without any. parent_ids is JSON.
  CREATE TABLE commits (
    id TEXT PRIMARY KEY,
    tree_id TEXT NOT NULL,
    parent_ids TEXT NOT NULL,
    generation INTEGER NOT NULL,
    committed_at_seconds INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE refs (name TEXT PRIMARY KEY, target_id TEXT NOT NULL) STRICT, WITHOUT ROWID;

  -- The end of the ref log that R2 may not have yet.
  CREATE TABLE unsaved_log (sequence INTEGER PRIMARY KEY, entry TEXT NOT NULL) STRICT;
  `,
];
