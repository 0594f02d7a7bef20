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
  `
  CREATE TABLE memberships (member_id TEXT PRIMARY KEY, holding TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE tokens (id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, token TEXT NOT NULL, last_used_at INTEGER);

  CREATE TABLE member_enablements (
    workflow_name TEXT NOT NULL,
    member_id TEXT NOT NULL,
    deployment_id TEXT NOT NULL,
    member TEXT NOT NULL,
    PRIMARY KEY (workflow_name, member_id)
  ) WITHOUT ROWID;

  CREATE TABLE consents (
    deployment_id TEXT NOT NULL,
    workflow_name TEXT NOT NULL,
    PRIMARY KEY (deployment_id, workflow_name)
  ) WITHOUT ROWID;
  `,
  `
  CREATE TABLE disabled_workflows (workflow_name TEXT PRIMARY KEY) WITHOUT ROWID;

  CREATE TABLE member_consents (
    member_id TEXT NOT NULL,
    workflow_name TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    PRIMARY KEY (member_id, workflow_name, commit_sha)
  ) WITHOUT ROWID;
  INSERT INTO member_consents
    SELECT member_id, workflow_name, commit_sha FROM member_enablements JOIN deployments ON id = deployment_id;
  `,
  `
  CREATE TABLE draft_slots (slot INTEGER PRIMARY KEY, member_id TEXT NOT NULL, is_owner INTEGER NOT NULL);

  CREATE TABLE draft_builds (id TEXT NOT NULL UNIQUE, slot INTEGER NOT NULL, commit_sha TEXT NOT NULL, build TEXT NOT NULL);
  CREATE INDEX draft_builds_of_slot ON draft_builds (slot, commit_sha);
  `,
  `
  CREATE TABLE schedules (key TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, wake_at INTEGER, state TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX schedules_by_wake ON schedules (wake_at);
  `,
  `
  CREATE TABLE sessions (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    created_by TEXT NOT NULL,
    is_archived INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    summary TEXT NOT NULL
  );
  CREATE INDEX sessions_by_state ON sessions (is_archived);
  CREATE INDEX sessions_by_creator ON sessions (created_by, is_archived);
  CREATE TABLE working_sessions (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created_by TEXT NOT NULL);
  `,
  `
  ALTER TABLE sessions ADD COLUMN origin_id TEXT;
  ALTER TABLE sessions ADD COLUMN archived_at_ms INTEGER;
  CREATE INDEX sessions_by_origin ON sessions (origin_id);
  CREATE INDEX sessions_by_archiving ON sessions (archived_at_ms) WHERE archived_at_ms IS NOT NULL;
  -- Where each was in the list, for a cursor that names it.
  CREATE TABLE deleted_sessions (id TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID;
  `,
  "CREATE INDEX sessions_by_parent ON sessions (coalesce(summary ->> 'parentId', 'none'), is_archived);",
  "ALTER TABLE builds ADD COLUMN graphs_hash TEXT;",
];
