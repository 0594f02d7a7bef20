// Calls that wait for a person. An ask lives as long as the call that waits for it, so it is kept in memory: a reset
// cuts off both, and the call was not made. Its outcome is in the audit log before the call goes on.

import { aliasOf } from "../../core/access/access.ts";
import { type ToolPolicy, verdictOf } from "../../core/access/tool-policy.ts";
import { auditEntry } from "../../core/audit.ts";
import type { Caller } from "../../core/caller.ts";
import { approverNamesOf } from "../../core/engine/approvers.ts";
import { refuse } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { type Waiting as Entry, entryIdOf } from "../../core/inbox.ts";
import { ASKS_MAX_COUNT, ASKS_MAX_PER_CALLER } from "../../core/limits.ts";
import type { AskView, ConnectionView } from "../../core/operations/connections.ts";
import type { PolicyAsk } from "../../core/sessions/approvals.ts";
import type { Sender } from "../../core/sessions/state.ts";
import type { AuditOutbox } from "../shared/audit-outbox.ts";

export interface Ask extends Omit<AskView, "id" | "args"> {
  /** JSON. */
  args: string;
  owner: ConnectionView["owner"];
  approvers?: string[];
  /** Whether the caller's roles ask, whatever the connection does. */
  isByRole: boolean;
  /** Known only to its caller, who may get the answer elsewhere. */
  key?: string;
}

export interface Answerer {
  caller: Caller;
  isOwner: boolean;
  /** The project's connections. */
  mayManage: boolean;
  /** Of its roles, by alias. */
  toolPolicies: ReadonlyMap<string, ToolPolicy[]>;
}

export type Outcome = "allowed" | "denied" | "unanswered";

export interface Settled {
  outcome: Outcome;
  /** Absent where nobody answered. */
  by?: Sender;
}

interface Waiting {
  ask: Ask;
  settle(outcome: Outcome, by?: Sender): void;
}

export function mayAnswer(ask: PolicyAsk, { caller, isOwner, mayManage, toolPolicies }: Answerer): boolean {
  // Nobody lifts a limit of their own role, for themselves or for another who has it.
  const isLimited = verdictOf(toolPolicies.get(aliasOf(ask.connection)) ?? [], ask.action) !== "allow";
  if (isLimited || (ask.isByRole && caller.id === ask.caller.id)) return false;
  if (ask.approvers) return approverNamesOf(caller).some((name) => ask.approvers?.includes(name));
  if (ask.owner === "organization") return isOwner;
  return ask.owner === "member" && !ask.isByRole ? caller.id === ask.caller.id : mayManage;
}

export class Asks {
  readonly #audit: AuditOutbox;
  readonly #waiting = new Map<string, Waiting>();
  readonly #changed: () => void;
  #count = 0;

  constructor(audit: AuditOutbox, changed: () => void) {
    this.#audit = audit;
    this.#changed = changed;
  }

  wait(ask: Ask): Promise<Settled> {
    const { connection, action, caller, runId, sessionId } = ask;
    const ofCaller = [...this.#waiting.values()].filter((other) => other.ask.caller.id === caller.id);
    if (this.#waiting.size >= ASKS_MAX_COUNT || ofCaller.length >= ASKS_MAX_PER_CALLER)
      refuse("over_limit", "Too many calls wait for an answer already. Try again once some have been answered.");
    // It sorts by age.
    const id = newId(`ask_${(this.#count++).toString(16).padStart(8, "0")}`);
    return new Promise((resolve) => {
      const settle: Waiting["settle"] = (outcome, by) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        this.#audit.add(
          auditEntry({ id: by?.id ?? "gateway" }, `ask.${outcome}`, connection, {
            askId: id,
            action,
            callerId: caller.id,
            runId,
            sessionId,
          }),
        );
        this.#changed();
        resolve({ outcome, by });
      };
      const timer = setTimeout(() => settle("unanswered"), Date.parse(ask.expiresAt) - Date.now());
      this.#waiting.set(id, { ask, settle });
      this.#changed();
    });
  }

  get(id: string): (Ask & { id: string }) | undefined {
    const waiting = this.#waiting.get(id);
    return waiting && { id, ...waiting.ask };
  }

  /** Without their arguments, which are never stored. */
  entries(): Entry[] {
    return Array.from(this.#waiting, ([askId, { ask }]) => {
      const { connection, action, owner, approvers, isByRole, caller } = ask;
      const policy = { connection, action, owner, approvers, isByRole, caller: { id: caller.id } };
      return { kind: "ask", id: entryIdOf("asks", askId), title: `Allow ${action} on ${connection}?`, askId, policy };
    });
  }

  list(by: Answerer, after: string, limit: number): (Ask & { id: string })[] {
    const open = [...this.#waiting].filter(([id, { ask }]) => id > after && mayAnswer(ask, by));
    return open.slice(0, limit).map(([id, { ask }]) => ({ id, ...ask }));
  }

  /** With an answer whose giver its caller has checked. One that has an outcome keeps it. */
  settle(key: string, outcome: Outcome, by?: Sender): void {
    [...this.#waiting.values()].find(({ ask }) => ask.key === key)?.settle(outcome, by);
  }

  answer(id: string, allowed: boolean, by: Answerer): void {
    const waiting = this.#waiting.get(id);
    if (!waiting || !mayAnswer(waiting.ask, by))
      refuse("not_found", `No call "${id}" waits for your answer. It may have been answered, or have run out of time.`);
    waiting.settle(allowed ? "allowed" : "denied", { kind: by.caller.kind, id: by.caller.id });
  }
}
