import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { built, IMPORTS, MAIN, runFirstSteps, workflow } from "../support/builder.ts";

test("a project without workflows is built", async () => {
  expect((await built({ "README.md": "Hello" })).manifest).toEqual({ version: 1, workflows: [], secrets: [] });
});

test("finds the workflows at any depth, with the settings that they evaluate to", async () => {
  const { manifest } = await built({
    "lib/settings.json": '\uFEFF{ "attempts": 2 }',
    ".work/workflows/index.ts": 'export * from "./deep/er/one.js"; export const other = 1;',
    ".work/workflows/skipped.test.ts": 'import "vitest";',
    ".work/workflows/deep/er/one.ts": `import { defineWorkflow, trigger } from "@catamorphic/workflow";
      import settings from "../../../../lib/settings.json";
      setInterval(() => console.log("still here"), 1);
      const timeout = await Promise.resolve("1.5 M");
      export const one = defineWorkflow(({ defineBoundary }) => ({
        controls: { cancel: true },
        triggers: [trigger("webhook", { name: "git", verify: { scheme: "github", secret: "KEY" } })],
        steps: [defineBoundary({ run: () => {}, timeout, retry: { maxAttempts: settings.attempts + 1, backoff: { maximum: "1h" } } })],
      }));`,
  });
  expect(manifest.workflows).toEqual([
    {
      name: "one",
      file: ".work/workflows/deep/er/one.ts",
      line: 5,
      inputSchema: {},
      outputSchema: { type: "null" },
      controls: { cancel: true },
      triggers: [{ kind: "webhook", config: { name: "git", verify: { scheme: "github", secret: "KEY" } } }],
      steps: [
        {
          kind: "boundary",
          fingerprint: expect.any(String),
          timeoutMs: 90_000,
          retry: { maxAttempts: 3, initialMs: 1000, maximumMs: 3_600_000, multiplier: 2 },
        },
      ],
    },
  ]);
});

test("a commit gives the same bundle wherever it is built, and its files are where the code expects them", async () => {
  const project = {
    "@notes.txt": "at the root",
    ".work/workflows/a b#/near.txt": "beside",
    ".work/workflows/a b#/read.ts": `${IMPORTS} import { readFileSync } from "node:fs";
      const paths = ["@notes.txt", new URL("near.txt", import.meta.url), \`\${__dirname}/near.txt\`];
      ${workflow("read", ['() => [...paths.map((path) => readFileSync(path, "utf8")), require("node:os").EOL]'])}`,
    [MAIN]: `${IMPORTS} import { createRequire } from "node:module";
      const require = createRequire(import.meta.url);
      const __dirname = "mine";
      require("node:fs").writeFileSync("noise.txt", String(Math.random()));
      ${workflow("own", ["() => __dirname"])}`,
  };
  const [first, second] = [await built(project), await built(project)];
  expect(first.bundleHash).toBe(second.bundleHash);
  expect(first.bundleHash).toBe(createHash("sha256").update(readFileSync(first.archive)).digest("hex"));
  expect(first.workflows.read).toMatchObject({ file: ".work/workflows/a b#/read.ts", line: 3 });
  const { results } = await runFirstSteps(first.archive, ["read", "own"]);
  expect(results).toEqual({ read: ["at the root", "beside", "beside", "\n"], own: "mine" });
});

test('traces "use step" functions of every form, and keeps their lines', async () => {
  const { archive } = await built(`
    const early = await hoisted({ n: 0 });
    /** @displayname Add “one” */
    async function hoisted({ n }: { n: number }, step = 1) { "use step"; return n + step; }
    /** @displayname Twice */
    export const arrow = async <T,>(value: T): Promise<T[]> => { 'use step'; return [value, value]; };
    class Base { async size() { return 5; } }
    class Box extends Base {
      #own = 1;
      async size() { "use step"; return this.#own + (await super.size()); }
      field = async () => { "use step"; return this.#own; };
    }
    const object = { n: 7, async method() { "use step"; const inner = async function () { "use step"; return 1; }; return this.n + (await inner()); } };
    async function explode() {
      "use step";
      await null;
      throw new FatalError("no");
    }
    ${workflow("all", ['async () => [early, await arrow("x"), await new Box().size(), await new Box().field(), await object.method(), arrow.name]'])}
    ${workflow("fails", ["() => explode()"])}`);
  const { root, results, calls } = await runFirstSteps(archive, ["all", "fails"]);
  expect(results.all).toEqual([1, ["x", "x"], 6, 1, 8, "arrow"]);
  expect(calls).toEqual([
    { name: "hoisted", displayName: "Add “one”", args: [{ n: 0 }] },
    { name: "arrow", displayName: "Twice", args: ["x"] },
    ...["size", "field", "method", "inner", "explode"].map((name) => ({ name, args: [] })),
  ]);
  expect(results.fails).toMatchObject({ name: "FatalError", fatal: true });
  expect(results.fails.stack).toContain(`FatalError: no\n    at explode (${root}/${MAIN}:17:13)`);
});

test("secrets are listed in the manifest and read when a step asks", async () => {
  const { manifest, archive } = await built(`
    const secrets = defineSecrets({ KEY: { label: "Key" }, REGION: { default: "eu" }, EMPTY: { required: false } });
    ${workflow("set", ["() => [secrets.KEY, secrets.REGION]"])}
    ${workflow("unset", ["() => secrets.EMPTY"])}`);
  expect(manifest.secrets).toEqual([
    { name: "KEY", label: "Key", required: true },
    { name: "REGION", required: false },
    { name: "EMPTY", required: false },
  ]);
  const { results } = await runFirstSteps(archive, ["set", "unset"], { KEY: "k", EMPTY: "" });
  expect(results.set).toEqual(["k", "eu"]);
  expect(results.unset).toMatchObject({
    name: "MissingSecretError",
    stack: expect.stringContaining("foldwork secrets set EMPTY"),
  });
});
