// What members' drafts were built into, for test runs. None of it is a deployment: it never goes live, nothing can be
// enabled on it, and a deploy of the same commit builds it again, away from the member's sandbox.
import { refuse } from "../../core/errors.ts";
import { newId, SLOT_COUNT } from "../../core/ids.ts";
import type { Enabler } from "../../core/routing.ts";
import type { Build, Deployment } from "./deployments.ts";

/** One more member is refused, since a list of runs asks each one's shard. */
const SLOTS_MAX_COUNT = 500;
/** A member's older builds are forgotten, and a run that still waits on one fails. */
const KEPT_BUILDS_MAX_COUNT = 100;

export interface DraftBuild {
  slot: number;
  deployment: Deployment;
}

/** Whose code a slot runs. An agent's has no internet, and its runs can only read. */
export type Drafter = "owner" | "member" | "agent";

const AGENT_PREFIX = "agent of ";

export const agentsDrafter = (senderId: string): Enabler => ({ id: AGENT_PREFIX + senderId, isOwner: false });

export class DraftBuilds {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  slots(): number[] {
    return Array.from(
      this.#sql.exec<{ slot: number }>("SELECT slot FROM draft_slots ORDER BY slot"),
      ({ slot }) => slot,
    );
  }

  /** One who is no longer an owner gets another, since the first one's sandbox may still be on the operator's network. */
  slotOf({ id, isOwner }: Enabler): number | undefined {
    const query = "SELECT slot FROM draft_slots WHERE member_id = ? AND is_owner = ?";
    return this.#sql.exec<{ slot: number }>(query, id, Number(isOwner)).toArray()[0]?.slot;
  }

  assign({ id, isOwner }: Enabler): number {
    const query = "INSERT INTO draft_slots VALUES (? + (SELECT count(*) FROM draft_slots), ?, ?) RETURNING slot";
    const { slot } = this.#sql.exec<{ slot: number }>(query, SLOT_COUNT, id, Number(isOwner)).one();
    if (slot >= SLOT_COUNT + SLOTS_MAX_COUNT)
      refuse("too_large", `At most ${SLOTS_MAX_COUNT} members and tokens of a project can run drafts.`);
    return slot;
  }

  drafterOf(slot: number): Drafter {
    const query = "SELECT member_id, is_owner FROM draft_slots WHERE slot = ?";
    const row = this.#sql.exec<{ member_id: string; is_owner: number }>(query, slot).one();
    return row.member_id.startsWith(AGENT_PREFIX) ? "agent" : row.is_owner ? "owner" : "member";
  }

  isAgents(id: string): boolean {
    const [row] = this.#sql.exec<{ slot: number }>("SELECT slot FROM draft_builds WHERE id = ?", id);
    return row !== undefined && this.drafterOf(row.slot) === "agent";
  }

  ofCommit(slot: number, commitSha: string): Deployment | undefined {
    return this.#first("slot = ? AND commit_sha = ?", slot, commitSha);
  }

  get(id: string): Deployment | undefined {
    return this.#first("id = ?", id);
  }

  /** A sandbox says which one it wants, so it is held to its own member's. */
  getInSlot(slot: number, id: string): Deployment {
    return (
      this.#first("slot = ? AND id = ?", slot, id) ??
      refuse("not_found", "This build of the draft is no longer kept. Start a new run.")
    );
  }

  add(slot: number, build: Build): Deployment {
    const id = newId("draft");
    this.#sql.exec("INSERT INTO draft_builds VALUES (?, ?, ?, ?)", id, slot, build.commitSha, JSON.stringify(build));
    const older = "SELECT rowid FROM draft_builds WHERE slot = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?";
    this.#sql.exec(`DELETE FROM draft_builds WHERE rowid IN (${older})`, slot, KEPT_BUILDS_MAX_COUNT);
    return { id, ...build };
  }

  #first(condition: string, ...bindings: (string | number)[]): Deployment | undefined {
    const query = `SELECT id, build FROM draft_builds WHERE ${condition} LIMIT 1`;
    const [row] = this.#sql.exec<{ id: string; build: string }>(query, ...bindings).toArray();
    return row && { id: row.id, ...JSON.parse(row.build) };
  }
}
