import { expect, inject, test } from "vitest";
import { newProject } from "../support/stack.ts";

test("a pack is one commit, which overwrites nothing", async () => {
  const { client, projectId, commit } = await newProject(inject("stack"));
  const starter = (await client.packs.list()).items.find(({ name }) => name === "starter");
  const before = await commit({ "README.md": "Mine" });
  const { sha, kept } = await client.packs.install({ projectId, name: "starter" });
  expect(kept).toEqual(["README.md"]);
  expect((await client.history.log({ projectId })).items.map((one) => one.sha)).toEqual([sha, before]);
  expect((await client.files.list({ projectId })).items.map(({ path }) => path).sort()).toEqual(starter?.files.sort());
  expect(await new Response(await client.files.read({ projectId, path: "README.md" })).text()).toBe("Mine");
  expect((await client.packs.install({ projectId, name: "starter" })).sha).toBe(sha);
  await expect(client.packs.install({ projectId, name: "constructor" })).rejects.toThrow(/There are: .*starter/);
});
