import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { misfitOf } from "../../worker/runs/check-input.ts";
import { built, IMPORTS, MAIN, problemAt, problemsOf, workflow } from "../support/builder.ts";

const takes = (name: string, type: string) => workflow(name, [`({ input }: BoundaryContext<${type}>) => input`]);

test("accepts the ways in which people write steps", async () => {
  const addOne = "async ({ input }: BoundaryContext<number>) => input + 1";
  const { workflows } = await built(`
    interface Tree { label?: string; children: readonly Tree[]; at: Date; extra: unknown; loose: any }
    type Expression = number | ["add", Expression, Expression];
    declare const tree: Tree;
    declare const expression: Expression;
    ${workflow("untyped", ["async ({ input }) => input.items.map((item) => item.id)", "({ input }) => input[0]"])}
    ${workflow("inline", ["({ input }: { input: { a: number } }) => ({ b: input.a })", "({ input }: { input: { b: number } }) => input.b"])}
    ${workflow("literals", ['async () => ({ status: "done", list: [1, 2], none: [] })', '({ input }: { input: { status: "done" | "open"; list: number[]; none: string[] } }) => input'])}
    ${workflow("held", ['async () => { const list = []; list.push("a"); return { list }; }', "({ input }: { input: { list: readonly string[] } }) => input"])}
    ${workflow("branches", ['async ({ input }) => { if (input) return { a: 1 }; return { b: "x" }; }', "({ input }: { input: { a?: number; b?: string } }) => input"])}
    ${workflow("sometimes", ["async ({ input }) => { if (input) return { a: 1 }; }", "({ input }: { input: { a: number } | null }) => input"])}
    ${workflow("recursive", ["() => tree", "({ input }: { input: { at: string; children: { at: string }[] } }) => expression", "({ input }: { input: Expression }) => input"])}
    ${workflow("nothing", ["async () => {}", "({ input }: { input: null }) => {}", "({ input }: BoundaryContext<void>) => new Date()", "({ input }: { input: string }) => input"])}
    ${workflow("endless", ['async () => { throw new FatalError("no"); }', "({ input }: { input: number }) => { for (;;); }", "() => process.exit(1)"])}
    ${workflow("caught", ['async () => { try { return await fetch("x").then((r) => r.json()); } catch (e) { return e.message; } }'])}
    ${workflow("long", Array(200).fill(addOne))}
    ${workflow("part", ['({ input }: { input: { payload: { body: { id: 1 }; headers: { "x-kind": string } } } }) => 1'], 'triggers: [trigger("webhook", { name: "a" })]')}
    ${workflow("whole", ["({ input }: BoundaryContext<WebhookInput>) => input.payload.body.id"], 'triggers: [trigger("webhook", { name: "a" }), trigger("tool", { description: "x" })]')}
    export const generics = defineWorkflow(({ defineBoundary }) => ({ steps: [
      defineBoundary<{ id: string }, { n: number }>({ run: async ({ input }) => ({ n: input.id.length }) }),
      defineBoundary<{ n: number }>({ run: async ({ input, attempt, signal, caller }) => input.n + attempt }),
    ] }));
    export const mapped = defineWorkflow(({ defineBoundary }) => ({
      steps: Array.from({ length: 3 }, () => defineBoundary({ run: ${addOne} })),
    }));
    export const spread = defineWorkflow(({ defineBoundary }) => ({ steps: [
      defineBoundary({ run: ({ input }: { input: string }) => input.length }),
      ...[1, 2].map((n) => defineBoundary({ run: ({ input }: { input: number }) => input + n })),
      defineBoundary({ run: ({ input }: { input: number }) => input > 2 }),
    ] }));
    export const pushed = defineWorkflow(({ defineBoundary }) => {
      const steps = [];
      for (const n of [1, 2]) steps.push(defineBoundary({ run: ${addOne} }));
      return { steps };
    });
  `);
  const schemas = (name: string) => [workflows[name]?.inputSchema, workflows[name]?.outputSchema];
  expect(schemas("untyped")).toEqual([{}, {}]);
  expect(schemas("nothing")).toEqual([{}, { type: "string" }]);
  expect(schemas("spread")).toEqual([{ type: "string" }, { type: "boolean" }]);
  for (const name of ["long", "mapped", "pushed"])
    expect(schemas(name)).toEqual([{ type: "number" }, { type: "number" }]);
  expect(workflows.generics?.inputSchema).toMatchObject({ required: ["id"] });
  expect(workflows.long?.steps).toHaveLength(200);
});

test("says which step does not fit", async () => {
  const problems = await problemsOf(`export const broken = defineWorkflow(({ defineBoundary }) => ({ steps: [
      defineBoundary({ run: async () => ({ id: 1 }) }),
      defineBoundary({ run: async ({ input }: BoundaryContext<{ id: string }>) => input }),
    ] }));
    ${workflow("map", ["async () => ({ deep: [{ seen: new Map<string, number>() }] })"])}
    ${workflow("big", ["() => 1", "() => ({ n: 1n })"])}
    ${workflow("date", ["() => ({ at: new Date() })", "({ input }: { input: { at: Date } }) => 1"])}
    ${workflow("hook", ["({ input }: { input: { orderId: string } }) => 1"], 'triggers: [trigger("webhook", { name: "a" })]')}
    ${takes("set", "{ ids: Set<string> }")}
    const count: number = "one";`);
  expect(problems).toEqual([
    problemAt(3, /^Step 2 cannot take the result of the step before it.*id: string/),
    problemAt(5, /^Step 1 returns a value that JSON cannot hold/),
    problemAt(6, /^Step 2 returns a value that JSON cannot hold/),
    problemAt(7, /^Step 2 cannot take the result/),
    problemAt(8, /^Step 1 cannot take what the webhook trigger gives/),
    problemAt(9, /^Step 1 takes an input that JSON cannot hold/),
    problemAt(10, "Type 'string' is not assignable to type 'number'"),
  ]);
});

test("a declaration file can add a kind of trigger to the types", async () => {
  const problems = await problemsOf({
    ".work/triggers.d.ts":
      'import "foldwork/workflow"; declare module "foldwork/workflow" { interface TriggerKinds { mail: { config: {}; payload: string } } }',
    [MAIN]: IMPORTS + workflow("mail", ["({ input }: { input: string }) => 1"], 'triggers: [trigger("mail", {})]'),
  });
  expect(problems).toEqual([problemAt(1, '"mail" is no kind of trigger. Use one of: webhook, tool, push')]);
});

const SCHEMA_CASES: [type: string, accepted: unknown[], refused: unknown[]][] = [
  ["void", [null], [1]],
  ["unknown", [null, 1, {}], []],
  ["string | undefined", ["a", null], [1]],
  ['"a" | "b" | 1 | true | null', ["a", 1, true, null], ["c", 2, false]],
  ["Color", ["red"], ["Red"]],
  ["Level", [0, 1], [2]],
  ["[string, number?]", [["a"], ["a", 1]], [[], [1], ["a", 1, 2]]],
  ["readonly [string, ...number[]]", [["a", 1, 2]], [["a", "b"]]],
  ["Record<string, boolean>", [{}, { a: true }], [{ a: 1 }, []]],
  ['Record<"x" | "y", number>', [{ x: 1, y: 2 }], [{ x: 1 }]],
  ["{ a: string; b?: number; c: string | undefined }", [{ a: "", extra: 1 }], [{}, { a: "", b: null }]],
  ["{ a?: { n: number } }", [{}, { a: { n: 1 } }], [{ a: {} }]],
  ["{ a: string } & { b: number }", [{ a: "", b: 1 }], [{ a: "" }]],
  ['{ kind: "a"; n: number } | { kind: "b" }', [{ kind: "a", n: 1 }, { kind: "b" }], [{ kind: "a" }]],
  ['string & { readonly brand: "Id" }', ["a"], [{}]],
  ["`id_${string}`", ["id_1"], [1]],
  ["{}", [{}, null, 1], []],
  ["{ at: Date }", [{ at: "2027-01-02T03:04:05.000Z" }], [{ at: "soon" }]],
  ["{ constructor: string; __typename: 1 }", [{ constructor: "", __typename: 1 }], [{ constructor: "" }]],
  ["Tree", [{ children: [{ children: [] }] }], [{ children: [{ children: [1] }] }]],
  ["{ json: Json }", [{ json: [1, { a: [null] }] }], [{ json: [{ a: ["text"] }] }]],
  ["Tags", [["a"]], [[1], {}]],
  ["{ a: string; b?: never } | { b: string; a?: never }", [{ a: "" }, { b: "" }], [{ a: "", b: "" }]],
  ["Record<string, never>", [{}], [{ a: 1 }]],
  ["Record<string, string | undefined>", [{ a: "" }], [{ a: null }]],
  ["{ toJSON: string; constructor?: number }", [{ toJSON: "" }], [1]],
  ["Growing<1>", [{ value: 1, next: { value: [1] } }], [{ value: 1, next: { value: 1 } }]],
];

test("a schema accepts what its type does", async () => {
  const { workflows } = await built(`
    enum Color { Red = "red", Blue = "blue" }
    enum Level { Low, High }
    interface Tree { children: Tree[] }
    interface Tags extends Array<string> {}
    type Json = number | null | Json[] | { [key: string]: Json };
    interface Growing<T> { value: T; next?: Growing<T[]> }
    ${SCHEMA_CASES.map(([type], index) => takes(`case${index}`, type)).join("\n")}`);
  for (const [index, [type, accepted, refused]] of SCHEMA_CASES.entries()) {
    const isValid = (value: unknown) => !misfitOf(workflows[`case${index}`] ?? expect.unreachable(), value);
    expect.soft([...accepted, ...refused].filter(isValid), type).toEqual(accepted);
  }
});

test("JSDoc labels workflows, steps and fields, also with a byte-order mark and CRLF", async () => {
  const source = `\uFEFF${IMPORTS}
    /** A person. */
    interface Person {
      /** Café name, as in a@b.example. */
      name: string;
      /** @description Their tags. */
      tags: Record<string, string>;
    }
    /**
     * Greets 👋 people,
     * by name.
     * @displayname Greeter
     * @icon wave
     * @see nothing
     */
    export const greet = defineWorkflow(({ defineBoundary }) => {
      const pass = () => defineBoundary({ run: ({ input }) => input });
      return { steps: [
        /** @displayname First @description Says it. */
        defineBoundary({ run: ({ input }: BoundaryContext<Person>) => { "use step is not here"; return input; } }),
        ...[1, 2].map(() => /** @displayname Again */ defineBoundary({ run: () => 1 })),
        /** Passes it on. */
        pass(),
        pass(),
      ] };
    });`;
  const { greet } = (await built({ [MAIN]: source.replaceAll("\n", "\r\n") })).workflows;
  expect(greet).toMatchObject({
    line: 16,
    displayName: "Greeter",
    description: "Greets 👋 people,\nby name.",
    icon: "wave",
  });
  expect(greet?.steps.map(({ displayName, description }) => [displayName, description])).toEqual([
    ["First", "Says it."],
    ["Again", undefined],
    ["Again", undefined],
    [undefined, "Passes it on."],
    [undefined, undefined],
  ]);
  expect(greet?.inputSchema).toEqual({
    type: "object",
    description: "A person.",
    properties: {
      name: { type: "string", description: "Café name, as in a@b.example." },
      tags: { type: "object", additionalProperties: { type: "string" }, description: "Their tags." },
    },
    required: ["name", "tags"],
  });
});

test("a type that is used many times over stays small", async () => {
  const levels = Array.from({ length: 20 }, (_, n) => `interface L${n} { a: L${n + 1}; b: L${n + 1} }`).join("\n");
  const { workflows } = await built(`${levels} type L20 = number; ${takes("wide", "WebhookInput<L0>")}`);
  expect(JSON.stringify(workflows.wide?.inputSchema).length).toBeLessThan(10_000);
});

test("the first example of the authoring guide is built", async () => {
  const [, example = ""] = /```ts\n(.*?)```/s.exec(readFileSync(packagePath("docs/workflows.md"), "utf8")) ?? [];
  expect((await built({ [MAIN]: example })).workflows.countStars).toMatchObject({
    inputSchema: { required: ["repository"] },
    outputSchema: { type: "string" },
  });
});
