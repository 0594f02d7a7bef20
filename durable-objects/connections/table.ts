import QuickLRU from "quick-lru";
import type { Credential } from "../../core/connections/credential.ts";
import type { Settings } from "../../core/connections/settings.ts";
import { refuse } from "../../core/errors.ts";
import { CONNECTIONS_MAX_COUNT, KIB, OWN_CONNECTIONS_MAX_COUNT } from "../../core/limits.ts";
import type { ResealCount, Sealer } from "../../core/sealing.ts";

const RESEAL_MAX_VALUES = 1000;

export interface Key {
  /** Empty for one that belongs to the project or the organization itself. */
  memberId: string;
  name: string;
}

export interface Row extends Key {
  settings: Settings;
  projects?: string[];
  sealed?: string;
  updatedAtMs: number;
}

/** What is sealed. */
export interface Held {
  /** New each time that somebody supplies a credential, so that a renewal of the last one cannot overwrite it. */
  id: string;
  destination: string;
  credential: Credential;
  /** A little before the access token expires. */
  renewAtMs?: number;
  /** When the service's refusal of a token last led to a new one. */
  forcedAtMs?: number;
  isExpired?: boolean;
  /** A digest of the OAuth client and settings with which a renewal gave the token, or found the grant dead. */
  terms?: string;
}

type Stored = {
  member_id: string;
  name: string;
  settings: string;
  projects: string | null;
  sealed: string | null;
  updated_at: number;
};

/** An alias's settings are read again for each name under it. The text is the key, so none is ever stale. */
const parsedSettings = new QuickLRU<string, Settings>({ maxSize: 8 });

function settingsOf(text: string): Settings {
  const settings = parsedSettings.get(text) ?? JSON.parse(text);
  if (text.length > 4 * KIB) parsedSettings.set(text, settings);
  return settings;
}

function rowOf({ member_id, name, settings, projects, sealed, updated_at }: Stored): Row {
  return {
    memberId: member_id,
    name,
    settings: settingsOf(settings),
    projects: projects === null ? undefined : JSON.parse(projects),
    sealed: sealed ?? undefined,
    updatedAtMs: updated_at,
  };
}

export class ConnectionTable {
  readonly #sql: SqlStorage;
  readonly #kv: SyncKvStorage;
  readonly #sealer: Sealer;
  readonly #scopeId: string;

  constructor({ sql, kv }: DurableObjectStorage, sealer: Sealer, scopeId: string) {
    this.#sql = sql;
    this.#kv = kv;
    this.#sealer = sealer;
    this.#scopeId = scopeId;
  }

  get({ memberId, name }: Key): Row | undefined {
    const [stored] = this.#sql.exec<Stored>(
      "SELECT * FROM connections WHERE member_id = ? AND name = ?",
      memberId,
      name,
    );
    return stored && rowOf(stored);
  }

  /** With a `projectId`, only those that are shared with it. */
  list(memberId: string, after: string, limit: number, projectId = ""): Row[] {
    const rows = this.#sql.exec<Stored>(
      `SELECT * FROM connections WHERE member_id = ?1 AND name > ?2
         AND (?4 = '' OR EXISTS (SELECT 1 FROM json_each(projects) WHERE value = ?4)) ORDER BY name LIMIT ?3`,
      memberId,
      after,
      limit,
      projectId,
    );
    return Array.from(rows, rowOf);
  }

  put(row: Row): void {
    const { memberId, name, settings, projects, sealed = null, updatedAtMs } = row;
    if (!this.get(row)) this.#count(memberId, 1);
    this.#sql.exec(
      "INSERT OR REPLACE INTO connections VALUES (?, ?, ?, ?, ?, ?)",
      memberId,
      name,
      JSON.stringify(settings),
      projects ? JSON.stringify(projects) : null,
      sealed,
      updatedAtMs,
    );
  }

  delete({ memberId, name }: Row): void {
    this.#sql.exec("DELETE FROM connections WHERE member_id = ? AND name = ?", memberId, name);
    this.#count(memberId, -1);
  }

  seal(key: Key, held: Held): string {
    return this.#sealer.seal(JSON.stringify(held), this.#purpose(key));
  }

  /** Undefined also where its master key is lost, so that the connection can still be listed and given another. */
  open(row: Row): Held | undefined {
    try {
      return row.sealed ? JSON.parse(this.#sealer.open(row.sealed, this.#purpose(row))) : undefined;
    } catch {
      return undefined;
    }
  }

  reseal(): ResealCount {
    const stale = this.#sql
      .exec<{ memberId: string; name: string }>(
        "SELECT member_id AS memberId, name FROM connections WHERE instr(sealed, ?) != 1",
        this.#sealer.prefix,
      )
      .toArray();
    let resealed = 0;
    for (const key of stale) {
      const sealed = this.#sealer.reseal(this.get(key)?.sealed ?? "", this.#purpose(key));
      if (!sealed) continue;
      this.#sql.exec(
        "UPDATE connections SET sealed = ? WHERE member_id = ? AND name = ?",
        sealed,
        key.memberId,
        key.name,
      );
      if (++resealed === RESEAL_MAX_VALUES) break;
    }
    return { resealed, left: stale.length - resealed };
  }

  #count(memberId: string, change: number): void {
    const count = (this.#kv.get<number>(`count ${memberId}`) ?? 0) + change;
    const maxCount = memberId ? OWN_CONNECTIONS_MAX_COUNT : CONNECTIONS_MAX_COUNT;
    if (count > maxCount) refuse("too_large", `The limit is ${maxCount} connections. Delete some first.`);
    this.#kv.put(`count ${memberId}`, count);
  }

  #purpose({ memberId, name }: Key): string {
    return `connection ${JSON.stringify(name)} of ${memberId || "all"} in ${this.#scopeId}`;
  }
}
