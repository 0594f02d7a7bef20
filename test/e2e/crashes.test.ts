import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { killAll, newProject, oneStep, post, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

const RUNS = 200;
const STEPS = 4;

let stack: TestStack;
let project: TestProject;
let witness: Witness;

beforeAll(async () => {
  [stack, witness] = await Promise.all([startStack(), startWitness()]);
  project = await newProject(stack);
  const step = (
    index: number,
  ) => `defineBoundary({ run: async ({ input }: BoundaryContext<{ round: string; id: number; sum: number }>) => {
    await tell([input.round, ${index}, input.id].join(" "));
    await delay(input.id % 40 * 10);
    return { ...input, sum: input.sum + ${index + 1} };
  } })`;
  await project.deploy(`${witness.source}
    export const chain = defineWorkflow(({ defineBoundary }) => ({ steps: [${Array.from({ length: STEPS }, (_, index) => step(index))}] }));
    ${oneStep("retries", 'if (attempt === 1) throw new Error("once"); await tell("retried");', { options: 'retry: { maxAttempts: 2, backoff: { initial: "1s" } }' })}
    ${oneStep("hooked", "", { triggers: 'trigger("webhook", { name: "in" })' })}`);
});
afterAll(async () => {
  witness.stop();
  await stack.stop();
});

async function killAndRestart() {
  await stack.kill();
  await stack.restart();
}

test.each<[string, () => unknown]>([
  ["the whole stack", killAndRestart],
  ["the executor", () => killAll(stack.processes("executor.js"))],
  ["the daemon", () => killAll(stack.processes("daemon.js"))],
  ["workerd", () => killAll(stack.processes("workerd serve"))],
])("kill -9 of %s in the middle of 200 runs loses none, and repeats no finished step", async (round, kill) => {
  // With the last step held, no run can end before the kill, however slowly the starts go.
  const release = witness.hold(`${round} ${STEPS - 1}`);
  const runs = await Promise.all(
    Array.from({ length: RUNS }, (_, id) => project.start("chain", { round, id, sum: id })),
  );
  await expect.poll(() => witness.count(`${round} 1`), { interval: 5 }).toBeGreaterThan(RUNS / 2);
  const victims = stack.processes("");
  await kill();
  release();
  await expect.poll(() => victims.every(({ pid }) => stack.processes("").some((now) => now.pid === pid))).toBe(false);

  // No request reaches the project until then, so it has woken by itself.
  const lastSteps = () => new Set(witness.seen.filter((note) => note.startsWith(`${round} ${STEPS - 1}`))).size;
  await expect.poll(lastSteps).toBe(RUNS);
  for (const [id, run] of runs.entries()) {
    expect(await project.ended(run.id)).toMatchObject({
      status: "completed",
      attempt: 1,
      result: { id, sum: id + 10 },
    });
    const steps = witness.seen
      .flatMap((note) => new RegExp(`^${round} (\\d) ${id}$`).exec(note)?.[1] ?? [])
      .map(Number);
    expect(steps).toEqual(steps.toSorted());
    const results = (await project.logs(run.id)).filter(
      (entry) => entry.type === "attempt" && entry.status === "succeeded",
    );
    expect(results.map(({ step }) => step)).toEqual([0, 1, 2, 3]);
  }
  // The daemon outlives workerd and keeps its results, so then not even an attempt in flight is repeated.
  if (round === "workerd") expect(witness.count(round)).toBe(RUNS * STEPS);
  else expect(witness.count(round)).toBeGreaterThan(RUNS * STEPS);
});

test("a timer, a receipt, a commit and a secret survive kill -9 just after they were acknowledged", async () => {
  const { client, projectId } = project;
  const { id } = await project.start("retries");
  await expect.poll(async () => (await project.get(id)).status, { interval: 5 }).toBe("waiting");
  const url = await project.webhookUrl("in");
  const [delivered, sha] = await Promise.all([
    post(url, "{}", { "webhook-id": "once" }),
    project.commit({ "notes.md": "kept" }),
    project.setSecret("KEPT", "plain-secret-value"),
  ]);
  await killAndRestart();
  await expect.poll(() => witness.count("retried")).toBeGreaterThan(0);
  expect(await post(url, "{}", { "webhook-id": "once" })).toEqual(delivered);
  expect((await client.files.list({ projectId })).commitSha).toBe(sha);
  expect((await client.secrets.list({ projectId })).items).toMatchObject([{ name: "KEPT" }]);
});

test("no secret and no token lies in the stores as it is", async () => {
  const { token } = await project.client.organizations.create({ name: "A name that is stored" });
  const webhookToken = String((await project.webhookUrl("in")).split("/").at(-1));
  await stack.kill();
  const stored = readdirSync(stack.dataDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "local.json")
    .map((entry) => readFileSync(join(entry.parentPath, entry.name)));
  const isStored = (text: string) => stored.some((bytes) => bytes.includes(text));
  expect(["A name that is stored", "KEPT"].map(isStored)).toEqual([true, true]);
  expect([token, stack.token, webhookToken, "plain-secret-value"].filter(isStored)).toEqual([]);
});
