// The organization and each project have a cap for each calendar month, and a session one for its whole life. A cap
// is checked before a call, so those in flight can pass it.
import type { ModelCall } from "../../core/models/call.ts";
import { NANO_PER_USD } from "../../core/models/price.ts";
import type { CapView } from "../../core/operations/model-costs.ts";

/** With neither, the organization. */
export interface Scope {
  projectId?: string;
  sessionId?: string;
}

const keyOf = ({ projectId = "", sessionId = "" }: Scope): string => `${projectId}/${sessionId}`;

const monthOf = ({ sessionId }: Scope, atMs: number): string =>
  sessionId ? "" : new Date(atMs).toISOString().slice(0, 7);

const scopesOf = ({ projectId, rootSessionId }: ModelCall): Scope[] => [
  {},
  { projectId },
  { projectId, sessionId: rootSessionId },
];

export function startOfNextMonth(nowMs: number): number {
  const now = new Date(nowMs);
  return Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1);
}

/** Whoever talks to an agent reads this, so it tells no more than their own session's figures. */
function describeReached({ projectId, sessionId }: Scope, capUsd: number): string {
  if (sessionId)
    return `This session has reached its spending cap of $${capUsd}. It goes on when the cap is raised: \`foldwork caps set USD --session ${sessionId}\`.`;
  const [who, flag] = projectId ? ["project", ""] : ["organization", " --organization"];
  return `The ${who} has reached its monthly spending cap. The work goes on next month, or when an owner raises the cap: \`foldwork caps set USD${flag}\`.`;
}

export class Caps {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  view(scope: Scope, nowMs: number): CapView {
    const { capUsd, nano } = this.#sql
      .exec<{ capUsd: number | null; nano: number | null }>(
        `SELECT (SELECT usd FROM caps WHERE scope = ?1) AS capUsd,
                (SELECT nano FROM spent WHERE scope = ?1 AND month = ?2) AS nano`,
        keyOf(scope),
        monthOf(scope, nowMs),
      )
      .one();
    return { capUsd, spentUsd: (nano ?? 0) / NANO_PER_USD };
  }

  set(scope: Scope, capUsd: number | null): void {
    if (capUsd === null) this.#sql.exec("DELETE FROM caps WHERE scope = ?", keyOf(scope));
    else this.#sql.exec("INSERT OR REPLACE INTO caps VALUES (?, ?)", keyOf(scope), capUsd);
  }

  charge(call: ModelCall, nano: number): void {
    if (nano === 0) return;
    for (const scope of scopesOf(call))
      this.#sql.exec(
        "INSERT INTO spent VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET nano = nano + excluded.nano",
        ...[keyOf(scope), monthOf(scope, call.atMs), nano],
      );
  }

  /** `reached` tells of the widest cap that is. */
  standingOf(call: ModelCall, nowMs: number): { isUnderCap: boolean; reached?: string } {
    let isUnderCap = false;
    for (const scope of scopesOf(call)) {
      const view = this.view(scope, nowMs);
      const capUsd = view.capUsd ?? (scope.sessionId ? call.budgetUsd : undefined);
      if (capUsd === undefined) continue;
      isUnderCap = true;
      if (view.spentUsd >= capUsd) return { isUnderCap, reached: describeReached(scope, capUsd) };
    }
    return { isUnderCap };
  }

  pause(call: ModelCall): void {
    this.#sql.exec("INSERT OR REPLACE INTO paused VALUES (?, ?)", call.sessionId, JSON.stringify(call));
  }

  /** A session that has been paused again since stays so. */
  unpause({ sessionId, id }: ModelCall): void {
    this.#sql.exec("DELETE FROM paused WHERE sessionId = ? AND call ->> 'id' = ?", sessionId, id);
  }

  hasPaused(): boolean {
    return this.#sql.exec("SELECT 1 FROM paused LIMIT 1").toArray().length > 0;
  }

  /** For each session that waits, the call that was refused. */
  paused(): ModelCall[] {
    const rows = this.#sql.exec<{ call: string }>("SELECT call FROM paused").toArray();
    return rows.map(({ call }) => JSON.parse(call));
  }
}
