export const SCHEMA = [
  `
  CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    deployment_id TEXT NOT NULL,
    lane TEXT,
    due_at INTEGER,
    state TEXT NOT NULL,
    value TEXT NOT NULL,
    input TEXT NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX runs_by_lane ON runs (lane, due_at) WHERE lane IS NOT NULL;

  CREATE TABLE live_count (id INTEGER PRIMARY KEY, count INTEGER NOT NULL);

  CREATE TABLE keys (key TEXT NOT NULL, run_id TEXT NOT NULL, PRIMARY KEY (key, run_id)) WITHOUT ROWID;

  CREATE TABLE signals (run_id TEXT NOT NULL, name TEXT NOT NULL, position INTEGER NOT NULL, value TEXT NOT NULL);
  CREATE INDEX signals_by_name ON signals (run_id, name, position);

  CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL,
    name TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    part TEXT NOT NULL
  );
  CREATE INDEX records_by_name ON records (run_id, name);
  CREATE INDEX records_by_sequence ON records (run_id, sequence);
  CREATE TABLE kept_records (run_id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX kept_records_by_expiry ON kept_records (expires_at);

  CREATE TABLE receipts (
    key TEXT PRIMARY KEY,
    digest TEXT,
    answer TEXT NOT NULL,
    expires_at INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX receipts_by_expiry ON receipts (expires_at);

  CREATE TABLE deployments (id TEXT PRIMARY KEY, plan TEXT NOT NULL);

  CREATE TABLE journal (id INTEGER PRIMARY KEY, news TEXT NOT NULL, runs TEXT NOT NULL);
  CREATE TABLE journal_applied (id INTEGER PRIMARY KEY);
  CREATE TABLE refused_news (id INTEGER PRIMARY KEY, retry_at INTEGER NOT NULL, line TEXT NOT NULL);
  `,
];
