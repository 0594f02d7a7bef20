import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { create } from "tar";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { newProject, oneStep, post } from "../support/stack.ts";
import { newUser } from "../support/user.ts";
import { writeFiles } from "../support/user-folder.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let witness: Witness;
beforeAll(async () => {
  witness = await startWitness();
});
afterAll(() => witness.stop());

async function packageTarball(files: Record<string, string>) {
  const user = newUser();
  writeFiles(`${user.home}/package`, files);
  await create({ cwd: user.home, file: `${user.home}/package.tgz`, gzip: true }, ["package"]);
  const bytes = await readFile(`${user.home}/package.tgz`);
  await user.leave();
  return { base64: bytes.toString("base64") };
}

test("a workflow uses an npm package, a project's file, a file of its own and a subprocess", async () => {
  const project = await newProject(inject("stack"));
  const body = `
    const greeting = await readFile("data/greeting.txt", "utf8");
    await writeFile("/tmp/" + runId, shout(greeting));
    return execFileSync("sh", ["-c", "cat /tmp/" + runId + " | tr -d '!'"], { encoding: "utf8" });`;
  await project.deploy(
    `import { execFileSync } from "node:child_process";
     import { readFile, writeFile } from "node:fs/promises";
     import shout from "shout";
     ${oneStep("all", body)}`,
    {
      files: {
        "data/greeting.txt": "héllo",
        ".work/package.json": JSON.stringify({ dependencies: { shout: "file:shout.tgz" } }),
        ".work/shout.tgz": await packageTarball({
          "package.json": JSON.stringify({ name: "shout", version: "1.0.0" }),
          "index.js": 'module.exports = (text) => text.toUpperCase() + "!";',
        }),
      },
    },
  );
  expect(await project.run("all")).toMatchObject({ status: "completed", result: "HÉLLO" });
  const { client, projectId } = project;
  expect(String(await buffer(await client.files.read({ projectId, path: "data/greeting.txt" })))).toBe("héllo");
});

test("a broken commit is refused with its file and line, and the live deployment stays", async () => {
  const project = await newProject(inject("stack"));
  const { commitSha } = await project.deploy(oneStep("version", "return 1;"));
  for (const [line, words] of [
    ["const a = ;", "xpect"],
    ['const a: number = "text";', "not assignable"],
    ['import { a } from "./missing.js"; a();', "missing.js"],
    ['throw new Error("at load");', "at load"],
  ] as const) {
    await project.commit({ ".work/workflows/broken.ts": `export {};\n\n${line}\n` });
    const url = `${inject("stack").url}/api/projects/${project.projectId}/deployments`;
    const { status, body } = await post(url, "", { authorization: `Bearer ${inject("stack").token}` });
    expect(status).toBe(422);
    expect(body.error.message).toMatch(new RegExp(`^\\.work/workflows/broken\\.ts:3:.*${words}`));
    expect(await project.run("version")).toMatchObject({ result: 1, commitSha });
  }
});

test("a run stays on its commit while new ones are deployed, and a new run takes the newest", async () => {
  const project = await newProject(inject("stack"));
  const version = (name: string) => `${witness.source}
    export const pinned = defineWorkflow(({ defineBoundary }) => ({ steps: [
      defineBoundary({ run: async ({ input }: BoundaryContext<string>) => { await tell(input); return "${name}"; } }),
      defineBoundary({ run: async ({ input }: BoundaryContext<string>) => input + " then ${name}" }),
    ] }));`;
  const first = await project.deploy(version("v1"));
  const release = witness.hold("pinned");
  const old = await project.start("pinned", "pinned");
  for (const name of ["v2", "v3", "v4", "v5"]) {
    const { commitSha } = await project.deploy(version(name));
    const runs = await Promise.all(Array.from({ length: 6 }, () => project.run("pinned", "free")));
    for (const run of runs) expect(run).toMatchObject({ commitSha, result: `${name} then ${name}` });
  }
  release();
  expect(await project.ended(old.id)).toMatchObject({ commitSha: first.commitSha, result: "v1 then v1" });

  await project.client.deployments.create({ projectId: project.projectId, ref: first.commitSha });
  expect((await project.run("pinned", "free")).result).toBe("v1 then v1");
});

test("triggers start nothing until enabled, follow a fix, and stay behind when they change", async () => {
  const project = await newProject(inject("stack"));
  const { client, projectId } = project;
  const version = (result: number, more = "") =>
    oneStep("hooked", `return ${result};`, { triggers: `trigger("webhook", { name: "in", ${more} })` });
  const deliver = async () => {
    const { body } = await post(await project.webhookUrl("in"), "{}");
    return (await project.ended(body.runIds[0])).result;
  };

  expect((await project.deploy(version(1), { enable: false })).workflows).toMatchObject([
    { name: "hooked", enabled: false },
  ]);
  expect((await client.webhooks.list({ projectId })).items).toEqual([]);
  await client.deployments.create({ projectId, enable: true });
  const url = await project.webhookUrl("in");
  expect(await deliver()).toBe(1);

  const fixed = await project.deploy(version(2), { enable: false });
  expect(fixed.staleEnablements).toEqual([]);
  expect(await deliver()).toBe(2);

  const changed = await project.deploy(version(3, 'verify: { scheme: "github", secret: "HOOK" }'), { enable: false });
  expect(changed.staleEnablements).toEqual([{ workflowName: "hooked", commitSha: fixed.commitSha }]);
  expect(await deliver()).toBe(2);

  expect(await client.deployments.create({ projectId, enable: true })).toMatchObject({ missingSecrets: ["HOOK"] });
  expect((await post(url, "{}")).status).toBe(401);
  await project.deploy(oneStep("hooked", ""), { enable: false });
  expect((await post(url, "{}")).status).toBe(404);
});
