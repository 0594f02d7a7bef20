import { beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const VALUE = "hunter2-é-hunter2";
const LABEL = "[secret KEY]";
let project: TestProject;

const STEPS = {
  logs: "console.log({ key: secrets.KEY }); console.table([secrets.KEY]); console.dir(secrets.KEY); return null;",
  traces: "await traced(secrets.KEY).catch(() => {}); return null;",
  causes: 'throw new Error("outer", { cause: new AggregateError([new Error(secrets.KEY)], secrets.KEY) });',
  lines: "throw new Error(secrets.LINES + secrets.KEY);",
  splits: "for (const byte of Buffer.from(secrets.KEY)) process.stdout.write(Buffer.of(byte)); return null;",
  pipes: `const child = spawn("/bin/sh", ["-c", 'printf hunt; sleep 0.1; echo "$0"', secrets.KEY.slice(4)]);
    child.stdout.on("data", (chunk) => process.stderr.write(chunk));
    await new Promise((resolve) => child.on("close", resolve)); return null;`,
  subprocess: 'execFileSync("/bin/sh", ["-c", "echo $0 >&2; exit 1", secrets.KEY]); return null;',
  crashes:
    'writeSync(2, secrets.LONG + "\\n" + secrets.KEY); process.kill(process.pid, "SIGHUP"); await delay(9000); return null;',
};

const SOURCE = `import { execFileSync, spawn } from "node:child_process";
import { existsSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { type BatchSource, skipBatchItem } from "foldwork/workflow";
const secrets = defineSecrets({ KEY: {}, LINES: {}, LONG: {}, OLD: {} });
async function traced(key: string) { "use step"; throw new Error(key); }
${Object.entries(STEPS)
  .map(([name, body]) => oneStep(name, body))
  .join("")}
${oneStep("asks", "return context.approval({ title: secrets.KEY, details: secrets.KEY });")}
${oneStep("returns", "return secrets.KEY;")}
${oneStep("unfinished", 'process.stdout.write("a hun"); return null;')}
${oneStep(
  "outlives",
  `// A crash in a shared process starts the attempt again in one of its own, where the next crash is its error.
  const marker = tmpdir() + "/" + runId;
  if (!existsSync(marker)) { writeFileSync(marker, ""); process.kill(process.pid, "SIGHUP"); await delay(9000); }
  const old = secrets.OLD; console.log("holding");
  try { while (secrets.OLD === old) await delay(20); } catch {}
  console.log(old); writeSync(2, old); process.kill(process.pid, "SIGHUP"); await delay(9000); return null;`,
)}
export const cleansUp = defineWorkflow(({ defineBoundary }) => ({
  onFailure: () => { console.log(secrets.KEY); throw new Error(secrets.KEY); },
  steps: [defineBoundary({ run: (): null => { throw new Error("plain"); } })],
}));
export const flows = defineWorkflow(({ defineFlow }) => ({ steps: [defineFlow<any>({ run: async ({ step, call }): Promise<any> => {
  await step("gives", () => secrets.KEY);
  await call("returns", returns, { input: null });
  const stepError = await step("throws", () => { throw new Error(secrets.KEY); }).catch((error) => error.message);
  return [stepError, await call("child", subprocess, { input: null }).catch((error) => error.message)];
} })] }));
export const flowAsks = defineWorkflow(({ defineFlow }) => ({ steps: [defineFlow<any>({
  run: async ({ approval }): Promise<any> => approval("ask", { title: secrets.KEY, details: secrets.KEY }),
})] }));
const three: BatchSource<null, number, number, null> = {
  consistency: "bounded",
  initialize: () => ({ snapshot: null }),
  readPage: () => ({ items: [0, 1, 2].map((value) => ({ key: "k" + value, value })), nextCursor: 3, done: true }),
};
export const batch = defineWorkflow(({ defineBatch }) => ({ steps: [defineBatch({
  source: () => ({ source: three, config: null }),
  process: ({ item }) => {
    if (item === 0) throw new FatalError(secrets.KEY);
    if (item === 1) skipBatchItem({ reason: secrets.KEY });
    return secrets.KEY;
  },
})] }));
`;

beforeAll(async () => {
  project = await newProject(inject("stack"));
  const values = { KEY: VALUE, LINES: "hunter3\nshort", LONG: `start${"hunter4".repeat(2000)}end` };
  const secrets = Object.entries(values).map(([name, value]) => ({ name, value }));
  await project.client.secrets.setMany({ projectId: project.projectId, secrets });
  await project.deploy(SOURCE);
});

function expectMasked(shown: unknown, label = LABEL) {
  expect(JSON.stringify(shown)).toContain(label);
  expect(JSON.stringify(shown)).not.toContain("hunt");
}

test.each([...Object.keys(STEPS), "cleansUp", "flows"])(
  "%s shows no secret in its run, log or stream",
  async (name) => {
    const { client, projectId } = project;
    const run = await project.run(name);
    expectMasked([run, await project.logs(run.id)]);
    expectMasked(await Array.fromAsync(await client.events.ofRun({ projectId, runId: run.id })));
  },
);

test("a search by error text cannot confirm a secret", async () => {
  const { id } = await project.run("subprocess");
  await expect.poll(async () => (await project.list({ error: LABEL })).map((run) => run.id)).toContain(id);
  expect(await project.list({ error: "hunter" })).toEqual([]);
});

test("output that only looks like the start of a secret is logged", async () => {
  expect(JSON.stringify(await project.logs((await project.run("unfinished")).id))).toContain("a hun");
});

test("a batch's items show no secret", async () => {
  const { id: runId } = await project.run("batch");
  const { items } = await project.client.runs.items({ projectId: project.projectId, runId });
  expect(items.map(({ status }) => status)).toEqual(["failed", "skipped", "succeeded"]);
  for (const item of items) expectMasked(item);
});

test.each(["asks", "flowAsks"])("the approval of %s shows no secret, nor does its audit entry", async (name) => {
  const { client, projectId } = project;
  const { id: runId } = await project.start(name);
  const open = async () => (await client.runs.approvals({ projectId })).items.find((item) => item.runId === runId);
  await expect.poll(open, { timeout: 20_000 }).toMatchObject({ title: LABEL, details: LABEL });
  await client.runs.approve({ projectId, runId, pauseId: String((await open())?.id), approved: true });
  await project.ended(runId);
  expectMasked(await project.logs(runId));
  const audited = async () =>
    (await client.audit.ofProject({ projectId, action: "approval" })).items.filter(({ target }) => target === runId);
  await expect.poll(audited, { timeout: 20_000 }).toMatchObject([{ details: { title: LABEL } }]);
});

test.each(["replaced", "deleted"])("a value that is %s under a live run stays masked", async (change) => {
  const { client, projectId } = project;
  await project.setSecret("OLD", `hunter5-${change}`);
  await project.run("unfinished");
  const { id } = await project.start("outlives");
  await expect.poll(async () => JSON.stringify(await project.logs(id)), { timeout: 20_000 }).toContain("holding");
  if (change === "replaced") await project.setSecret("OLD", "another");
  else await client.secrets.delete({ projectId, name: "OLD" });
  // A sandbox takes new secrets with its next job.
  await project.run("unfinished");
  expectMasked((await project.ended(id)).error, "[secret OLD]");
  expectMasked(await project.logs(id), "[secret OLD]");
});

test("an import sets all of a file's secrets or none, and audits their names", async () => {
  const { url, token } = inject("stack");
  const { client, projectId } = await newProject({ url, token });
  const user = newUser();
  onTestFinished(user.leave);
  const importing = (stdin: string) =>
    user.foldwork(["secrets", "import", "--project", projectId], {
      stdin,
      env: { FOLDWORK_URL: url, FOLDWORK_TOKEN: token },
    });
  expect(await importing("A=hunter2\nB=\nC='x'\n")).toMatchObject({
    code: 0,
    stdout: "Set A, C.\nSkipped line 2: its value is empty.\n",
  });
  expect(await importing("D=1\nhunter2\n")).toMatchObject({ code: 1, stderr: expect.stringContaining("line 2") });
  const tooMany = Array.from({ length: 199 }, (_, index) => `K${index}=value`).join("\n");
  expect(await importing(tooMany)).toMatchObject({ code: 1, stderr: expect.stringContaining("at most 200") });
  expect((await client.secrets.list({ projectId })).items.map(({ name }) => name)).toEqual(["A", "C"]);
  const { items } = await client.audit.ofProject({ projectId, action: "secret" });
  expect(items.map(({ target }) => target)).toEqual(["C", "A"]);
  expect(JSON.stringify(items)).not.toContain("hunter");
});
