// The organization and each project have a cap for each calendar month, and a session one for its whole life. A
// project and a session have a default one until theirs is set or lifted.
import type { ModelCall } from "../../core/models/call.ts";
import { NANO_PER_USD, type Rates } from "../../core/models/price.ts";
import type { CapView } from "../../core/operations/model-costs.ts";

/** With neither, the organization. */
export interface Scope {
  projectId?: string;
  sessionId?: string;
}

export const DEFAULT_PROJECT_CAP_USD = 500;
export const DEFAULT_SESSION_CAP_USD = 50;

/** What the default caps are charged for a model with no price. It is above most models' own. */
export const STAND_IN_RATES: Rates = { inputPerMtok: 10, outputPerMtok: 50, cacheReadPerMtok: 1 };

/** Stored for a cap that has been lifted. */
const LIFTED = -1;

/** A cap that holds for a call. */
export interface Bound {
  scope: Scope;
  capUsd: number;
  leftNano: number;
  isDefault: boolean;
}

export const keyOf = ({ projectId = "", sessionId = "" }: Scope): string => `${projectId}/${sessionId}`;

const monthOf = ({ sessionId }: Scope, atMs: number): string =>
  sessionId ? "" : new Date(atMs).toISOString().slice(0, 7);

export const scopesOf = ({ projectId, rootSessionId }: ModelCall): Scope[] => [
  {},
  { projectId },
  { projectId, sessionId: rootSessionId },
];

export function startOfNextMonth(nowMs: number): number {
  const now = new Date(nowMs);
  return Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1);
}

/** Whoever talks to an agent reads this, so it tells no more than their own session's figures. */
export function describeReached({ scope: { projectId, sessionId }, capUsd, isDefault }: Bound): string {
  const which = isDefault ? "default " : "";
  if (sessionId)
    return `This session has reached its ${which}spending cap of $${capUsd}. It goes on when the cap is raised: \`foldwork caps set USD --session ${sessionId}\`.`;
  const [who, flag] = projectId ? ["project", ""] : ["organization", " --organization"];
  return `The ${who} has reached its ${which}monthly spending cap. The work goes on next month, or when an owner raises the cap: \`foldwork caps set USD${flag}\`.`;
}

export class Caps {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  view(scope: Scope, nowMs: number, budgetUsd?: number): CapView {
    const { capUsd: setUsd, nano } = this.#sql
      .exec<{ capUsd: number | null; nano: number | null }>(
        `SELECT (SELECT usd FROM caps WHERE scope = ?1) AS capUsd,
                (SELECT nano FROM spent WHERE scope = ?1 AND month = ?2) AS nano`,
        keyOf(scope),
        monthOf(scope, nowMs),
      )
      .one();
    const spentUsd = (nano ?? 0) / NANO_PER_USD;
    const chosenUsd = setUsd ?? (scope.sessionId ? budgetUsd : undefined);
    if (chosenUsd !== undefined) return { capUsd: chosenUsd === LIFTED ? null : chosenUsd, spentUsd, isDefault: false };
    const capUsd = scope.sessionId ? DEFAULT_SESSION_CAP_USD : scope.projectId ? DEFAULT_PROJECT_CAP_USD : null;
    return { capUsd, spentUsd, isDefault: true };
  }

  set(scope: Scope, capUsd: number | null): void {
    this.#sql.exec("INSERT OR REPLACE INTO caps VALUES (?, ?)", keyOf(scope), capUsd ?? LIFTED);
  }

  charge(call: ModelCall, nano: number): void {
    if (nano === 0) return;
    for (const scope of scopesOf(call))
      this.#sql.exec(
        "INSERT INTO spent VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET nano = nano + excluded.nano",
        ...[keyOf(scope), monthOf(scope, call.atMs), nano],
      );
  }

  /** The widest first. */
  boundsOf(call: ModelCall, nowMs: number): Bound[] {
    return scopesOf(call).flatMap((scope) => {
      const { capUsd, spentUsd, isDefault } = this.view(scope, nowMs, call.budgetUsd);
      return capUsd === null
        ? []
        : { scope, capUsd, isDefault, leftNano: Math.round((capUsd - spentUsd) * NANO_PER_USD) };
    });
  }

  pause(call: ModelCall): void {
    this.#sql.exec("INSERT OR REPLACE INTO paused VALUES (?, ?)", call.sessionId, JSON.stringify(call));
  }

  /** A session that has been paused again since stays so. */
  unpause({ sessionId, id }: ModelCall): void {
    this.#sql.exec("DELETE FROM paused WHERE sessionId = ? AND call ->> 'id' = ?", sessionId, id);
  }

  /** The cap with the least left, of those that hold for a session that waits. */
  boundOfPaused(sessionId: string, nowMs: number): Bound | undefined {
    const [row] = this.#sql.exec<{ call: string }>("SELECT call FROM paused WHERE sessionId = ?", sessionId).toArray();
    return row && this.boundsOf(JSON.parse(row.call), nowMs).sort((one, other) => one.leftNano - other.leftNano)[0];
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
