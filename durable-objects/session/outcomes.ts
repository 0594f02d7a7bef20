// How each approval ended, on its way to the project's audit log.
import { type AuditEntry, auditOfCall } from "../../core/audit.ts";
import type { SessionRequest } from "../../core/sessions/state.ts";
import type { Log } from "./log.ts";

const KEY = "outcomes";

export class Outcomes {
  readonly #log: Log;
  readonly #kv: SyncKvStorage;

  constructor(log: Log, kv: SyncKvStorage) {
    this.#log = log;
    this.#kv = kv;
  }

  get due(): AuditEntry[] {
    return this.#kv.get<AuditEntry[]>(KEY) ?? [];
  }

  /** Call it inside a commit, around what may end an approval. */
  noteDuring(write: () => void): void {
    const log = this.#log;
    const before = log.state.requests.filter(({ kind, status }) => kind === "approval" && status === "pending");
    write();
    const ended = before.flatMap((request) => {
      const now = log.state.requests.find(({ id }) => id === request.id);
      return now?.status === "pending" ? [] : this.#entryOf(now ?? request);
    });
    if (ended.length > 0) this.#kv.put(KEY, [...this.due, ...ended]);
  }

  async deliver(send: (entries: AuditEntry[]) => Promise<void>): Promise<void> {
    const { due } = this;
    if (due.length === 0) return;
    await send(due);
    this.#kv.put(KEY, this.due.slice(due.length));
  }

  #entryOf({ id: requestId, turnId, call, text, response, respondedBy }: SessionRequest): AuditEntry {
    const sessionId = this.#log.state.id;
    const senderId = String(this.#log.turn(turnId)?.sentBy.id);
    const outcome = response ? (response.approved ? "approved" : "denied") : "unanswered";
    const actor = respondedBy ? { id: respondedBy.id } : { id: senderId, sessionId };
    return auditOfCall(actor, `agent.${outcome}`, sessionId, text, { tool: call?.tool, turnId, requestId, senderId });
  }
}
