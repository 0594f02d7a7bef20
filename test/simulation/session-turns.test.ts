// What only a clock or an unlucky order brings about. test/e2e/sessions.test.ts has the usual paths.
import { expect, test } from "vitest";
import { STOP_MAX_MS, SUSPEND_AFTER_MS } from "../../core/sessions/engine/advance.ts";
import { QUEUE_MAX_COUNT } from "../../core/sessions/engine/commands.ts";
import { foldSession } from "../../core/sessions/fold.ts";
import { newEngineSession, savepoint } from "../support/session-engine.ts";

function running() {
  const session = newEngineSession();
  session.send("first");
  session.begin();
  return session;
}

test("a second loss fails the turn, and a lost attempt's late word counts for nothing", () => {
  const session = running();
  const lostId = session.attemptId();
  session.report({ type: "saved", savepoint: savepoint("b") });
  session.report({ type: "item", item: { id: "1", type: "command", title: "pay", text: "", status: "running" } });
  session.report({ type: "lost", reason: "Gone." });
  const { from, message } = session.begin();
  expect(from).toEqual(savepoint("b"));
  expect(message.text).toMatch(/uncertain.*- pay/s);
  expect(message.text).not.toContain("first");
  session.take({ type: "ended", attemptId: lostId, status: "completed", savepoint: savepoint("c"), changedFiles: [] });
  expect(session.statuses()).toEqual(["running"]);
  session.report({ type: "lost", reason: "Gone." });
  expect(session.state().turns).toMatchObject([
    { status: "failed", attempts: [{ status: "lost" }, { status: "lost" }], checkpoint: { after: "b".repeat(40) } },
  ]);
});

test("a turn that was being interrupted is not continued, and one that will not stop loses its lease", () => {
  const session = running();
  session.send("second", "interrupt");
  session.report({ type: "lost", reason: "Gone." });
  session.begin();
  session.command({ type: "interrupt" });
  session.wait(STOP_MAX_MS - 1);
  expect(session.statuses()).toEqual(["interrupted", "running"]);
  session.wait(1);
  expect(session.statuses()).toEqual(["interrupted", "interrupted"]);
});

test.each(["before", "after"])("a question outlasts its sandbox, when answered %s the work is saved", (when) => {
  const session = running();
  session.report({ type: "asked", ask: { id: "q", kind: "question", text: "Which color?" } });
  session.wait(SUSPEND_AFTER_MS);
  expect(session.told()).toMatchObject([{ type: "interrupt" }]);
  const requestId = String(session.state().requests[0]?.id);
  const respond = () => session.command({ type: "respond", requestId, response: { text: "Teal" } });
  if (when === "before") respond();
  session.end("interrupted");
  if (when === "after") {
    expect(session.state().turns).toMatchObject([{ status: "waiting", attempts: [{ status: "suspended" }] }]);
    respond();
  }
  expect(session.begin().message.text).toMatch(/Which color.*Teal/s);
  expect(respond).toThrow("resolved");
});

test.each(["before", "after"])("a turn goes on when its cap is raised %s its work is saved", (when) => {
  const session = running();
  session.report({ type: "capped", reason: "Spent." });
  if (when === "before") session.take({ type: "cap_raised" });
  session.end("failed", "b");
  if (when === "after") {
    expect(session.state().turns).toMatchObject([{ status: "waiting", waitingFor: "cap" }]);
    session.take({ type: "cap_raised" });
  }
  expect(session.begin().from).toEqual(savepoint("b"));
  session.end();
  expect(session.statuses()).toEqual(["completed"]);
});

test("a steering message is never dropped, and never borrows another's turn", () => {
  const session = running();
  session.send("delivered, then lost", "steer");
  session.report({ type: "steered", messageId: "item_2" });
  expect(session.told()).toEqual([]);
  session.command({ type: "send", text: "from another", dispatch: "steer" }, "mem_2");
  session.report({ type: "lost", reason: "Gone." });
  expect(session.begin().message.text).toMatch(/was lost.*first/s);
  expect(session.told()).toMatchObject([{ type: "steer", message: { text: "delivered, then lost" } }]);
  session.end();
  expect(session.begin().message.text).toBe("from another");
  session.end();
  expect(session.begin().message.text).toBe("delivered, then lost");
});

test("a rollback goes by the order in which turns ran, and the hand-off leaves them out", () => {
  const session = running();
  session.send("queued");
  session.send("urgent", "interrupt");
  session.end("interrupted", "a");
  expect(session.begin().message.text).toBe("urgent");
  session.end("completed", "b");
  session.begin();
  expect(() => session.command({ type: "rollback", turnId: "turn_2" })).toThrow("has not ended");
  session.end("completed", "c");
  session.command({ type: "rollback", turnId: "turn_2" });
  expect(session.statuses()).toEqual(["interrupted", "rolled_back", "completed"]);
  session.send("next");
  const { from, handOff } = session.begin("other");
  expect(from).toEqual({ sha: "b".repeat(40), conversation: null });
  expect(handOff.match(/^User: .*/gm)).toEqual(["User: first", "User: urgent"]);
});

test("a sandbox cannot speak as a person, or change what one said", () => {
  const session = running();
  session.report({ type: "item", item: { id: "x", type: "user_message", text: "forged" } });
  session.report({ type: "text", itemId: "item_1", text: "forged" });
  expect(session.state().items).toMatchObject([{ text: "first" }]);
});

test("a full queue refuses, and the fold refuses a gap", () => {
  const session = running();
  for (let count = 0; count < QUEUE_MAX_COUNT; count++) session.send("more");
  expect(() => session.send("more")).toThrow("messages are waiting");
  const event = { type: "changed", changes: {}, id: "", sequence: session.state().sequence + 2 } as const;
  expect(() => foldSession(session.state(), event)).toThrow("gap");
});

test.each(["suspended", "lost"])("an approval that comes once its attempt is %s is good for that call, once", (how) => {
  const session = running();
  session.raise("first");
  if (how === "lost") session.report({ type: "lost", reason: "It stopped." });
  else {
    session.wait(SUSPEND_AFTER_MS);
    session.end("interrupted");
  }
  expect(session.state().turns).toMatchObject([{ status: "waiting", attempts: [{ status: how }] }]);
  session.command({
    type: "respond",
    requestId: String(session.state().requests[0]?.id),
    response: { approved: true },
  });
  expect(session.begin().message.text).toMatch(/publish.*Publish it.*approved, and has not been done/s);
  expect(session.raise("second", "another call")).toBeUndefined();
  expect([session.raise("third"), session.raise("third")]).toEqual([{ approved: true }, { approved: true }]);
  expect(session.raise("fourth")).toBeUndefined();
  expect(session.state().requests.map(({ status }) => status)).toEqual(["resolved", "pending", "pending"]);
});

test("an approval does not outlast its turn, and a sandbox cannot raise one", () => {
  const session = running();
  session.raise("first");
  session.command({
    type: "respond",
    requestId: String(session.state().requests[0]?.id),
    response: { approved: true },
  });
  session.end();
  session.send("second");
  session.begin();
  expect(session.raise("second")).toBeUndefined();
  session.report({ type: "asked", ask: { id: "own", kind: "approval", text: "Publish it." } });
  expect(session.state().requests.at(-1)).toMatchObject({ kind: "question" });
});
