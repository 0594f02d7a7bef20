import { hash, randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { KIB, MIB } from "../../core/limits.ts";
import { documentsOf } from "../support/documents.ts";
import { newProject, startStack } from "../support/stack.ts";

test("after kill -9 among writes, each acknowledged version is there, and each version has its bytes", async () => {
  const stack = await startStack();
  onTestFinished(stack.stop);
  const { client, projectId } = await newProject(stack);
  const { put, get, history } = documentsOf(client, projectId);
  const acknowledged: { size: number; digest: string }[] = [];
  const writers = [KIB, 100 * KIB, 6 * MIB].map(async (size) => {
    for (;;) acknowledged.push(await put("store/a", randomBytes(size)));
  });
  const ends = Promise.allSettled(writers);
  await expect.poll(() => new Set(acknowledged.map(({ size }) => size)).size, { timeout: 30_000 }).toBe(3);
  await stack.kill();
  expect(await ends).toMatchObject(writers.map(() => ({ reason: { code: "unavailable" } })));
  await stack.restart();
  const versions = await history("store/a");
  expect(versions).toEqual(expect.arrayContaining(acknowledged));
  for (const { version, digest } of versions) expect(hash("sha256", await get("store/a", version))).toBe(digest);
});
