export const SCHEMA = [
  `
  -- A row holds the events of one commit, up to the one that it is keyed by.
  CREATE TABLE log (through INTEGER PRIMARY KEY, events TEXT NOT NULL);

  -- The fold of the log up to some event, as JSON in parts.
  CREATE TABLE snapshot (part INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

  -- Those that have left the state.
  CREATE TABLE items (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, json TEXT NOT NULL);
  CREATE TABLE turns (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, json TEXT NOT NULL);

  CREATE TABLE receipts (key TEXT PRIMARY KEY, digest TEXT NOT NULL, receipt TEXT NOT NULL) WITHOUT ROWID;
  `,
];
