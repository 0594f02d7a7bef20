// What a session does as time passes, with the clock moved.
import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { unwrap } from "../../core/errors.ts";
import { newId, newProjectId } from "../../core/ids.ts";
import { NO_TOKENS } from "../../core/models/price.ts";
import { modelsOfOrganization, Placement } from "../../core/placement.ts";
import { AGENT_PROTOCOL_VERSION } from "../../core/protocol/agent.ts";
import { advance, create } from "../../core/sessions/engine/advance.ts";
import { keyOfFile } from "../../core/sessions/files.ts";
import type { Env } from "../../durable-objects/env.ts";
import { startOfNextMonth } from "../../durable-objects/models/caps.ts";
import { Driver, type DriverOwner } from "../../durable-objects/session/driver.ts";
import { Log } from "../../durable-objects/session/log.ts";
import { SCHEMA } from "../../durable-objects/session/schema.ts";
import { migrate } from "../../durable-objects/shared/migrate.ts";
import { follow } from "../../worker/sessions/events.ts";
import { SENDER, SESSION } from "../support/session-engine.ts";

const NOTHING = { position: { sha: null, conversation: null }, items: [] };
const SEND = { type: "send", text: "Hello" } as const;

afterEach(() => void vi.useRealTimers());

async function newSession() {
  const placement = new Placement(env as Env, newProjectId("enam"));
  await placement.project().create({ organizationId: "org", isOperator: false, name: "test", shards: 1 });
  const id = newId("ses");
  const info = { ...SESSION, id, workspace: { ...SESSION.workspace, originId: id } };
  unwrap(await placement.session(id).create(info, NOTHING));
  return { placement, id, info, session: placement.session(id) };
}

/** Stands in for a container: its runner greets each socket, until it is cut off. */
function newSandbox() {
  const sockets: WebSocket[] = [];
  let isCutOff = false;
  return {
    stop: vi.fn(async () => {}),
    cutOff() {
      isCutOff = true;
      for (const socket of sockets) socket.close(1000);
    },
    async fetch() {
      if (isCutOff) throw new Error("No route.");
      const { 0: webSocket, 1: own } = new WebSocketPair();
      own.accept();
      own.send(JSON.stringify({ type: "hello", version: AGENT_PROTOCOL_VERSION, runnerId: "runner" }));
      sockets.push(own);
      return new Response(null, { status: 101, webSocket });
    },
  };
}

test("an attempt is lost once its runner has been out of reach for 90 seconds, and not before", async () => {
  const stub = new Placement(env as Env, newProjectId("enam")).session(newId("ses"));
  await runInDurableObject(stub, async (_, { storage }) => {
    migrate(storage, SCHEMA);
    const [log, sandbox] = [new Log(storage), newSandbox()];
    const apply: DriverOwner["apply"] = (inputs, { taken, write } = {}) => {
      log.commit(() => {
        for (const input of inputs) log.add(advance(log, log, input, Date.now()));
        write?.();
      }, taken);
      driver.drive();
    };
    const driver = new Driver({
      sessionId: SESSION.id,
      log,
      apply,
      kv: storage.kv,
      chores: { finish: async () => {} },
      placement: { sandboxOfSession: () => sandbox, project: () => ({ admitSession: async () => ({}) }) },
      prepare: async () => ({ value: { caller: SENDER, agent: { slug: "a", kind: "builtin" } } }),
    } as never);
    const attempts = () => log.state.turns[0]?.attempts.map(({ status }) => status);
    log.commit(() => log.add(create(SESSION, NOTHING, log)));
    apply([{ type: "command", command: SEND, sender: SENDER }]);
    await vi.waitUntil(() => log.work.active?.attempt?.runnerId, 30_000);
    const { grant } = (storage.kv.get("attempt") as { command: { grant: string } }).command;

    // A long silence on an open socket is no loss.
    vi.setSystemTime(Date.now() + 600_000);
    driver.watch(Date.now());
    const reconnecting = vi.spyOn(sandbox, "fetch");
    sandbox.cutOff();
    await vi.waitUntil(() => reconnecting.mock.calls.length > 0, 30_000);
    driver.watch(Date.now() + 89_000);
    expect([attempts(), sandbox.stop.mock.calls.length]).toEqual([["running"], 0]);
    expect(driver.admit(grant)).toBeDefined();
    driver.watch(Date.now() + 91_000);
    expect([attempts(), sandbox.stop.mock.calls.length]).toEqual([["lost", "running"], 1]);
    expect(driver.admit(grant)).toBeUndefined();
    expect(log.state.items.at(-1)?.text).toContain("could not be reached for 90 seconds");
    apply([{ type: "command", command: { type: "interrupt" }, sender: SENDER }]);
  });
});

test("a follower goes on across the session's hibernation", async () => {
  const { session } = await newSession();
  const events = (await follow(session, 0, 60_000, undefined))[Symbol.asyncIterator]();
  expect((await events.next()).value).toMatchObject({ type: "created" });
  await session.command("first", { type: "switch", effort: "low" }, SENDER);
  expect((await events.next()).value).toMatchObject({ sequence: 2 });
  await runInDurableObject(session, (instance) => Reflect.set(instance, "isOld", true));
  await evictDurableObject(session);
  await session.command("second", { type: "switch", effort: "max" }, SENDER);
  expect((await events.next()).value).toMatchObject({ sequence: 3, changes: { effort: "max" } });
  expect(await runInDurableObject(session, (instance) => Reflect.has(instance, "isOld"))).toBe(false);
  await events.return?.();
});

test("a turn that waits at a monthly cap is woken when the month ends", async () => {
  const { placement, id, session } = await newSession();
  const [models, actor, { projectId }] = [modelsOfOrganization(env as Env, newId("org")), { id: "mem" }, placement];
  const whose = { projectId, sessionId: id, rootSessionId: id, turnId: "turn_1", callerId: "mem", agent: "a" };
  const call = { ...whose, id: "call", atMs: Date.now(), model: "own/model" };
  await models.setPrice(call.model, { inputPerMtok: 1, outputPerMtok: 1 }, actor);
  await models.setCap({ projectId }, 1, actor);
  await models.record(call, { revision: 1, isComplete: true, tokens: { ...NO_TOKENS, input: 1_000_000 } });
  await session.command("send", SEND, SENDER);
  await session.waitAtCap("turn_1.1", "Spent.");
  await models.wakeWhenAllowed(call);

  const monthEndMs = startOfNextMonth(Date.now());
  const alarm = () => runInDurableObject(models, (_, { storage }) => storage.getAlarm());
  const isAtCapAfterAlarm = async (atMs: number) => {
    expect(await alarm()).toBe(monthEndMs);
    vi.setSystemTime(atMs);
    await runDurableObjectAlarm(models);
    return runInDurableObject(session, (_, { storage }) => new Log(storage).work.active?.isAtCap);
  };
  expect(await isAtCapAfterAlarm(monthEndMs - 1)).toBe(true);
  expect(await isAtCapAfterAlarm(monthEndMs)).toBe(false);
  expect(await alarm()).toBeNull();
  await session.command("stop", { type: "interrupt" }, SENDER);
});

test("a deletion that was cut short is finished by the alarm, and leaves nothing stored", async () => {
  const { placement, id, info, session } = await newSession();
  const key = keyOfFile(placement, info.workspace, "file");
  await placement.bucket().put(key, "bytes");
  await expect(async () => session.delete(false)).rejects.toThrow("deleted");
  expect((await placement.session(id).info()).refusal?.code).toBe("not_found");
  expect(await placement.bucket().head(key)).not.toBeNull();

  expect(await runDurableObjectAlarm(placement.session(id))).toBe(true);
  expect(await placement.bucket().head(key)).toBeNull();
  expect(await placement.project().sessions({ isArchived: false, limit: 1 })).toEqual([]);
  const left = await runInDurableObject(placement.session(id), async (_, { storage }) => [
    [...storage.kv.list()],
    storage.sql.exec("SELECT name FROM sqlite_master WHERE name = 'log'").toArray(),
    await storage.getAlarm(),
  ]);
  expect(left).toEqual([[], [], null]);
});
