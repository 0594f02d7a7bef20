import { expect, test } from "vitest";
import { built, type Files, IMPORTS, MAIN, workflow } from "../support/builder.ts";

async function fingerprintsOf(project: Files | string) {
  const { workflows } = (await built(project)).manifest;
  return Object.fromEntries(workflows.map(({ name, steps }) => [name, steps.map(({ fingerprint }) => fingerprint)]));
}

test("fingerprints stay when other code changes or moves", async () => {
  const orders = `export const orders = defineWorkflow(({ defineBoundary, defineFlow }) => ({ steps: [
    defineBoundary({ run: ({ input }: { input: Order }) => { const total = price(input.id) + 1; return { total, rate, é: "👋", tax2 }; } }),
    defineBoundary({ async run({ input }) { "use step"; const inner = () => rate; return [inner(), join("a"), String(1n)]; } }),
    defineBoundary({ run: price.bind(null, "a") }),
    defineBoundary({ run: handle }),
    defineFlow({ run: async ({ step }) => step("a", function price() { return /a/.test("b") ? rate : tax2; }) }),
  ] }));
  async function handle() { class Box { rate = rate; } return new Box().rate; }`;
  const before = await fingerprintsOf({
    [MAIN]: `${IMPORTS} import { join } from "node:path";
      interface Order { id: string }
      const rate = 1, tax2 = 2;
      function price(id: string) { return id.length; }
      ${orders}`,
  });
  const after = await fingerprintsOf({
    // It comes first, so it keeps these names, and the bundler renames those of the steps.
    ".work/workflows/a.ts": `import { join } from "node:path";
      export const [rate, tax2, price, total, input, handle, inner, step, Box] = [...join("a")];`,
    "lib/prices.ts": "export const rate = 5, tax2 = 6; export function price(_id: string) { return 7; }",
    ".work/workflows/moved/orders.ts": `\uFEFF${IMPORTS} import { join } from "node:path";
      import { price, rate, tax2 } from "../../../lib/prices.ts";
      /** Newly described. */
      interface Order { /** Its id. */ id: string }
      ${orders.replace("return { total,", "\n// A remark.\nreturn {\n/* Another. */ total,").replace("run: handle", "run: handle, retry: { maxAttempts: 2 }")}`.replaceAll(
      "\n",
      "\r\n",
    ),
  });
  expect(after.orders).toEqual(before.orders);
  expect(new Set(before.orders).size).toBe(5);
});

test("a fingerprint differs when the step's own code does, or the first input", async () => {
  const runs = ["() => send1()", "() => send2()", "() => send1() + 1", "() => send1() - 1", "first", "second"];
  const batches = ["a() {}", "finalize: () => 2", "writeBatch: (() => 2) as any"].map(
    (change, index) => `export const batch${index} = defineWorkflow(({ defineBatch }) => ({ steps: [
      defineBatch({ source: send1 as any, process: () => 1, sink: { ...sink, ...{ ${change} } } })] }));`,
  );
  const { typed, retyped, ...others } = await fingerprintsOf(`
    const send1 = () => 1, send2 = () => 1, first = () => "a", second = () => "b";
    const sink = { writeBatch: send1 as any, finalize: send1 };
    ${runs.map((run, index) => workflow(`case${index}`, [run])).join("\n")}
    ${batches.join("\n")}
    ${workflow("typed", ["({ input }: { input: { id: string } }) => input", "() => 1"])}
    ${workflow("retyped", ["({ input }: { input: { id: number } }) => input", "() => 1"])}`);
  expect(new Set(Object.values(others).flat()).size).toBe(runs.length + batches.length);
  expect(retyped?.[0]).not.toBe(typed?.[0]);
  expect(retyped?.[1]).toBe(typed?.[1]);
});
