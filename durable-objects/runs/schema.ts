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

  CREATE TABLE correlation_keys (key TEXT PRIMARY KEY, run_id TEXT NOT NULL) WITHOUT ROWID;

  CREATE TABLE receipts (
    key TEXT PRIMARY KEY,
    digest TEXT,
    run_ids TEXT NOT NULL,
    expires_at INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX receipts_by_expiry ON receipts (expires_at);

  CREATE TABLE deployments (id TEXT PRIMARY KEY, plan TEXT NOT NULL);

  CREATE TABLE journal (id INTEGER PRIMARY KEY, news TEXT NOT NULL, runs TEXT NOT NULL);
  CREATE TABLE journal_applied (id INTEGER PRIMARY KEY);
  CREATE TABLE refused_news (id INTEGER PRIMARY KEY, retry_at INTEGER NOT NULL, line TEXT NOT NULL);
  `,
];
