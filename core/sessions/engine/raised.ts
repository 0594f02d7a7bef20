// Requests that the server raises for a tool's call. An answer is bound to that very call and to the text that was
// shown, is used once, and lasts as long as the turn. So a call that was cut off while it waited can be made again.
import { refuse } from "../../errors.ts";
import { cut } from "../../json.ts";
import { KIB } from "../../limits.ts";
import type { AskingCall } from "../approvals.ts";
import type { Ask, AskResponse } from "../items.ts";
import type { Sender, SessionRequest } from "../state.ts";
import type { ActiveTurn, Change, LiveAttempt, Standing } from "./change.ts";
import { asksTooMuch } from "./turns.ts";

const WAITERS_MAX_COUNT = 10;

export interface Raise {
  ask: Omit<Ask, "id">;
  call: AskingCall;
  /** Of the tool and its arguments. */
  callDigest: string;
  /** Of those and the request. */
  digest: string;
  /** New for each wait, which may ask again if a reply is lost. */
  takerId: string;
}

export interface Answered {
  response: AskResponse;
  respondedBy: Sender;
}

export interface Raised extends Pick<Raise, "callDigest" | "digest"> {
  requestId: string;
  /** The last one gets the answer. A harness may have given the others up, which the Worker learns only late. */
  waiterIds: string[];
  /** Set once its answer has been used. */
  takerId?: string;
}

const requestOf = ({ state }: Standing, raised: Raised | undefined): SessionRequest | undefined =>
  state.requests.find(({ id, status }) => id === raised?.requestId && status !== "expired");

export const isReplaced = ({ work }: Standing, takerId: string): boolean =>
  work.active?.raised?.some(({ waiterIds }) => waiterIds.slice(0, -1).includes(takerId)) ?? false;

/** Adds the request unless it stands, and takes its answer if it has one. */
export function raise(change: Change, active: ActiveTurn, attempt: LiveAttempt, given: Raise): void {
  const { ask, call, callDigest, digest, takerId } = given;
  if (isReplaced(change, takerId))
    refuse("wrong_state", "The same call was made again, and waits in place of this one.");
  if (attempt.stopping) return;
  active.raised = active.raised?.filter((one) => requestOf(change, one)) ?? [];
  if (active.raised.some((one) => one.takerId === takerId)) return;
  const standing = active.raised.find((one) => one.digest === digest && !one.takerId);
  if (standing) {
    if (!standing.waiterIds.includes(takerId))
      standing.waiterIds = [...standing.waiterIds, takerId].slice(-WAITERS_MAX_COUNT);
    if (requestOf(change, standing)?.response) standing.takerId = takerId;
    return;
  }
  if (asksTooMuch(change, { ...ask, call })) refuse("over_limit", "That is too much to ask a person at once.");
  const id = `req_${change.state.sequence + 1}`;
  active.raised.push({ requestId: id, callDigest, digest, waiterIds: [takerId] });
  change.emit({
    type: "request_added",
    request: { ...ask, call, id, turnId: active.id, status: "pending", response: null, respondedBy: null },
  });
}

/** Its call wants the answer no more, or has been `answered` outside the session. */
export function withdraw(change: Change, active: ActiveTurn, digest: string, answered?: Answered): void {
  const standing = active.raised?.find((one) => one.digest === digest && !one.takerId);
  active.raised = active.raised?.filter((one) => one !== standing);
  const request = requestOf(change, standing);
  if (request?.status !== "pending") return;
  const changes = { ...answered, status: answered ? "resolved" : "expired" } as const;
  change.emit({ type: "request_changed", requestId: request.id, changes });
}

export function takenBy(standing: Standing, takerId: string): SessionRequest | undefined {
  return requestOf(
    standing,
    standing.work.active?.raised?.find((one) => one.takerId === takerId),
  );
}

/** True while that call has asked and has not had its answer, and so has gone no further. */
export function isHeld(standing: Standing, callDigest: string): boolean {
  const { raised = [] } = standing.work.active ?? {};
  const open = raised.filter((one) => one.callDigest === callDigest && !one.takerId);
  // A connector that asks has been called already.
  return open.map((one) => requestOf(standing, one)).some((request) => request && !request.call?.connector);
}

/** For the attempt after the one that asked. */
export function noteOfApproval({ text, call }: SessionRequest, isApproved: boolean): string {
  const outcome = isApproved
    ? "It is approved, and has not been done. Make the same call again, with the same arguments and files, and it is done without another question."
    : "It was denied, and has not been done.";
  return `Your call of ${call?.tool} waited for an approval of this:\n${cut(text, 2 * KIB)}\n${outcome}`;
}
