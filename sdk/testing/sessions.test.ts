import { expect, test } from "vitest";
import { defineWorkflow, type TurnOutcome } from "../workflow/index.ts";
import { createTestEngine } from "./index.ts";

const asks = defineWorkflow(({ defineBoundary }) => ({
  agents: ["helper"],
  steps: [
    defineBoundary({
      retry: { maxAttempts: 2 },
      run: ({ host }) => host.sessions.deliver({ key: "k", content: "Hi", signal: "done" }),
    }),
    defineBoundary({ run: ({ pause }) => pause<Pick<TurnOutcome, "text">>({ signal: "done" }) }),
  ],
}));

test("a delivery has a stand-in, which gets one idempotency key from each attempt", async () => {
  const keys: string[] = [];
  const deliver = ({ idempotencyKey }: { idempotencyKey: string }) => {
    if (keys.push(idempotencyKey) === 1) throw new Error("The answer was lost.");
    return { sessionId: "ses_1", turnId: "turn_1" };
  };
  const engine = createTestEngine({ workflows: { asks }, calls: { "host.sessions.deliver": deliver } });
  const run = await engine.start(asks, null);
  await engine.advance("1m");
  expect(keys).toEqual([expect.stringContaining(run.id), keys[0]]);
  await run.signal("done", { text: "Hello" });
  expect(run.result).toEqual({ reason: "resumed", value: { text: "Hello" } });
});
