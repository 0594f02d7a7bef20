// The Worker's entrypoint cannot send here, so every attempt fails.
import { evictDurableObject, runDurableObjectAlarm } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import type { AlertEvent } from "../../core/alerts.ts";
import { unwrap } from "../../core/errors.ts";
import { newProjectId } from "../../core/ids.ts";
import { Placement } from "../../core/placement.ts";
import { DELIVERY_MAX_ATTEMPTS } from "../../durable-objects/alerts/courier.ts";
import { RECENT_MAX_COUNT } from "../../durable-objects/alerts/recent.ts";
import type { Env } from "../../durable-objects/env.ts";

const HOUR_MS = 3_600_000;
const event: AlertEvent = { kind: "run.failed", subject: "sync", message: "down" };

afterEach(() => void vi.useRealTimers());

async function newAlerts() {
  const placement = new Placement(env as Env, newProjectId("enam"));
  const alerts = () => placement.alerts();
  const settings = { name: "chat", kinds: [event.kind], workflows: null, setBy: { id: "owner", isOwner: true } };
  unwrap(await alerts().addChannel(settings, { type: "slack", url: "https://chat.invalid/" }, { id: "owner" }));
  return {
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
