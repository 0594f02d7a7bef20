import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

const stack = inject("stack");
let project: TestProject;
let witness: Witness;

const PEEK = `
  const seen: Record<string, string> = { env: JSON.stringify(process.env) };
  const processes = fs.readdirSync("/proc").filter((name) => /^\\d+$/.test(name));
  for (const path of [...input, ...processes.map((pid) => "/proc/" + pid + "/environ")]) {
    try { seen[path] = fs.statSync(path).isDirectory() ? fs.readdirSync(path).join() : fs.readFileSync(path, "latin1"); } catch {}
  }
  return seen;`;

beforeAll(async () => {
  witness = await startWitness();
  project = await newProject(stack);
  await project.deploy(`import fs from "node:fs";
    import { EventEmitter } from "node:events";
    import { execSync } from "node:child_process";
    ${witness.source}
    ${oneStep("neighbour", "await tell(input); return input;")}
    ${oneStep("loops", 'console.log("entering"); for (;;);', { options: 'timeout: "1s"' })}
    ${oneStep("loopsOnPromises", "for (;;) await null;", { options: 'timeout: "1s"' })}
    ${oneStep("loopsSlowly", 'for (;;) await tell("still looping").then(() => delay(50));', { options: 'timeout: "200ms"' })}
    ${oneStep("exits", "process.exit(3);")}
    ${oneStep("aborts", "process.abort();")}
    ${oneStep("fillsHeap", "const kept = []; for (;;) kept.push(new Array(1e6).fill(1.5));")}
    ${oneStep("fillsBuffers", "const kept = []; for (;;) { kept.push(Buffer.alloc(1e7, 1)); await delay(1); }")}
    ${oneStep("throwsLater", 'setTimeout(() => { throw new Error("from a timer"); }); await delay(10_000);')}
    ${oneStep("rejectsUnheard", 'void Promise.reject(new Error("unheard")); await delay(10_000);')}
    ${oneStep("blocks", 'await tell("blocks"); execSync("sleep 2.5"); return "done";')}
    ${oneStep("loopsLong", 'await tell("loopsLong"); for (;;);')}
    ${oneStep("blocksBriefly", 'await tell("briefly"); execSync("sleep 0.8");')}
    ${oneStep("hurried", "await delay(20);", { options: 'timeout: "400ms"' })}
    let ticker: EventEmitter | undefined;
    const ticks = () => { if (!ticker) { const made = ticker = new EventEmitter(); setInterval(() => made.emit("tick"), 20); } return ticker; };
    ${oneStep("sharesTicker", "ticks(); await tell(input);")}
    ${oneStep("throwsOnTick", 'ticks().once("tick", () => { throw new Error("listener bug"); }); await delay(30_000);')}
    ${oneStep("changesFolder", 'process.chdir("/tmp");')}
    ${oneStep("deletesFiles", 'fs.rmSync(".work", { recursive: true }); process.abort();')}
    ${oneStep("peeks", PEEK)}`);
});
afterAll(() => witness.stop());

describe("a workflow fails alone, and says how", () => {
  test.each([
    ["loops", "TimeoutError", "endless loop"],
    ["loopsOnPromises", "TimeoutError", "endless loop"],
    ["exits", "ProcessExitError", "process.exit(3)"],
    ["aborts", "ProcessExitError", "SIGABRT"],
    ["fillsHeap", "OutOfMemoryError", "out of memory"],
    ["fillsBuffers", "OutOfMemoryError", "out of memory"],
    ["throwsLater", "Error", "from a timer"],
    ["changesFolder", "Error", "cannot change its folder"],
    ["rejectsUnheard", "Error", "unheard"],
  ])("when it %s", async (workflow, name, words) => {
    const note = `beside ${workflow}`;
    const release = witness.hold(note);
    const neighbours = await Promise.all(Array.from({ length: 4 }, () => project.start("neighbour", note)));
    await expect.poll(() => witness.count(note)).toBe(4);

    const culprit = await project.run(workflow);
    expect(culprit).toMatchObject({ status: "failed", error: { name, message: expect.stringContaining(words) } });
    release();
    for (const { id } of neighbours) expect(await project.ended(id)).toMatchObject({ status: "completed", attempt: 1 });
    expect(await project.run("neighbour", "after")).toMatchObject({ status: "completed" });
    if (workflow === "loops") expect((await project.logs(culprit.id))[0]).toMatchObject({ text: "entering" });
  });
});

test("code that goes on after its timeout is ended", async () => {
  expect((await project.run("loopsSlowly")).error?.name).toBe("TimeoutError");
  let last = -1;
  const hasStopped = () => {
    const before = last;
    last = witness.count("still looping");
    return last === before;
  };
  await expect.poll(hasStopped, { interval: 1000 }).toBe(true);
});

test("a long blocking call runs once, and so do the runs that arrive during it", async () => {
  const { id } = await project.start("blocks");
  await expect.poll(() => witness.count("blocks")).toBe(1);
  await new Promise((resolve) => setTimeout(resolve, 200));
  await Promise.all(Array.from({ length: 5 }, () => project.run("neighbour", "meanwhile")));
  expect(await project.ended(id)).toMatchObject({ result: "done" });
  expect([witness.count("blocks"), witness.count("meanwhile")]).toEqual([1, 5]);
});

test("a run that was canceled in an endless loop does not hold its neighbour up", async () => {
  const release = witness.hold("beside a canceled loop");
  const neighbour = await project.start("neighbour", "beside a canceled loop");
  await expect.poll(() => witness.count("beside a canceled loop")).toBe(1);
  const { id: runId } = await project.start("loopsLong");
  await expect.poll(() => witness.count("loopsLong")).toBe(1);
  await new Promise((resolve) => setTimeout(resolve, 300));
  await project.client.runs.cancel({ projectId: project.projectId, runId });
  release();
  expect(await project.ended(neighbour.id)).toMatchObject({ status: "completed" });
});

test("a step's timeout does not count the time for which another blocked its start", async () => {
  await project.start("blocksBriefly");
  await expect.poll(() => witness.count("briefly"), { interval: 5 }).toBe(1);
  await new Promise((resolve) => setTimeout(resolve, 50));
  expect(await project.run("hurried")).toMatchObject({ status: "completed" });
});

test("an error thrown in a callback of a shared object fails the run that it belongs to", async () => {
  const release = witness.hold("made the ticker");
  const maker = await project.start("sharesTicker", "made the ticker");
  await expect.poll(() => witness.count("made the ticker")).toBe(1);
  expect((await project.run("throwsOnTick")).error?.message).toContain("listener bug");
  release();
  expect(await project.ended(maker.id)).toMatchObject({ status: "completed" });
});

test("the project's files come back after a step has deleted them", async () => {
  expect((await project.run("deletesFiles")).error?.message).toContain("deleted the project's files");
  expect(await project.run("neighbour", "after deletion")).toMatchObject({ status: "completed" });
});

test("a workflow sees neither the data folder nor the server's environment", async () => {
  const hidden = [stack.dataDir, `${stack.dataDir}/local.json`, import.meta.filename];
  expect(hidden.filter(existsSync)).toEqual(hidden);
  const { result } = await project.run("peeks", [...hidden, ".work/workflows"]);
  expect(result).toMatchObject({ ".work/workflows": "main.ts" });
  expect(Object.keys(result as object).filter((path) => hidden.includes(path))).toEqual([]);
  expect(JSON.stringify(result)).not.toMatch(new RegExp(`SERVER_ONLY|MASTER_KEY|${stack.token}`));
});

test("another organization's workflow runs, but does not reach this machine's ports", async () => {
  const { token } = await project.client.organizations.create({ name: "Customer" });
  const theirs = await newProject({ url: stack.url, token });
  await theirs.deploy(witness.source + oneStep("calls", 'await tell("from outside").catch(() => {}); return "ran";'));
  expect(await theirs.run("calls")).toMatchObject({ status: "completed", result: "ran" });
  expect(witness.count("from outside")).toBe(0);
});
