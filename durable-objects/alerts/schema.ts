export const SCHEMA = [
  `
  CREATE TABLE topics (key TEXT PRIMARY KEY, due_at INTEGER NOT NULL, topic TEXT NOT NULL) WITHOUT ROWID;
  `,
];
