export const SCHEMA = [
  `
  CREATE TABLE providers (
    name TEXT PRIMARY KEY,
    api TEXT NOT NULL,
    baseUrl TEXT NOT NULL,
    mayReachPrivate INTEGER NOT NULL,
    sealed TEXT NOT NULL,
    updatedAt TEXT NOT NULL
  );
  `,
  `
  CREATE TABLE prices (name TEXT PRIMARY KEY, price TEXT NOT NULL) WITHOUT ROWID;

  CREATE TABLE calls (
    projectId TEXT NOT NULL,
    id TEXT NOT NULL,
    at TEXT NOT NULL,
    sessionId TEXT NOT NULL,
    turnId TEXT NOT NULL,
    callerId TEXT NOT NULL,
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    revision INTEGER NOT NULL,
    isComplete INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cacheRead INTEGER NOT NULL,
    cacheWrite INTEGER NOT NULL,
    cacheWrite1h INTEGER NOT NULL,
    costNano INTEGER,
    PRIMARY KEY (projectId, id)
  ) WITHOUT ROWID;
  CREATE INDEX calls_by_session ON calls (projectId, sessionId, id);

  CREATE TABLE days (
    projectId TEXT NOT NULL,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    calls INTEGER NOT NULL,
    inputTokens INTEGER NOT NULL,
    outputTokens INTEGER NOT NULL,
    cacheReadTokens INTEGER NOT NULL,
    cacheWriteTokens INTEGER NOT NULL,
    costNano INTEGER NOT NULL,
    unpricedCalls INTEGER NOT NULL,
    PRIMARY KEY (projectId, day, model)
  ) WITHOUT ROWID;

  CREATE TABLE spent (scope TEXT NOT NULL, month TEXT NOT NULL, nano INTEGER NOT NULL, PRIMARY KEY (scope, month)) WITHOUT ROWID;
  CREATE TABLE caps (scope TEXT PRIMARY KEY, usd REAL NOT NULL) WITHOUT ROWID;
  CREATE TABLE paused (sessionId TEXT PRIMARY KEY, call TEXT NOT NULL) WITHOUT ROWID;
  `,
  // What the caps were charged beyond costNano.
  "ALTER TABLE calls ADD COLUMN untoldNano INTEGER NOT NULL DEFAULT 0",
];
