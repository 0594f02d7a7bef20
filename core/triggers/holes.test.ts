import { expect, test } from "vitest";
import { z } from "zod";
import { fillHoles } from "./holes.ts";
import { defineTriggerKind, hole, installTriggerKinds } from "./kinds.ts";

const Tree = z.object({
  value: hole("Value"),
  get children() {
    return z.array(Tree);
  },
});

test.each<[z.ZodType, z.ZodType, string, unknown]>([
  [hole("All"), z.string(), "input", { type: "string" }],
  [hole("All"), z.any(), "input", undefined],
  [z.object({ a: hole("A").optional() }), z.object({}), "input.a", undefined],
  [z.array(z.object({ a: hole("A") })), z.array(z.object({ a: z.number() })), "input[].a", { type: "number" }],
  [
    z.record(z.string(), hole("A")).nullable(),
    z.record(z.string(), z.boolean()).nullable(),
    "input[]",
    { type: "boolean" },
  ],
  [z.object({ a: hole("A") }), z.union([z.object({ a: z.null() }), z.object({ a: z.any() })]), "input.a", undefined],
  [Tree, z.object({ value: z.string() }), "input.value", { type: "string" }],
])("hole %# is filled by the input's type at the same place", (payload, input, place, schema) => {
  const [filled, ...others] = fillHoles(z.toJSONSchema(payload), z.toJSONSchema(input));
  expect([filled?.place, filled?.schema, others]).toEqual([place, schema && expect.objectContaining(schema), []]);
});

test("an operator's kind with a taken name, or a config that takes where, stops the Worker's start", () => {
  const kind = (name: string, config?: z.ZodObject) => defineTriggerKind({ name, payload: z.null(), config });
  expect(() => installTriggerKinds([kind("a"), kind("a")])).toThrow("Two trigger kinds");
  expect(() => installTriggerKinds([kind("webhook")])).toThrow("Foldwork's own");
  expect(() => installTriggerKinds([kind("a", z.object({ where: z.string() }))])).toThrow('a field "where"');
});
