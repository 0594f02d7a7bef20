export const SCHEMA = [
  `
  CREATE TABLE connections (
    member_id TEXT NOT NULL,
    name TEXT NOT NULL,
    settings TEXT NOT NULL,
    projects TEXT,
    sealed TEXT,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (member_id, name)
  );

  CREATE TABLE authorizations (
    state TEXT PRIMARY KEY,
    pending TEXT NOT NULL,
    expires_at INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX authorizations_by_age ON authorizations (expires_at);
  `,
  `
  CREATE TABLE consents (
    member_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    hash TEXT NOT NULL,
    agreed_at TEXT NOT NULL,
    PRIMARY KEY (member_id, agent)
  ) WITHOUT ROWID;
  `,
];
