// Times each feature through the interfaces that users call, and checks every answer. Arguments pick suites by name.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { promisify } from "node:util";
import { packagePath } from "../cli/launcher/root.js";
import { access } from "./access.ts";
import { agents, claudeCode } from "./agents.ts";
import { connections } from "./connections.ts";
import { consolePages } from "./console.ts";
import { documents } from "./documents.ts";
import { batches, waits } from "./engine.ts";
import { git } from "./git.ts";
import { gitImport } from "./git-import.ts";
import { largeBatches, longHistory, paused } from "./growth.ts";
import { measure, report } from "./measure.ts";
import { models } from "./models.ts";
import { type BenchProject, createProject, rowsOf } from "./project.ts";
import { longSession, sessions } from "./sessions.ts";
import { BenchStack } from "./stack.ts";
import { tools } from "./tools.ts";
import { webhooks } from "./webhooks.ts";

type Suite = (project: BenchProject, stack: BenchStack) => Promise<void>;

async function runs({ run, client, projectId }: BenchProject, stack: BenchStack): Promise<void> {
  const steps3 = async (n: number): Promise<void> => assert.equal(await run("steps3", n), n + 3);
  await measure({ count: 3000, inFlight: 8 }, steps3);
  const alone = await measure({ count: 2000 }, steps3);
  report("Run of 3 steps, p50", alone.p50Ms, "ms");
  report("Run of 3 steps, p99", alone.p99Ms, "ms");
  report("Runs of 3 steps, 32 in flight", (await measure({ count: 10_000, inFlight: 32 }, steps3)).perSecond, "/s");
  report("Memory of the whole stack after that", stack.residentMib(), "MiB");
  const long = await measure({ count: 100 }, async (n) => assert.equal(await run("steps50", n), n + 50));
  report("One step of a run of 50", long.p50Ms / 50, "ms");
  const traced = await measure({ count: 1000 }, async (n) => assert.equal(await run("traced", n), n * 2));
  report("Run of 1 step with a traced call and a log line, p50", traced.p50Ms, "ms");
  const list = await measure({ count: 50 }, async () =>
    assert.equal((await client.runs.list({ projectId })).items.length, 50),
  );
  report("A page of 50 runs, p50", list.p50Ms, "ms");
}

async function values({ run }: BenchProject): Promise<void> {
  for (const kib of [1, 30, 300, 3000]) {
    const input = rowsOf(kib);
    const { p50Ms } = await measure({ count: kib > 100 ? 20 : 300 }, async () => {
      assert.equal(((await run("echo", input)) as typeof input).rows.length, input.rows.length);
    });
    report(`Run with ${kib} KiB of typed input and of result, p50`, p50Ms, "ms");
  }
}

async function deploys({ change, deploy, run }: BenchProject): Promise<void> {
  report("Commit of one file, p50", (await measure({ count: 100 }, change)).p50Ms, "ms");
  report(
    "Commit and deploy without dependencies, p50",
    (await measure({ count: 7 }, () => change().then(deploy))).p50Ms,
    "ms",
  );
  const first = await measure({ count: 1 }, async () => assert.equal(await run("steps3", 0), 3));
  report("First run of a new deployment", first.p50Ms, "ms");
}

async function commands({ projectId }: BenchProject, { url, token }: BenchStack): Promise<void> {
  const args = [packagePath("cli/launcher/foldwork.js"), "run", "steps3", "1", "--project", projectId, "--json"];
  const env = { ...process.env, FOLDWORK_URL: url, FOLDWORK_TOKEN: token };
  const { p50Ms } = await measure({ count: 7 }, async () => {
    assert.equal(JSON.parse((await promisify(execFile)(process.execPath, args, { env })).stdout).result, 4);
  });
  report("`foldwork run`, p50", p50Ms, "ms");
}

async function restart({ run }: BenchProject, stack: BenchStack): Promise<void> {
  await stack.stop();
  report("Restart, until ready", (await measure({ count: 1 }, () => stack.start())).p50Ms, "ms");
  const first = await measure({ count: 1 }, async () => assert.equal(await run("steps3", 0), 3));
  report("First run after it, with its sandbox's start", first.p50Ms, "ms");
}

const USUAL: Record<string, Suite> = {
  runs,
  waits,
  batches,
  values,
  webhooks,
  tools,
  access,
  connections,
  sessions,
  models,
  agents,
  deploys,
  commands,
  restart,
};
const SUITES: Record<string, Suite> = {
  ...USUAL,
  paused,
  "large-batches": largeBatches,
  "long-history": longHistory,
  "long-session": longSession,
  "claude-code": claudeCode,
  console: consolePages,
  documents,
  git,
  "git-import": gitImport,
};

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(USUAL);
const suites = wanted.map(
  (name) => SUITES[name] ?? assert.fail(`Choose suites from: ${Object.keys(SUITES).join(", ")}.`),
);

await using stack = new BenchStack();
await stack.start();
const project = await createProject(stack);
console.log(
  `Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}\n\n| Measure | Result |\n| --- | --: |`,
);
for (const suite of suites) await suite(project, stack);
