// A call with an effect, held open at an API of the test's own while the server is killed.
import { afterAll, beforeAll, expect, test } from "vitest";
import { STEP_MAX_LOSSES } from "../../core/limits.ts";
import { killAll, newProject, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let stack: TestStack;
let project: TestProject;
let witness: Witness;

const CALL = "await now.connections.api.note({ name: input }).then(() => 'made', ({ code }: any) => code)";
const workflow = (name: string, step: string, more = "") =>
  `export const ${name} = defineWorkflow(({ defineBoundary }) => ({ connections: ["api"], ${more}
    steps: [defineBoundary({ run: async ({ input, now }: BoundaryContext<string>): Promise<any> => { ${step} } })] }));\n`;

beforeAll(async () => {
  [stack, witness] = await Promise.all([startStack(), startWitness()]);
  project = await newProject(stack);
  await project.client.connections.set({
    projectId: project.projectId,
    name: "api",
    baseUrl: witness.url,
    auth: { type: "bearer" },
    credential: { key: "a key for this test" },
    operations: { note: { method: "POST", path: "/{name}" } },
  });
  await project.deploy(
    workflow("inStep", `return ${CALL};`) +
      workflow("dies", `${CALL}; process.kill(process.pid, "SIGKILL");`) +
      workflow("inCleanUp", "throw new Error('no');", `onFailure: async ({ input, now }) => console.log(${CALL}),`),
  );
});
afterAll(async () => {
  witness.stop();
  await stack.stop();
});

async function cutOff(workflowName: string, name: string, kill: () => unknown) {
  const release = witness.hold(name);
  const { id } = await project.start(workflowName, name);
  await expect.poll(() => witness.count(name)).toBe(1);
  await kill();
  release();
  await expect
    .poll(() =>
      project.get(id).then(
        ({ endedAt }) => endedAt,
        () => null,
      ),
    )
    .not.toBeNull();
  return project.get(id);
}

const killWorkerd = () => killAll(stack.processes("workerd serve"));

test("a call that a restart of workerd cut off is not made again, in a step or in onFailure", async () => {
  expect((await cutOff("inStep", "step", killWorkerd)).result).toBe("unavailable");
  const { id } = await cutOff("inCleanUp", "cleanUp", killWorkerd);
  expect([witness.count("step"), witness.count("cleanUp")]).toEqual([1, 1]);
  expect(await project.logs(id)).toContainEqual(expect.objectContaining({ type: "log", text: "unavailable" }));
});

test("a step that lost its sandbox too runs again, with its call", async () => {
  const run = await cutOff("inStep", "whole", () => stack.kill().then(stack.restart));
  expect(run).toMatchObject({ result: "made", attempt: 1 });
  expect(witness.count("whole")).toBe(2);
});

test("a step that loses its sandbox after each call is given up", async () => {
  const { error } = await project.start("dies", "dies", { waitMs: 20_000 });
  expect(witness.count("dies")).toBeGreaterThanOrEqual(STEP_MAX_LOSSES);
  expect(error).toMatchObject({ name: "SandboxLostError" });
});
