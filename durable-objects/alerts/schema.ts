export const SCHEMA = [
  `
  CREATE TABLE topics (key TEXT PRIMARY KEY, due_at INTEGER NOT NULL, topic TEXT NOT NULL) WITHOUT ROWID;
  `,
  `
  CREATE TABLE alerts (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    alert TEXT NOT NULL
  );

  CREATE TABLE channels (name TEXT PRIMARY KEY, channel TEXT NOT NULL) WITHOUT ROWID;

  CREATE TABLE deliveries (
    channel_name TEXT NOT NULL REFERENCES channels ON DELETE CASCADE,
    alert_id TEXT NOT NULL REFERENCES alerts (id) ON DELETE CASCADE,
    attempts INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    UNIQUE (alert_id, channel_name)
  );
  CREATE INDEX deliveries_by_due_time ON deliveries (channel_name, due_at);

  CREATE TABLE sealed (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
  );
  `,
  `
  CREATE TABLE waiting (id TEXT PRIMARY KEY, owner TEXT NOT NULL, entry TEXT NOT NULL);
  CREATE INDEX waiting_by_owner ON waiting (owner);
  CREATE TABLE audience (key TEXT NOT NULL, place TEXT NOT NULL, PRIMARY KEY (key, place)) WITHOUT ROWID;
  CREATE TABLE owners (owner TEXT PRIMARY KEY, version_ms INTEGER NOT NULL) WITHOUT ROWID;

  CREATE TABLE push_rounds (
    id INTEGER PRIMARY KEY,
    round TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    due_at INTEGER NOT NULL
  );
  `,
];
