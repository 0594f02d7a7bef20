import { expect, test } from "vitest";
import { mismatchOf } from "../../../core/json-schema.ts";
import { faultsOf } from "./place.ts";
import { blankOf, webhookPayloadOf } from "./shapes.ts";

const object = (properties: Record<string, object>) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
});

test("a blank has defaults, tags and required objects, and nothing that must be typed", () => {
  const schema = object({
    kind: { type: "string", const: "card" },
    name: { type: "string" },
    count: { type: "number", default: 3 },
    isGift: { type: "boolean" },
    note: { anyOf: [{ type: "string" }, { type: "null" }] },
    address: object({ lines: { type: "array" } }),
  });
  expect(blankOf(schema)).toEqual({ kind: "card", count: 3, isGift: false, note: null, address: { lines: [] } });
});

test("a blank ends, for a type that holds itself and for one that doubles at each level", () => {
  const next = { $ref: "#/$defs/Node" };
  expect(blankOf({ ...next, $defs: { Node: object({ next }) } })).toEqual({});
  const level = (n: number) => ({ $ref: `#/$defs/L${n}` });
  const levels = Array.from({ length: 30 }, (_, n) => [`L${n}`, object({ a: level(n + 1), b: level(n + 1) })]);
  expect(JSON.stringify(blankOf({ ...level(0), $defs: Object.fromEntries(levels) })).length).toBeLessThan(10_000);
});

test("an input that only looks like a webhook's keeps all of its fields", () => {
  const payload = object({ body: { type: "string" } });
  expect(webhookPayloadOf(object({ payload }))).toBe(payload);
  expect(webhookPayloadOf(object({ payload, to: {} }))).toBeUndefined();
  expect(webhookPayloadOf(object({ payload: object({ body: {}, subject: {} }) }))).toBeUndefined();
});

test("the server's refusal is read back into its places", () => {
  const schema = object({
    items: { type: "array", items: object({ "unit: price": { type: "number" } }) },
    id: { type: "string" },
  });
  const mismatch = mismatchOf(schema, { items: [{ "unit: price": "3" }] }, "input");
  expect(Object.fromEntries(faultsOf(`The input does not fit order. ${mismatch}.`))).toEqual({
    'input.items[0]["unit: price"]': "expected number, received string",
    "input.id": "expected string, but it is missing",
  });
});
