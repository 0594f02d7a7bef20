import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let project: TestProject;
let witness: Witness;

const source = () => `${witness.source}
const secrets = defineSecrets({ API_KEY: {}, UNSET: { required: false }, COLOR: { default: "green" } });

/** @displayname Add Tax */
async function addTax({ cents }: { cents: number }) {
  "use step";
  console.warn("taxing", cents);
  return { cents: cents * 1.2 };
}

export const checkout = defineWorkflow(({ defineBoundary }) => ({
  steps: [
    defineBoundary({ run: ({ input }: BoundaryContext<{ items: { cents: number }[]; note?: string }>) =>
      addTax({ cents: input.items.reduce((sum, { cents }) => sum + cents, 0) }) }),
    defineBoundary({ run: ({ input }: BoundaryContext<{ cents: number }>) => ({ total: input.cents, at: new Date(0), gone: undefined }) }),
  ],
}));
${oneStep("echo", "return input;")}
${oneStep("context", "return { caller: context.caller, runId, attempt };")}
${oneStep("flaky", 'await tell("flaky " + context.idempotencyKey); if (attempt < input) throw new TypeError("try " + attempt); return attempt;', { options: 'retry: { maxAttempts: 3, backoff: { initial: "100 MS" } }' })}
${oneStep("patient", 'throw new Error("later");', { options: 'retry: { maxAttempts: 2, backoff: { initial: "1h" } }' })}
${oneStep("fatal", 'throw new FatalError("no such customer");', { options: "retry: { maxAttempts: 5 }" })}
${oneStep("slow", 'signal.onabort = () => void tell("slow " + signal.reason.name); await delay(60_000);', { options: 'timeout: "300ms"' })}
${oneStep("held", 'signal.onabort = () => void tell("aborted " + runId); await tell(input); return "late";')}
${oneStep("notJson", "return { rows: [{ seen: [new Map(), NaN, 1n][input] }] } as any;")}
${oneStep("huge", 'return "x".repeat(5 << 20);')}
${oneStep("secret", 'console.log("key is", secrets.API_KEY); if (input) throw new Error("refused " + secrets.API_KEY); return [secrets.API_KEY.length, secrets.COLOR];')}
${oneStep("unset", "return secrets.UNSET;")}
${oneStep("chatty", 'for (let line = 0; line < input; line++) console.log("line", line);')}
${oneStep("throws", "throw new Error(input);")}
`;

beforeAll(async () => {
  witness = await startWitness();
  project = await newProject(inject("stack"));
  await project.deploy(source());
});
afterAll(() => witness.stop());

describe("a run", () => {
  test("passes each result to the next step, and logs its calls and its console output", async () => {
    const input = { items: [{ cents: 60 }, { cents: 40 }] };
    const run = await project.run("checkout", input);
    expect(run).toMatchObject({ workflowName: "checkout", status: "completed", input, error: null });
    expect(run.result).toStrictEqual({ total: 120, at: "1970-01-01T00:00:00.000Z" });
    expect(await project.logs(run.id)).toMatchObject([
      { sequence: 1, step: 0, type: "log", level: "warn", text: "taxing 100" },
      { type: "call", name: "addTax", displayName: "Add Tax", arguments: '[{"cents":100}]', result: '{"cents":120}' },
      { type: "attempt", step: 0, status: "succeeded" },
      { sequence: 4, type: "attempt", step: 1, status: "succeeded" },
    ]);
    expect(await project.get(run.id)).toEqual(run);
  });

  test("does not exist when its input does not fit the type", async () => {
    const before = await project.list();
    await expect(project.run("checkout", { items: [{ cents: 1 }, { cents: "2" }] })).rejects.toMatchObject({
      code: "invalid_input",
      message: "The input does not fit checkout. input.items[1].cents: expected number, received string.",
    });
    await expect(project.run("checkout", {})).rejects.toThrow("input.items: expected array, but it is missing");
    expect(await project.list()).toHaveLength(before.length);
  });

  test("knows its caller from the token, and not from the input", async () => {
    const run = await project.run("context", { caller: { kind: "webhook" } });
    expect(run.result).toEqual({ caller: run.caller, runId: run.id, attempt: 1 });
    expect(run.caller).toMatchObject({ kind: "member", roles: ["owner"] });
  });

  test.each([null, false, 0, "", "@1:name", [], { "": { __proto__: null } }])("keeps the value %j", async (input) => {
    expect(await project.run("echo", input)).toMatchObject({ status: "completed", input, result: input });
  });

  test("that is waited for too briefly is given as it stands", async () => {
    const release = witness.hold("brief");
    const run = await project.start("held", "brief", { waitMs: 50 });
    expect(run).toMatchObject({ result: null, endedAt: null });
    release();
    expect(await project.ended(run.id)).toMatchObject({ status: "completed", result: "late" });
  });
});

describe("a failing step", () => {
  test("is retried after a growing wait, under one idempotency key", async () => {
    const run = await project.run("flaky", 3);
    expect(run).toMatchObject({ status: "completed", result: 3 });
    expect(witness.count(`flaky ${run.id}-0`)).toBe(3);
    const attempts = (await project.logs(run.id)).filter((entry) => entry.type === "attempt");
    expect(attempts.map(({ status }) => status)).toEqual(["failed", "failed", "succeeded"]);
    const [first = 0, second = 0, third = 0] = attempts.map(({ at }) => Date.parse(at));
    expect(second - first).toBeGreaterThanOrEqual(100);
    expect(third - second).toBeGreaterThanOrEqual(200);
  });

  test("fails the run with its last error, whose stack points into the source", async () => {
    const { status, error } = await project.run("flaky", 9);
    expect({ status, error }).toMatchObject({ status: "failed", error: { name: "TypeError", message: "try 3" } });
    const line = Number(/\.work\/workflows\/main\.ts:(\d+)/.exec(String(error?.stack))?.[1]);
    expect(`\n\n${source()}`.split("\n")[line - 1]).toContain("throw new TypeError");
  });

  test("is not retried after a FatalError", async () => {
    expect(await project.run("fatal")).toMatchObject({
      status: "failed",
      attempt: 1,
      error: { name: "FatalError", message: "no such customer" },
    });
  });

  test("that passes its deadline is told so through its signal", async () => {
    const { error } = await project.run("slow");
    expect(error).toMatchObject({ name: "TimeoutError", message: expect.stringContaining("300ms") });
    await expect.poll(() => witness.count("slow TimeoutError")).toBe(1);
  });

  test.each(["a Map", "NaN", "a BigInt"].map((found, index) => ({ found, index })))(
    "names the place of $found in its result",
    async ({ found, index }) => {
      expect((await project.run("notJson", index)).error?.message).toContain(`result.rows[0].seen is ${found}`);
    },
  );

  test("names the limit on its result", async () => {
    expect((await project.run("huge")).error?.message).toMatch(/too large.*5 MiB.*4 MiB/);
  });
});

describe("cancel", () => {
  const cancel = (runId: string, reason?: string) =>
    project.client.runs.cancel({ projectId: project.projectId, runId, reason });

  test("aborts the step's signal and drops its late result", async () => {
    const release = witness.hold("canceled");
    const { id } = await project.start("held", "canceled");
    await expect.poll(() => witness.count("canceled")).toBe(1);
    const waiting = project.ended(id);
    const canceled = await cancel(id, "changed my mind");
    expect(canceled).toMatchObject({ status: "canceled", result: null, error: { message: "changed my mind" } });
    expect(await waiting).toEqual(canceled);
    await expect.poll(() => witness.count(`aborted ${id}`)).toBe(1);
    release();
    await project.run("echo", 1);
    expect(await cancel(id, "again")).toEqual(canceled);
  });

  test("ends a wait for a retry, and leaves a finished run alone", async () => {
    const { id } = await project.start("patient");
    await expect.poll(async () => (await project.get(id)).status).toBe("waiting");
    expect(await project.list({ status: "waiting" })).toMatchObject([{ id }]);
    expect(await cancel(id)).toMatchObject({ status: "canceled" });
    expect(await cancel((await project.run("echo", 1)).id)).toMatchObject({ status: "completed", result: 1 });
  });
});

describe("keys", () => {
  test("an idempotency key gives one run, also after it has left for history", async () => {
    const start = (input: unknown) => project.start("echo", input, { idempotencyKey: "k\0\ud800", waitMs: 30_000 });
    const runs = await Promise.all(Array.from({ length: 20 }, () => start({ a: 1, b: 2 })));
    expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
    await project.list();
    expect(await start({ b: 2, a: 1 })).toEqual(runs[0]);
    await expect(start({ a: 2 })).rejects.toMatchObject({ code: "key_reused" });
    const other = await project.start("echo", 1, { idempotencyKey: "k\0\ud801" });
    expect(other.id).not.toBe(runs[0]?.id);
  });

  test("a correlation key has one live run", async () => {
    const release = witness.hold("keyed");
    const start = (onConflict?: "error" | "restart") =>
      project.start("held", "keyed", { correlationKey: "c-1", onConflict });
    const first = await start();
    expect(await start()).toMatchObject({ id: first.id, correlationKey: "c-1" });
    await expect(start("error")).rejects.toMatchObject({ code: "run_conflict", details: { runId: first.id } });
    const second = await start("restart");
    expect(await project.get(first.id)).toMatchObject({ status: "canceled" });
    release();
    await project.ended(second.id);
    expect([first.id, second.id]).not.toContain((await start("error")).id);
  });
});

describe("secrets", () => {
  test("are read anew after a change, and masked in logs and errors", async () => {
    expect((await project.run("secret")).error).toMatchObject({ name: "MissingSecretError" });
    await project.setSecret("API_KEY", "first-value");
    expect((await project.run("secret")).result).toEqual([11, "green"]);
    await project.setSecret("API_KEY", 'the "second" value');
    expect((await project.run("secret")).result).toEqual([18, "green"]);
    const failed = await project.run("secret", true);
    expect(failed.error?.message).toBe("refused [secret API_KEY]");
    const logs = await project.logs(failed.id);
    expect(logs[0]).toMatchObject({ text: "key is [secret API_KEY]" });
    expect(JSON.stringify([failed, logs])).not.toContain("second");
  });

  test("are listed by name alone, and can be deleted", async () => {
    const { client, projectId } = project;
    await project.setSecret("UNSET", "for now");
    expect((await project.run("unset")).result).toBe("for now");
    expect(JSON.stringify(await client.secrets.list({ projectId }))).toMatch(/^(?!.*for now).*"UNSET"/);
    await client.secrets.delete({ projectId, name: "UNSET" });
    expect((await project.run("unset")).error?.message).toContain("foldwork secrets set UNSET");
  });
});

describe("awkward text", () => {
  test.each([
    ["NUL", "a\0b"],
    ["half a surrogate pair", "a\ud83db"],
    ["20 KB", "é\n".repeat(7000)],
    ["3 MB", `${"0123456789".repeat(300_000)}\0\udc00`],
  ])("with %s comes back whole from get, and appears in the list", async (_, text) => {
    const [echoed, thrown] = [await project.run("echo", { text }), await project.run("throws", text)];
    const listed = (await project.list()).filter(({ id }) => id === echoed.id || id === thrown.id);
    expect(listed.map(({ status }) => status).sort()).toEqual(["completed", "failed"]);
    expect(listed.find(({ error }) => error)?.error?.message.slice(0, 100)).toBe(text.slice(0, 100));
    expect(listed.find(({ error }) => !error)).toMatchObject(
      text.length < 100 ? { input: { text } } : { omitted: ["input", "result"] },
    );
    // The list has moved both to history, so these come from there.
    for (const run of [echoed, await project.get(echoed.id)])
      expect(JSON.stringify([run.input, run.result]) === JSON.stringify([{ text }, { text }])).toBe(true);
    for (const run of [thrown, await project.get(thrown.id)]) expect(run.error?.message === text).toBe(true);
  });

  test("many large inputs at once all pass", async () => {
    const inputs = Array.from({ length: 40 }, (_, index) => String(index).repeat(index % 2 ? 450_000 : 30_000));
    const runs = await Promise.all(inputs.map((input) => project.run("echo", input)));
    expect(runs.map(({ result }, index) => result === inputs[index])).not.toContain(false);
  });
});

describe("lists", () => {
  test("hold every acknowledged run, newest first, across pages and filters", async () => {
    const own = await newProject(inject("stack"), { region: "west" });
    await own.deploy(oneStep("odd", 'if (input % 2) throw new Error("odd");') + oneStep("other", ""));
    const runs = [];
    for (let input = 0; input < 12; input++) runs.unshift(await own.run("odd", input));
    const pending = await Promise.all(Array.from({ length: 700 }, () => own.start("other")));
    expect(await own.list({ workflow: "other", limit: 200 })).toHaveLength(pending.length);
    expect(await own.list({ workflow: "odd", limit: 5 })).toEqual(runs);
    expect(await own.list({ status: "failed", limit: 4 })).toEqual(runs.filter(({ status }) => status === "failed"));
    await expect.poll(async () => (await own.list({ status: "completed", limit: 200 })).length).toBe(706);
  });

  test("of a log are in order across pages, and end with a notice past the limit", async () => {
    const logs = await project.logs((await project.run("chatty", 10_500)).id);
    expect(logs.map(({ sequence }) => sequence)).toEqual(Array.from({ length: 10_002 }, (_, index) => index + 1));
    expect(logs.slice(-3)).toMatchObject([
      { text: "line 9999" },
      { text: expect.stringContaining("limit") },
      { status: "succeeded" },
    ]);
  });
});
