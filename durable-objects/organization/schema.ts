export const SCHEMA = [
  `
  CREATE TABLE buckets (key TEXT PRIMARY KEY, state TEXT NOT NULL, forget_at INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX buckets_by_age ON buckets (forget_at);
  `,
];
