import * as fc from "fast-check";
import { expect, test } from "vitest";
import { byteLength, cut, exceedsBytes, toJsonText, valueAtPath } from "./json.ts";

const seeded = { seed: 20_270_102, numRuns: 300 };
const anyText = fc.string({ unit: fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code)) });

test("any JSON value keeps its text", () => {
  fc.assert(
    fc.property(
      fc.jsonValue({ stringUnit: "binary" }),
      (value) => toJsonText(value, "value") === JSON.stringify(value),
    ),
    seeded,
  );
});

test("nothing is null, a Date its text, and a shared object no cycle", () => {
  const shared = { at: new Date(0), gone: undefined };
  expect(toJsonText(undefined, "value")).toBe("null");
  expect(JSON.parse(toJsonText([shared, shared], "value"))).toEqual(Array(2).fill({ at: "1970-01-01T00:00:00.000Z" }));
});

const cycle: Record<string, unknown> = {};
cycle.self = [cycle];

test.each([
  [{ a: { "b c": new Set() } }, 'value.a["b c"] is a Set'],
  [[1, undefined], "value[1] is undefined"],
  [{ run: () => {} }, "value.run is a function"],
  [{ bytes: Buffer.from("a") }, "value.bytes is a Uint8Array"],
  [{ later: Promise.resolve() }, "value.later is a Promise"],
  [new Error("returned"), "value is an Error"],
  [{ at: new Date(Number.NaN) }, "value.at is an invalid Date"],
  [{ toJSON: () => ({ big: 1n }) }, "value.big is a BigInt"],
  [cycle, "value.self[0] is a cycle"],
])("what JSON would change is refused with its path: %#", (value, words) => {
  expect(() => toJsonText(value, "value")).toThrow(words);
});

test("the quick test of size agrees with the exact one", () => {
  fc.assert(
    fc.property(anyText, fc.nat(30), (text, max) => exceedsBytes(text, max) === byteLength(text) > max),
    seeded,
  );
});

test("a cut never splits a character", () => {
  expect(cut("a🚀b", 2)).toBe("a… (3 more characters)");
  expect(cut("a🚀b", 4)).toBe("a🚀b");
});

test("a path follows own keys only, which may hold dots", () => {
  expect(valueAtPath({ query: { "hub.id": 1 } }, "query.hub.id")).toBe(1);
  expect(valueAtPath({ list: [{ id: 2 }] }, "list.0.id")).toBe(2);
  expect(valueAtPath({ body: {} }, "body.constructor.name")).toBeUndefined();
});
