// Runs with a key start in that key's shard, so what finds a repeat must depend on neither the key nor the deployment.
import { expect, inject, test } from "vitest";
import { chain } from "../support/chains.ts";
import { newProject, post } from "../support/stack.ts";

const bound = (name: string, hook: string, key?: string, answer = "") =>
  chain(
    name,
    ["return runId;"],
    `triggers: [trigger("webhook", { name: "${hook}", ${answer} })]${key ? `, concurrency: { key: "payload.body.${key}" }` : ""}`,
  );
const ANSWER = 'answer: { within: "60s" }';

test("a repeat starts nothing, though its keys or the workflows' have changed", async () => {
  const project = await newProject(inject("stack"));
  const unchanged = bound("plain", "mixed") + bound("keyed", "mixed", "a");
  await project.deploy(
    unchanged + bound("gains", "gains") + bound("loses", "loses", "a") + bound("answers", "answers", "a", ANSWER),
  );
  const urls = await Promise.all(["mixed", "gains", "loses", "answers"].map(project.webhookUrl));
  // Enough of each that ids and keys fall in the two shards in every way.
  const sendAll = (suffix = "") =>
    Promise.all(
      urls.flatMap((url) =>
        Array.from({ length: 10 }, async (_, id) => {
          const body = JSON.stringify({ a: `a${id}${suffix}`, b: `b${id}` });
          const response = await fetch(url, { method: "POST", body, headers: { "webhook-id": String(id) } });
          return [response.status, await response.text()];
        }),
      ),
    );
  const [first, concurrent] = await Promise.all([sendAll(), sendAll()]);
  expect(concurrent).toEqual(first);
  await expect.poll(() => project.list({ status: "completed" })).toHaveLength(50);
  expect(await sendAll("changed")).toEqual(first);

  await project.deploy(
    unchanged +
      bound("added", "mixed", "b") +
      bound("gains", "gains", "a") +
      bound("loses", "loses") +
      bound("answers", "answers", "b", ANSWER),
  );
  expect(await sendAll()).toEqual(first);
  expect(await project.list()).toHaveLength(50);
  const { items } = await project.client.deliveries.list({ projectId: project.projectId, limit: 200 });
  expect(items).toHaveLength(160);
  expect(items.slice(0, 80).filter(({ outcome }) => outcome !== "duplicate")).toEqual([]);
  expect((await post(String(urls[0]), '{"a":"new","b":"new"}', { "webhook-id": "new" })).body.runIds).toHaveLength(3);
});
