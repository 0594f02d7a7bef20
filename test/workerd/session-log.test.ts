// The engine on real storage, driven at random, beside a client that holds everything and never leaves.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Refusal } from "../../core/errors.ts";
import { newId, newProjectId } from "../../core/ids.ts";
import { Placement } from "../../core/placement.ts";
import { advance, create, type Input } from "../../core/sessions/engine/advance.ts";
import { briefingOf, HAND_OFF_MAX_CHARACTERS } from "../../core/sessions/engine/briefing.ts";
import { foldSession, SNAPSHOT_BOUNDS } from "../../core/sessions/fold.ts";
import { NO_USAGE, type SessionEvent, type SessionState } from "../../core/sessions/state.ts";
import type { Env } from "../../durable-objects/env.ts";
import { Log } from "../../durable-objects/session/log.ts";
import { SCHEMA } from "../../durable-objects/session/schema.ts";
import { migrate } from "../../durable-objects/shared/migrate.ts";
import { SENDER, SESSION } from "../support/session-engine.ts";

const EVERYTHING = { turns: Infinity, items: Infinity, itemCharacters: Infinity, requests: Infinity };
const TEXTS = ["a", "half \ud800 and \0", "😀".repeat(50), "x".repeat(60_000)];

/** `pick` and `other` choose among what the session has at that moment. */
function inputOf(log: Log, [kind, pick, other]: number[]): Input {
  const [one, two] = [Number(pick), Number(other)];
  const { state, work } = log;
  const attempt = work.active?.attempt;
  const attemptId = attempt?.id ?? "gone";
  const text = String(TEXTS[two % TEXTS.length]);
  const turnId = `turn_${1 + (one % (state.turnCount + 1))}`;
  const id = `i${one % 150}`;
  const savepoint = { sha: String(one).padStart(40, "0"), conversation: `c${state.sequence}` };
  const command = (command: object) => ({ type: "command", command, sender: SENDER }) as Input;
  if (attempt && !attempt.agent) return { type: "prepared", attemptId, agent: { slug: "a", kind: "builtin" } };
  if (attempt && !attempt.runnerId) return { type: "dispatched", attemptId, runnerId: "r" };
  const status = (["running", "completed", "failed"] as const)[two % 3] ?? "failed";
  const item: Input = { type: "item", attemptId, item: { id, type: "command", text, status } };
  const inputs: Input[] = [
    ...Array(10).fill(item),
    ...Array(4).fill({ type: "text", attemptId, itemId: id, text }),
    ...["queue", "steer", "interrupt"].map((dispatch) => command({ type: "send", text, dispatch })),
    ...["interrupt", "retry", "rollback"].map((type) => command({ type, turnId })),
    command({ type: "respond", requestId: state.requests.at(-1)?.id ?? "", response: { text: "yes" } }),
    { type: "started", attemptId },
    { type: "asked", attemptId, ask: { id, kind: "question", text: "Well?" } },
    { type: "saved", attemptId, savepoint },
    ...Array(4).fill({
      type: "ended",
      attemptId,
      status: two % 3 ? "completed" : "failed",
      savepoint,
      changedFiles: [],
    }),
    { type: "lost", attemptId, reason: "Gone." },
    { type: "capped", attemptId, reason: "Spent." },
    { type: "cap_raised" },
    { type: "used", turnId, usage: { ...NO_USAGE, inputTokens: one } },
  ];
  return inputs[Number(kind) % inputs.length] as Input;
}

function eventsAfter(log: Log, state: SessionState | undefined, bounds = SNAPSHOT_BOUNDS) {
  for (let folded = state; ; ) {
    const page: SessionEvent[] = JSON.parse(log.pageAfter(folded?.sequence ?? 0));
    if (page.length === 0) return folded;
    for (const event of page) folded = foldSession(folded, event, bounds);
  }
}

const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));

test("a client that reconnects at any point, and an object that is reset at any, fold to the same state", async () => {
  const steps = fc.array(fc.tuple(fc.nat(999), fc.nat(999), fc.nat(999)), { minLength: 900, maxLength: 1100 });
  const reached = new Set<string>();
  const check = (storage: DurableObjectStorage, script: number[][]) => {
    migrate(storage, SCHEMA);
    let log = new Log(storage);
    let stayed: SessionState | undefined;
    const left: string[] = [];
    const commit = (write: () => void) => {
      for (const row of log.commit(write)) for (const event of JSON.parse(row)) stayed = foldSession(stayed, event);
    };
    commit(() => log.add(create(SESSION, { position: { sha: null, conversation: null }, items: [] }, log)));
    for (const step of script) {
      const before = log.state;
      try {
        commit(() => log.add(advance(log, log, inputOf(log, step), 0)));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        expect(log.state).toBe(before);
      }
      if (Number(step[1]) % 200 === 0) left.push(JSON.stringify(log.state));
      if (Number(step[2]) % 100 === 0) log = new Log(storage);
      expect(log.state.turns.filter(({ ordinal, endedAt }) => ordinal && !endedAt).length).toBeLessThan(2);
      if (log.work.active?.attempt?.agent && !log.work.active.attempt.runnerId)
        expect(briefingOf(log, log).handOff.length).toBeLessThan(HAND_OFF_MAX_CHARACTERS + 200);
    }
    expect(asJson(log.state)).toEqual(stayed);
    for (const snapshot of left) expect(eventsAfter(log, JSON.parse(snapshot))).toEqual(stayed);
    const whole = eventsAfter(log, undefined, EVERYTHING) as SessionState;
    expect(asJson([...log.items.backwards()].reverse())).toEqual(whole.items);
    expect(asJson([...log.turns.backwards()].reverse())).toEqual(whole.turns);
    for (const { status, attempts } of whole.turns) {
      if (status === "completed") expect(attempts.at(-1)?.status).toBe("completed");
      for (const attempt of attempts) reached.add(attempt.status);
      reached.add(status);
    }
    if (whole.items.length > log.state.items.length) reached.add("paged items");
    if (whole.turns.length > log.state.turns.length) reached.add("paged turns");
    if (left.length > 0) reached.add("reconnection");
  };
  const placement = new Placement(env as Env, newProjectId("enam"));
  await fc.assert(
    fc.asyncProperty(steps, (script) =>
      runInDurableObject(placement.session(newId("ses")), (_, { storage }) => check(storage, script)),
    ),
    { seed: 7, numRuns: 5, endOnFailure: true },
  );
  const wanted = ["paged items", "paged turns", "reconnection", "lost", "suspended", "rolled_back", "completed"];
  expect([...reached]).toEqual(expect.arrayContaining(wanted));
});
