import { refuse } from "../../core/errors.ts";
import { sha256Hex } from "../../core/ids.ts";

/** What a session has already taken, by the key that its sender gave. They last as long as the session. */
export class Receipts {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  find<Receipt>(key: string[], content: unknown): Receipt | undefined {
    const query = "SELECT digest, receipt FROM receipts WHERE key = ?";
    const [row] = this.#sql.exec<{ digest: string; receipt: string }>(query, JSON.stringify(key));
    if (row && row.digest !== digestOf(content))
      refuse("key_reused", "That commandId was used for another command. Give each command its own.");
    return row && JSON.parse(row.receipt);
  }

  add(key: string[], content: unknown, receipt: unknown): void {
    const row = [JSON.stringify(key), digestOf(content), JSON.stringify(receipt)];
    this.#sql.exec("INSERT INTO receipts VALUES (?, ?, ?)", ...row);
  }
}

const digestOf = (content: unknown): string => sha256Hex(JSON.stringify(content));
