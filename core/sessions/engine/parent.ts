// A session as a parent: what its agent asks of subagents, how it hears their reports, and what a command does to them.

import { branchOfSession } from "../../agents/workspace.ts";
import { invariant, refuse } from "../../errors.ts";
import { cut } from "../../json.ts";
import type { CommandOf, SessionCommand } from "../commands.ts";
import { isSameSender, NO_USAGE, type Sender, SessionInfo, type SessionState, type Subagent } from "../state.ts";
import type { ActiveTurn, Change, Standing } from "./change.ts";
import { familyOf, type News, post, type Tie } from "./family.ts";
import { addTurn, nextTurnId } from "./turns.ts";

/** A subagent this far below the top starts none. */
export const DEPTH_MAX = 3;
/** Past either, the agent is refused, and told why. The second is what ends an endless exchange. */
export const AT_WORK_MAX_COUNT = 8;
export const MESSAGES_MAX_COUNT = 50;
/** Past this, the oldest stays only in the log. */
const UNHEARD_MAX_COUNT = 200;

export type Choice = Pick<SessionInfo, "id" | "agent" | "model" | "effort" | "isReadOnly" | "baseSha"> & {
  name: string;
};
export type Task = Omit<CommandOf<"send">, "type" | "attachments">;

export type Delegation =
  | { type: "start"; choice: Choice; task: Task }
  | { type: "send"; subagent: string; task: Task }
  | { type: "stop"; subagent: string };

/** By its id, or the latest of that name. */
export function findSubagent({ subagents }: Pick<SessionState, "subagents">, name: string): Subagent {
  const found = subagents.findLast((one) => one.id === name || one.name === name);
  return found ?? refuse("not_found", `This session has no subagent "${cut(name, 100)}".`);
}

function tieOf(change: Change, id: string): Tie {
  const tie = familyOf(change).ties[id];
  invariant(tie, `the session has no subagent ${id}`);
  return tie;
}

function instruct(change: Change, turnId: string, subagent: Subagent, { text, ...more }: Task): void {
  const family = familyOf(change);
  const { id, name, activity, isArchived } = subagent;
  const tie = family.ties[id] ?? { heard: 0 };
  if (isArchived || family.ties[id]?.isDisowned)
    refuse("wrong_state", `${name} has been archived or deleted. Start another.`);
  if (++family.messageCount > MESSAGES_MAX_COUNT)
    refuse(
      "over_limit",
      `Your subagents have had ${MESSAGES_MAX_COUNT} messages since you last had one. Say where things stand, and end your turn.`,
    );
  const busy = change.state.subagents.filter((other) => other.activity !== "idle");
  if (activity === "idle" && busy.length >= AT_WORK_MAX_COUNT)
    refuse("over_limit", `${AT_WORK_MAX_COUNT} of your subagents are at work. Wait for one, or interrupt one.`);
  const item = { type: "subagent", title: name, sessionId: id, text, input: JSON.stringify(more) } as const;
  const draft = { type: "send", itemId: change.addItem(turnId, item), sender: change.turn(turnId).sentBy } as const;
  family.ties[id] = { ...tie, ordered: post(change, id, draft), turnId, isStopped: false };
  if (activity === "idle") change.emit({ type: "subagent", subagent: { ...subagent, activity: "working" } });
}

function start(change: Change, turnId: string, { name, ...choice }: Choice, task: Task): void {
  const { state } = change;
  if (state.ancestors.length >= DEPTH_MAX)
    refuse("over_limit", `Subagents go ${DEPTH_MAX} deep, and you are there. Do this yourself.`);
  const { id, agent } = choice;
  const isReadOnly = choice.isReadOnly || state.isReadOnly;
  const { active } = change.work;
  const info: SessionInfo = {
    ...SessionInfo.parse(state),
    ...choice,
    title: name,
    branch: branchOfSession(id),
    forkedFrom: null,
    parentId: state.id,
    ancestors: [...state.ancestors, { sessionId: state.id, agent: active?.attempt?.agent?.slug ?? state.agent }],
    isReadOnly,
    createdAt: change.now,
  };
  post(change, id, { type: "start", info });
  const status = { activity: "idle", isArchived: false, usage: NO_USAGE } as const;
  instruct(change, turnId, { id, name, agent, isReadOnly, turnId, ...status, requests: [] }, task);
}

function stop(change: Change, id: string, sender: Sender): void {
  tieOf(change, id).isStopped = true;
  if (findSubagent(change.state, id).activity !== "idle") post(change, id, { type: "stop", sender });
}

export function delegate(change: Change, attemptId: string, delegation: Delegation): void {
  const { active } = change.work;
  if (active?.attempt?.id !== attemptId || active.attempt.stopping)
    refuse("wrong_state", "Your turn has been stopped.");
  if (delegation.type === "start") start(change, active.id, delegation.choice, delegation.task);
  else {
    const subagent = findSubagent(change.state, delegation.subagent);
    if (delegation.type === "send") instruct(change, active.id, subagent, delegation.task);
    else stop(change, subagent.id, change.turn(active.id).sentBy);
  }
}

export function hear(change: Change, id: string, number: number, { report, latest, isGone }: News): void {
  const tie = change.work.family?.ties[id];
  if (!tie || number <= tie.heard) return;
  tie.heard = number;
  const subagent = findSubagent(change.state, id);
  if (latest) {
    // It said so before our last message reached it.
    const isBehind = latest.obeyed < tie.ordered && latest.status.activity === "idle";
    change.emit({
      type: "subagent",
      subagent: { ...subagent, ...latest.status, ...(isBehind && { activity: "working" }) },
    });
  }
  const isHeard = !tie.isDisowned;
  tie.isDisowned ||= isGone;
  if (!report || !isHeard) return;
  const { text, sender, wakes } = report;
  const itemId = change.addItem(tie.turnId, { type: "inbound_message", title: subagent.name, sessionId: id, text });
  const family = familyOf(change);
  const unheard = { itemId, sender, wakes: wakes && !tie.isStopped && !change.state.isArchived };
  family.inbox = [...family.inbox, unheard].slice(-UNHEARD_MAX_COUNT);
}

/** With no `turnId`, all of them. Otherwise those whose last message came from that turn. */
export function stopSubagents(change: Change, sender: Sender, turnId?: string): void {
  const { ties = {}, inbox = [] } = change.work.family ?? {};
  for (const [id, tie] of Object.entries(ties)) if ((turnId ?? tie.turnId) === tie.turnId) stop(change, id, sender);
  const steering = change.work.active?.steering.flatMap(({ report }) => report ?? []) ?? [];
  for (const report of [...inbox, ...steering])
    report.wakes &&= !ties[String(change.item(report.itemId).sessionId)]?.isStopped;
}

function archiveSubagents(change: Change, isArchived: boolean, sender: Sender): void {
  if (isArchived) stopSubagents(change, sender);
  for (const subagent of change.state.subagents) {
    const tie = tieOf(change, subagent.id);
    if (tie.isDisowned || (isArchived ? subagent.isArchived : !tie.isArchivedAlong)) continue;
    tie.isArchivedAlong = isArchived;
    post(change, subagent.id, { type: "archive", isArchived, sender });
    change.emit({ type: "subagent", subagent: { ...subagent, isArchived } });
  }
}

function undoSubagents(change: Change, sender: Sender): void {
  const family = familyOf(change);
  const isUndone = (turnId: string | null): boolean => turnId !== null && change.turn(turnId).status === "rolled_back";
  for (const { id, turnId } of change.state.subagents) {
    const tie = tieOf(change, id);
    if (tie.isDisowned || !isUndone(tie.turnId)) continue;
    stop(change, id, sender);
    tie.isDisowned = isUndone(turnId);
    if (tie.isDisowned) post(change, id, { type: "archive", isArchived: true, sender });
  }
  family.inbox = family.inbox.filter(({ itemId }) => !isUndone(change.item(itemId).turnId));
}

/** After the command has been obeyed. `before` is how the session stood until then. */
export function passOn(change: Change, before: Standing, command: SessionCommand, sender: Sender): void {
  const { family } = change.work;
  if (!family) return;
  const activeId = before.work.active?.id;
  if (command.type === "send" || command.type === "retry") family.messageCount = 0;
  if (command.type === "send" && command.dispatch === "interrupt" && activeId) stopSubagents(change, sender, activeId);
  if (command.type === "interrupt") stopSubagents(change, sender, command.turnId);
  if (command.type === "rollback") undoSubagents(change, sender);
  if (command.type === "archive") archiveSubagents(change, change.state.isArchived, sender);
}

function moveItem(change: Change, itemId: string, turnId: string): void {
  if (change.item(itemId).turnId !== turnId) change.emit({ type: "item_changed", itemId, changes: { turnId } });
}

/** A report begins a turn in a session that has nothing else to do. */
export function wake(change: Change): void {
  const { family, active, queue } = change.work;
  const first = !active && queue.length === 0 && family?.inbox.find(({ wakes }) => wakes);
  if (!first || !family) return;
  family.inbox = family.inbox.filter((other) => other !== first);
  moveItem(change, first.itemId, nextTurnId(change));
  addTurn(change, first.itemId, first.sender);
}

/** A turn acts with its sender's access, so it is given only the reports of work that was done for them. */
export function giveReports(change: Change, active: ActiveTurn): void {
  const { family } = change.work;
  if (!family?.inbox.length || !active.attempt || active.attempt.stopping) return;
  const { sentBy } = change.turn(active.id);
  for (const report of family.inbox.filter(({ sender }) => isSameSender(sender, sentBy))) {
    moveItem(change, report.itemId, active.id);
    active.steering.push({ itemId: report.itemId, isDelivered: false, report });
  }
  family.inbox = family.inbox.filter(({ sender }) => !isSameSender(sender, sentBy));
}
