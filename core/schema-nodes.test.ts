import { expect, test } from "vitest";
import { completed, type SchemaNode } from "./schema-nodes.ts";

test("an example of a type that doubles at each of 60 levels stays small", () => {
  const level = (index: number): SchemaNode => {
    const next = { $ref: `#/$defs/${index + 1}` };
    return { type: "object", required: ["a", "b"], properties: { a: next, b: next } };
  };
  const root = {
    ...level(0),
    $defs: Object.fromEntries(Array.from({ length: 60 }, (_, index) => [index, level(index)])),
  };
  const example = completed(root, root, { kept: 1 });
  expect(example).toMatchObject({ kept: 1, a: { a: {} } });
  expect(JSON.stringify(example).length).toBeLessThan(50_000);
});
