import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { newProjectId } from "../../core/ids.ts";
import { AUDIENCE, type Indexed, type Waiting } from "../../core/inbox.ts";
import { Placement } from "../../core/placement.ts";
import { PUSH_GAP_MS, PUSH_MAX_ATTEMPTS } from "../../durable-objects/alerts/push-outbox.ts";
import type { Env } from "../../durable-objects/env.ts";
import { Operations } from "./objects.ts";

const HOUR_MS = 3_600_000;

afterEach(() => void vi.useRealTimers().restoreAllMocks());

function approval(id: string): Waiting {
  return { kind: "approval", id, title: id, runId: id, pauseId: "1", workflowName: "refund", callerId: "someone" };
}

function newIndex() {
  const placement = new Placement(env as Env, newProjectId("enam"));
  const alerts = () => placement.alerts();
  const keys = [AUDIENCE.anyone, AUDIENCE.holding("runs:write")];
  return {
    placement,
    alerts,
    titles: async () => ((await alerts().waiting(keys, {}, 200)) as Indexed[]).map(({ title }) => title),
    ringAfter(ms: number) {
      vi.setSystemTime(Date.now() + ms);
      return runDurableObjectAlarm(alerts());
    },
  };
}

test("what an owner says again, or late, brings back no entry", async () => {
  const { alerts, titles } = newIndex();
  const opened = { sequence: 1, items: [approval("first"), approval("second")] };
  await alerts().changeWaiting("shard", [opened, { sequence: 2, items: [{ kind: "ended", id: "first" }] }]);
  await alerts().replaceWaiting("session", [], Date.now());
  await evictDurableObject(alerts());
  await alerts().changeWaiting("shard", [opened]);
  await alerts().replaceWaiting("session", [approval("late")], Date.now() - 60_000);
  expect(await titles()).toEqual(["second"]);
});

test("the asks that a reset drops leave the index, and then no alarm is left", async () => {
  const { placement, titles } = newIndex();
  const caller = { kind: "member", id: "someone", externalUserId: null } as const;
  const expiresAt = new Date(Date.now() + HOUR_MS).toISOString();
  const ask = { connection: "crm", action: "remove", args: "{}", caller, expiresAt, isByRole: false };
  await runInDurableObject(
    placement.connections(),
    (connections) => void connections.ask({ ...ask, owner: "project" }),
  );
  await expect.poll(titles).toEqual(["Allow remove on crm?"]);
  await runInDurableObject(placement.connections(), (_, state) => state.abort()).catch(() => {});
  expect(await runDurableObjectAlarm(placement.connections())).toBe(true);
  await expect.poll(titles).toEqual([]);
  await expect.poll(() => runDurableObjectAlarm(placement.connections())).toBe(false);
});

test("a round of pushes outlives a reset, goes through its pages, and gives up on a device in the end", async () => {
  const { alerts, ringAfter } = newIndex();
  const send = vi.spyOn(Operations.prototype, "sendPushes");
  send.mockImplementation((_projectId, { cursor, onlyIds }) =>
    cursor ? { failedIds: [] } : { failedIds: ["down"], nextCursor: onlyIds ? undefined : "page" },
  );
  await alerts().changeWaiting("shard", [{ sequence: 1, items: [approval("first"), approval("second")] }]);
  await evictDurableObject(alerts());
  await ringAfter(PUSH_GAP_MS);
  await expect.poll(() => ringAfter(HOUR_MS), { interval: 10 }).toBe(false);
  const rounds = send.mock.calls.map(([, round]) => round);
  expect(rounds.filter(({ cursor }) => cursor)).toHaveLength(1);
  expect(rounds.filter(({ onlyIds }) => onlyIds)).toHaveLength(PUSH_MAX_ATTEMPTS - 1);
  expect(rounds).toHaveLength(PUSH_MAX_ATTEMPTS + 1);
});
