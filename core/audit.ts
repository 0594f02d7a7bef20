// The audit log. An entry is stored in the transaction of the change that it tells of, and never changes. A project's
// entries are in its region; an organization's own, such as of its members, are in the directory.
import { randomBytes } from "node:crypto";
import type { BatchItem } from "drizzle-orm/batch";
import type { Database } from "./database.ts";
import { cut } from "./json.ts";
import { organizationAudit } from "./schema/directory.ts";
import { projectAudit } from "./schema/region.ts";

/** A member's or a token's id, and the run or the agent's session that acted for it, if one did. */
export interface Actor {
  id: string;
  runId?: string;
  /** For a run that a trigger began, and its family: the enabled workflow. */
  enabledAs?: string;
  sessionId?: string;
}

export interface AuditEntry {
  /** Sorts by time. */
  id: string;
  atMs: number;
  actor: Actor;
  /** As `thing.verb`, such as "token.revoked". */
  action: string;
  target: string;
  /** Never a secret's value. */
  details?: Record<string, unknown>;
}

/** Orders the entries of one millisecond. */
let count = 0;

export function auditIdAt(atMs: number, suffix: string): string {
  return `aud_${atMs.toString(16).padStart(12, "0")}${suffix}`;
}

export function auditEntry(actor: Actor, action: string, target: string, details?: AuditEntry["details"]): AuditEntry {
  const atMs = Date.now();
  const suffix = (count++ % 0x1000000).toString(16).padStart(6, "0") + randomBytes(6).toString("hex");
  return { id: auditIdAt(atMs, suffix), atMs, actor, action, target, details };
}

/** The commit itself has the rest. */
const AUDITED_PATHS_MAX_COUNT = 200;

export function auditOfRoles(actor: Actor, paths: string[], commitSha: string): AuditEntry {
  return auditEntry(actor, "roles.changed", commitSha, { paths: paths.slice(0, AUDITED_PATHS_MAX_COUNT) });
}

/** The session's request has all of it. */
const AUDITED_TEXT_MAX_CHARACTERS = 2000;

/** Of what an agent's call would do outside its sandbox, in the words of its approval. */
export function auditOfCall(
  actor: Actor,
  action: string,
  sessionId: string,
  text: string,
  details: object,
): AuditEntry {
  // The rest may be a document's text or a run's input, which a reader of this log need not be allowed.
  const what = cut(text.split("\n\n", 1).join(), AUDITED_TEXT_MAX_CHARACTERS);
  return auditEntry(actor, action, sessionId, { ...details, what });
}

/** `scopeId` is a project's id or an organization's. */
export function auditTableOf(scopeId: string): typeof projectAudit {
  return scopeId.startsWith("org_") ? (organizationAudit as unknown as typeof projectAudit) : projectAudit;
}

/** A statement for `batch`, which can be repeated. */
export function insertAudit(
  database: Database,
  scopeId: string,
  entries: AuditEntry[],
): BatchItem<"pg"> & PromiseLike<unknown> {
  const rows = entries.map((entry) => ({ scopeId, id: entry.id, action: entry.action, entry: JSON.stringify(entry) }));
  return database.insert(auditTableOf(scopeId)).values(rows).onConflictDoNothing();
}
