// The Worker's entrypoint cannot send here, so every attempt fails.
import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import type { AlertEvent } from "../../core/alerts.ts";
import { answer, refuse, unwrap } from "../../core/errors.ts";
import { newProjectId } from "../../core/ids.ts";
import { Placement } from "../../core/placement.ts";
import { DELIVERY_MAX_ATTEMPTS } from "../../durable-objects/alerts/courier.ts";
import { RECENT_MAX_COUNT } from "../../durable-objects/alerts/recent.ts";
import type { Env } from "../../durable-objects/env.ts";
import * as members from "../../worker/access/members.ts";
import { checkReaders } from "../../worker/alerts/readers.ts";
import { ProjectHandle } from "../../worker/projects/project-handle.ts";
import { Operations } from "./objects.ts";

vi.mock("../../worker/access/members.ts", () => ({ memberById: vi.fn() }));

const HOUR_MS = 3_600_000;
const event: AlertEvent = { kind: "run.failed", subject: "sync", message: "down" };

afterEach(() => void vi.useRealTimers().restoreAllMocks());

async function newAlerts() {
  const placement = new Placement(env as Env, newProjectId("enam"));
  const alerts = () => placement.alerts();
  const settings = { name: "chat", kinds: [event.kind], workflows: null, setBy: { id: "owner", isOwner: true } };
  unwrap(await alerts().addChannel(settings, { type: "slack", url: "https://chat.invalid/" }, { id: "owner" }));
  return {
    placement,
    settings,
    alerts,
    recent: () => alerts().recent([event.kind], undefined, 2000),
    channel: async () => (await alerts().channels())[0],
    async ringAfter(ms: number) {
      vi.setSystemTime(Date.now() + ms);
      return runDurableObjectAlarm(alerts());
    },
  };
}

test("a parcel that comes again after a reset is counted once", async () => {
  const { alerts, recent, ringAfter } = await newAlerts();
  const parcels = [1, 2, 3].map((sequence) => ({ sequence, items: [event] }));
  await alerts().raiseOnce("shard 0", parcels.slice(0, 2));
  await evictDurableObject(alerts());
  await alerts().raiseOnce("shard 0", parcels);
  await alerts().raiseOnce("shard 0", parcels);
  await alerts().raiseOnce("shard 1", parcels.slice(0, 1));
  await ringAfter(HOUR_MS);
  expect(await recent()).toMatchObject([{ count: 4 }]);
});

test("a delivery is given up after its attempts, and in the end nothing is kept and no alarm is set", async () => {
  const { alerts, recent, channel, ringAfter } = await newAlerts();
  await alerts().raise([event]);
  for (let attempt = 1; attempt <= DELIVERY_MAX_ATTEMPTS; attempt++) {
    await ringAfter(HOUR_MS + 1);
    await expect.poll(channel, { interval: 1 }).toMatchObject({
      lastDelivery: { at: new Date().toISOString(), error: "Nothing is sent here." },
      waitingCount: attempt < DELIVERY_MAX_ATTEMPTS ? 1 : 0,
    });
  }
  await ringAfter(31 * 24 * HOUR_MS);
  expect(await recent()).toEqual([]);
  expect(await ringAfter(0)).toBe(false);
});

test("the oldest alerts make room, with their deliveries", async () => {
  const { alerts, recent, channel, ringAfter } = await newAlerts();
  await alerts().raise(
    Array.from({ length: RECENT_MAX_COUNT + 50 }, (_, index) => ({ ...event, subject: `w${index}` })),
  );
  for (let round = 0; round < 11; round++) await ringAfter(HOUR_MS);
  expect(await recent()).toHaveLength(RECENT_MAX_COUNT);
  expect(await channel()).toMatchObject({ waitingCount: RECENT_MAX_COUNT });
  await alerts().deleteChannel("chat", { id: "owner" });
});

test("alerts go on while the directory is away, but not to the channel of an owner who was found to have left", async () => {
  const { placement, alerts, channel, ringAfter } = await newAlerts();
  await placement.project().create({ organizationId: "org", isOperator: false, name: "test", shards: 1 });
  vi.spyOn(Operations.prototype, "sendAlert").mockImplementation((projectId, delivery) =>
    answer(async () => checkReaders(env as Env, await ProjectHandle.open(env as Env, projectId), delivery, [])),
  );
  const away = async () => refuse("unavailable", "The directory is away.");
  async function errorWith(directory: typeof members.memberById) {
    vi.mocked(members.memberById).mockImplementation(directory);
    await ringAfter(HOUR_MS);
    await expect.poll(channel, { interval: 1 }).toMatchObject({ lastDelivery: { at: new Date().toISOString() } });
    return (await channel())?.lastDelivery?.error;
  }
  await alerts().raise([event]);
  expect(await errorWith(away)).toBeNull();
  await alerts().raise([event]);
  expect(await errorWith(async () => undefined)).toContain("has no access");
  expect([await errorWith(away), await errorWith(away)]).toEqual(Array(2).fill("The directory is away."));
  expect(
    await errorWith(async (_, id) => ({ id, organizationId: "org", isOwner: true, isOperator: false })),
  ).toBeNull();
  await alerts().raise([{ ...event, subject: "other" }]);
  expect(await errorWith(away)).toBeNull();
});

test.each(["set", "tested"])("what waits for a channel is sent at once when that is %s", async (how) => {
  const { alerts, settings, channel, ringAfter } = await newAlerts();
  await alerts().raise([event]);
  await ringAfter(HOUR_MS);
  await expect
    .poll(channel, { interval: 1 })
    .toMatchObject({ waitingCount: 1, lastDelivery: { error: expect.any(String) } });
  vi.spyOn(Operations.prototype, "sendAlert").mockResolvedValue({ value: undefined });
  const { id } = unwrap(await alerts().channel("chat"));
  const actor = { id: "owner" };
  if (how === "set") await alerts().changeChannel(id, settings, actor);
  // The plugin's stubs keep the name `test` for themselves.
  else await runInDurableObject(alerts(), (object) => object.test("chat", actor));
  await ringAfter(1);
  await expect.poll(channel, { interval: 1 }).toMatchObject({ waitingCount: 0 });
});
