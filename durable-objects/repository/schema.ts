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
  `
  -- sequence is that of the ref-log entry that made the pack visible. Its objects' rowids are above after_position.
  CREATE TABLE packs (number INTEGER PRIMARY KEY, id TEXT NOT NULL, after_position INTEGER NOT NULL, sequence INTEGER) STRICT;
  CREATE INDEX staged_packs ON packs (number) WHERE sequence IS NULL;
  INSERT INTO packs SELECT min(rowid), pack_id, 0, 0 FROM objects GROUP BY pack_id;

  -- With a base_id, compressed is a delta, which inflates to data_size.
  CREATE TABLE packed_objects (
    id TEXT NOT NULL,
    pack INTEGER NOT NULL,
    type TEXT NOT NULL,
    size INTEGER NOT NULL,
    base_id TEXT,
    data_size INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    pack_offset INTEGER NOT NULL,
    compressed_size INTEGER NOT NULL,
    compressed BLOB,
    UNIQUE (id, pack)
  ) STRICT;
  INSERT INTO packed_objects
    SELECT objects.id, number, type, size, NULL, size, 0, pack_offset, compressed_size, compressed
    FROM objects JOIN packs ON packs.id = pack_id ORDER BY objects.rowid;
  DROP TABLE objects;
  ALTER TABLE packed_objects RENAME TO objects;

  ALTER TABLE refs ADD COLUMN peeled_id TEXT;
  `,
  `
  -- A draft's pack never gets a sequence, and so is visible to its owner alone.
  ALTER TABLE packs ADD COLUMN owner TEXT;
  DROP INDEX staged_packs;
  CREATE INDEX staged_packs ON packs (number) WHERE sequence IS NULL AND owner IS NULL;
  `,
];
