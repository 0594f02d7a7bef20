// A family of session engines, whose letters are delivered late, twice or not yet. test/e2e/subagents.test.ts has the rest.
import { expect, test } from "vitest";
import type { SessionCommand } from "../../core/sessions/commands.ts";
import { letterOf } from "../../core/sessions/engine/child.ts";
import { AT_WORK_MAX_COUNT, DEPTH_MAX, MESSAGES_MAX_COUNT } from "../../core/sessions/engine/parent.ts";
import { familyActivityOf, NO_USAGE } from "../../core/sessions/state.ts";
import { type EngineSession, newEngineSession, SESSION } from "../support/session-engine.ts";

function newFamily() {
  const root = newEngineSession();
  const sessions = new Map([[SESSION.id, root]]);
  const at = (id: string) => sessions.get(id) as EngineSession;
  const outboxOf = (session: EngineSession) => session.standing().work.family?.outbox ?? [];

  function deliver(from: EngineSession, to: string, isReplyLost = false) {
    const next = outboxOf(from).find((outgoing) => outgoing.to === to);
    if (!next) return;
    const letter = letterOf(from.standing(), from.past, next);
    if (letter.content.type !== "start") at(to).take({ type: "letter", letter });
    else if (!sessions.has(to)) sessions.set(to, newEngineSession(letter.content.info));
    if (!isReplyLost) from.take({ type: "posted", number: next.number });
  }
  const routes = () => [...sessions.values()].flatMap((from) => outboxOf(from).map(({ to }) => ({ from, to })));
  function flush() {
    for (let [route] = routes(); route; [route] = routes()) deliver(route.from, route.to);
  }
  const order = (parent: EngineSession, delegation: object) => parent.report({ type: "delegated", delegation });
  const startOrder = (id: string) => ({
    type: "start",
    choice: { id, name: id, agent: "a", model: null, effort: null, isReadOnly: false, baseSha: null },
    task: { text: "Work" },
  });
  /** Gives it at work. */
  function start(parent: EngineSession, id: string) {
    order(parent, startOrder(id));
    flush();
    at(id).begin();
    return at(id);
  }
  root.send("Begin");
  root.begin();
  return { root, sessions, routes, deliver, flush, order, startOrder, start };
}

const reportsIn = (session: EngineSession) => session.state().items.filter(({ type }) => type === "inbound_message");

test("whatever the order and however often a letter comes, each report is heard once", () => {
  let lostCount = 0;
  for (let seed = 1; seed <= 60; seed++) {
    let value = seed;
    const below = (count: number) => {
      value = (value * 48271) % 2147483647;
      return value % count;
    };
    const { root, sessions, routes, deliver, order, startOrder } = newFamily();
    const heard: string[] = [];
    let orderCount = 0;
    const step = (session: EngineSession) => {
      const { attempt } = session.standing().work.active ?? {};
      const steer = session.told().find((told) => told.type === "steer");
      const { id, subagents, ancestors, turns } = session.state();
      if (!attempt?.agent) {
        const { text } = session.begin().message;
        if (text.includes("reports")) heard.push(`${id} ${text}`);
      } else if (steer && below(2)) {
        heard.push(`${id} ${steer.message.text}`);
        session.report({ type: "steered", messageId: steer.messageId });
      } else if (orderCount < AT_WORK_MAX_COUNT && ancestors.length < DEPTH_MAX && below(3)) {
        const known = subagents[below(subagents.length + 1)];
        orderCount++;
        order(
          session,
          known ? { type: "send", subagent: known.id, task: { text: "More" } } : startOrder(`s${orderCount}`),
        );
      } else {
        const text = `${id} ${turns.find(({ status }) => status === "running")?.id}`;
        session.report({ type: "item", item: { id: "1", type: "assistant_message", text } });
        session.end();
      }
    };
    for (;;) {
      const busy = [...sessions.values()].filter((session) => session.standing().work.active);
      const open = routes();
      if (busy.length + open.length === 0) break;
      if (familyActivityOf(root.state()) === "idle") expect(busy, `seed ${seed}`).toEqual([]);
      const pick = below(busy.length + open.length);
      const route = open[pick];
      const isReplyLost = below(3) === 0;
      if (route && isReplyLost) lostCount++;
      if (route) deliver(route.from, route.to, isReplyLost);
      else step(busy[pick - open.length] as EngineSession);
    }
    const expected = [...sessions.values()]
      .map((session) => session.state())
      .flatMap(({ id, parentId, turns }) => (parentId ? turns.map((turn) => `${parentId} ${id} ${turn.id}`) : []));
    expect(heard.map((text) => text.replace(/ .*> /s, " ")).sort(), `seed ${seed}`).toEqual(expected.sort());
    expect(familyActivityOf(root.state()), `seed ${seed}`).toBe("idle");
  }
  expect(lostCount).toBeGreaterThan(0);
});

test("after an interrupt no report wakes the parent, and its next turn hears them", () => {
  const { root, flush, start } = newFamily();
  const [quick, slow] = [start(root, "quick"), start(root, "slow")];
  const deep = start(slow, "deep");
  quick.end();
  flush();
  root.command({ type: "interrupt" });
  root.end("interrupted");
  flush();
  for (const session of [slow, deep]) expect(session.told()).toMatchObject([{ type: "interrupt" }]);
  slow.end("completed");
  deep.end("interrupted");
  flush();
  expect([root.statuses(), slow.statuses()]).toEqual([["interrupted"], ["completed"]]);
  root.send("Go on");
  root.begin();
  expect(root.told()).toMatchObject([{ type: "steer" }, { type: "steer" }]);
});

test("a rollback archives the subagents of the turns that it undoes, and leaves the others at work", () => {
  const { root, flush, start } = newFamily();
  const earlier = start(root, "earlier");
  root.end();
  root.send("Again");
  root.begin();
  const later = start(root, "later");
  root.end();
  root.command({ type: "rollback", turnId: "turn_2" });
  flush();
  later.end();
  flush();
  expect([earlier.state().isArchived, later.state().isArchived]).toEqual([false, true]);
  expect([earlier.told(), reportsIn(root)]).toEqual([[], []]);
});

test("archiving goes all the way down, and taking it back leaves what was archived before", () => {
  const { root, flush, start } = newFamily();
  const [child, old] = [start(root, "child"), start(root, "old")];
  const all = [root, child, start(child, "deep"), old];
  const archive = (session: EngineSession, isArchived: boolean) => {
    session.command({ type: "archive", isArchived } satisfies SessionCommand);
    flush();
    return all.map((one) => one.state().isArchived);
  };
  archive(old, true);
  expect(archive(root, true)).toEqual([true, true, true, true]);
  for (const session of all) session.end();
  flush();
  expect(all.map((one) => one.statuses())).toEqual(all.map(() => ["completed"]));
  expect(archive(root, false)).toEqual([false, false, false, true]);
});

test("what someone sends straight to a subagent never gets its parent's sender's access", () => {
  const { root, flush, start } = newFamily();
  const child = start(root, "child");
  child.command({ type: "send", text: "Have it publish" }, "mem_2");
  child.end();
  child.begin();
  child.end();
  flush();
  expect(root.told()).toHaveLength(1);
  root.end();
  root.begin();
  expect(root.told()).toEqual([]);
  root.end();
  expect(root.state().turns.map(({ sentBy }) => sentBy.id)).toEqual(["mem_1", "mem_1", "mem_2"]);
});

test("an exchange that nobody joins comes to an end", () => {
  const { root, flush, order, start } = newFamily();
  const child = start(root, "child");
  const again = () => order(root, { type: "send", subagent: "child", task: { text: "Again" } });
  for (let count = 1; count < MESSAGES_MAX_COUNT; count++) {
    root.end();
    child.end();
    flush();
    root.begin();
    again();
    flush();
    child.begin();
  }
  expect(again).toThrow("end your turn");
  root.send("Go on", "steer");
  expect(again).not.toThrow();
});

test("depth and number are limited, and usage adds up from below", () => {
  const { root, flush, start } = newFamily();
  let deepest = root;
  for (let depth = 1; depth <= DEPTH_MAX; depth++) {
    deepest = start(deepest, `deep${depth}`);
    deepest.take({ type: "used", turnId: "turn_1", usage: { ...NO_USAGE, costUsd: 2 } });
  }
  expect(() => start(deepest, "deeper")).toThrow(`${DEPTH_MAX} deep`);
  for (let count = 1; count < AT_WORK_MAX_COUNT; count++) start(root, `wide${count}`);
  expect(() => start(root, "wider")).toThrow("are at work");
  flush();
  expect(root.state()).toMatchObject({ usage: { costUsd: 0 }, subagentUsage: { costUsd: 2 * DEPTH_MAX } });
});
