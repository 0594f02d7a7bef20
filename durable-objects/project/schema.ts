export const SCHEMA = [
  `
  CREATE TABLE builds (commit_sha TEXT PRIMARY KEY, bundle_hash TEXT NOT NULL, manifest TEXT NOT NULL);

  CREATE TABLE deployments (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    commit_sha TEXT NOT NULL REFERENCES builds,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL
  );

  CREATE TABLE enablements (workflow_name TEXT PRIMARY KEY, deployment_id TEXT NOT NULL, digest TEXT NOT NULL);

  CREATE TABLE sealed (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
  );
  `,
];
