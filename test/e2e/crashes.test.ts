import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { paginate } from "../../sdk/client/index.ts";
import { killAll, newProject, oneStep, post, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

const RUNS = 200;
const STEPS = 4;
const DELIVERIES = Number(process.env.FOLDWORK_TEST_DELIVERIES ?? 500);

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
    ${oneStep("fails", 'throw new Error("broken");')}
    ${oneStep("hears", "return input.id;", { triggers: 'trigger("run.failed", {})' })}
    ${oneStep("hooked", "", { triggers: 'trigger("webhook", { name: "in" })' })}
    ${oneStep("counted", "return input.payload.body.number;", { triggers: 'trigger("webhook", { name: "many" })' })}`);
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

test("a timer, a receipt, a commit, a secret and failures survive kill -9 just after they were acknowledged", async () => {
  const { client, projectId } = project;
  const { id } = await project.start("retries");
  await expect.poll(async () => (await project.get(id)).status, { interval: 5 }).toBe("waiting");
  const url = await project.webhookUrl("in");
  const [failed, delivered, sha] = await Promise.all([
    Promise.all(Array.from({ length: 10 }, () => project.run("fails"))),
    post(url, "{}", { "webhook-id": "once" }),
    project.commit({ "notes.md": "kept" }),
    project.setSecret("KEPT", "plain-secret-value"),
  ]);
  await killAndRestart();
  await expect.poll(() => witness.count("retried")).toBeGreaterThan(0);
  expect(await post(url, "{}", { "webhook-id": "once" })).toEqual(delivered);
  expect((await client.files.list({ projectId })).commitSha).toBe(sha);
  expect((await client.secrets.list({ projectId })).items).toMatchObject([{ name: "KEPT" }]);
  const heard = async () => (await project.list({ workflow: "hears" })).map(({ result }) => result).sort();
  await expect.poll(heard).toEqual(failed.map(({ id }) => id).sort());
});

test(`${DELIVERIES} deliveries, each sent twice and retried across a kill -9, give one run each`, async () => {
  const url = await project.webhookUrl("many");
  const answered = new Map<number, Set<string>>();
  let sent = 0;
  let retries = 0;
  let crash: Promise<void> | undefined;
  async function deliver(number: number): Promise<string> {
    const answer = await post(url, JSON.stringify({ number }), { "webhook-id": `id ${number}` }).catch(() => undefined);
    if (answer?.status === 202) return answer.body.runIds.join();
    if (++retries > 1000 || !crash) throw new Error(`A delivery failed: ${JSON.stringify(answer)}`);
    await crash;
    return deliver(number);
  }
  // Of an even number the two come together. Of an odd one they come half the test apart, and so across the kill.
  const numbers = Array.from({ length: DELIVERIES }, (_, number) => number);
  const odd = numbers.filter((number) => number % 2);
  const order = [...numbers.flatMap((number) => (number % 2 ? number : [number, number])), ...odd];
  async function sender() {
    while (sent < order.length) {
      const number = Number(order[sent++]);
      if (sent === DELIVERIES) crash = killAndRestart();
      const runId = await deliver(number);
      answered.set(number, (answered.get(number) ?? new Set()).add(runId));
    }
  }
  await Promise.all(Array.from({ length: 32 }, sender));
  expect(retries).toBeGreaterThan(0);

  const runs = await project.list({ workflow: "counted", limit: 200 });
  expect(runs).toHaveLength(DELIVERIES);
  const numberOf = (input: unknown) => (input as { payload: { body: { number: number } } }).payload.body.number;
  expect(new Map(runs.map(({ id, input }) => [numberOf(input), new Set([id])]))).toEqual(answered);
  const unfinished = runs.filter(({ status }) => status !== "completed");
  for (const { id } of unfinished) expect(await project.ended(id)).toMatchObject({ status: "completed" });
  const accepted = { projectId: project.projectId, webhook: "many", outcome: "accepted", limit: 200 } as const;
  expect(await Array.fromAsync(paginate(project.client.deliveries.list, accepted))).toHaveLength(DELIVERIES);
});

// It comes this late so that the burst's ten seconds have passed meanwhile.
test("the failures before those kills make one alert", async () => {
  const alerts = async () => (await project.client.alerts.list({ projectId: project.projectId })).items;
  await expect.poll(alerts).toMatchObject([{ kind: "run.failed", subject: "fails" }]);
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
