export const SCHEMA = [
  `
  CREATE TABLE buckets (key TEXT PRIMARY KEY, state TEXT NOT NULL, forget_at INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX buckets_by_age ON buckets (forget_at);

  CREATE TABLE statements (shard TEXT PRIMARY KEY, life INTEGER NOT NULL, count INTEGER NOT NULL) WITHOUT ROWID;

  CREATE TABLE accounts (
    quota TEXT NOT NULL,
    shard TEXT NOT NULL,
    held INTEGER NOT NULL,
    granted INTEGER NOT NULL,
    needs INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    declared INTEGER,
    PRIMARY KEY (quota, shard)
  ) WITHOUT ROWID;
  CREATE INDEX accounts_by_shard ON accounts (shard);
  `,
];
