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
];
