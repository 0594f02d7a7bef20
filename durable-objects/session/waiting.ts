// What of a session waits for a person, as its project's inbox is told.
import { entryIdOf, TITLE_MAX_CHARACTERS, type Waiting } from "../../core/inbox.ts";
import { cut } from "../../core/json.ts";
import type { Requirement } from "../../core/sessions/approvals.ts";
import type { SessionRequest, SessionState } from "../../core/sessions/state.ts";

/** Undefined for a question, unless it is a connector's. */
export function needsOf({ kind, call }: SessionRequest): Requirement[] | undefined {
  return kind === "approval" || call?.connector ? (call?.needs ?? []) : undefined;
}

export function waitingIn(state: SessionState): Waiting[] {
  const { id: sessionId, title: sessionTitle, agent, workspace } = state;
  const isSubagent = state.parentId !== null;
  const session = { sessionId, sessionTitle, agent, workspace, starterId: state.createdBy.id, isSubagent };
  // Where a tool policy asks, the connection's own ask is the entry, since its approvers need no part in the session.
  const requests = state.requests.filter(
    ({ status, call }) => status === "pending" && !call?.needs.some(({ policy }) => policy),
  );
  const capped = state.turns.filter(({ status, waitingFor }) => status === "waiting" && waitingFor === "cap");
  return [
    ...requests.map(
      (request): Waiting => ({
        kind: "request",
        id: entryIdOf(sessionId, request.id),
        title: cut(request.text, TITLE_MAX_CHARACTERS),
        requestId: request.id,
        needs: needsOf(request),
        ...session,
      }),
    ),
    ...capped.map(
      ({ id: turnId, attempts }): Waiting => ({
        kind: "cap",
        id: entryIdOf(sessionId, `${turnId} ${attempts.at(-1)?.id}`),
        title: "An agent has reached a spending cap",
        turnId,
        ...session,
      }),
    ),
  ];
}
