import { runInDurableObject } from "cloudflare:test";
import { expect, test } from "vitest";
import { newRepository } from "../support/repository.ts";
import { failOnViolations } from "./limits-guard.ts";

type Statement = [query: string, ...bindings: unknown[]];

/** Gives the errors that it swallowed. */
function swallowing(statements: Statement[]): Promise<string[]> {
  return runInDurableObject(newRepository().stub(), (_, { storage }) => {
    storage.sql.exec("CREATE TABLE t (a, b)");
    return statements.flatMap((statement) => {
      try {
        storage.sql.exec(...statement).toArray();
        return [];
      } catch (error) {
        return [String(error)];
      }
    });
  });
}

const text = (bytes: number) => "é".repeat(bytes / 2);
const parameters = (count: number): Statement => [`SELECT 1 IN (${Array(count).fill("?")})`, ...Array(count).fill(1)];

test.each<[string, ...Statement[]]>([
  ["bytes in a value", ["INSERT INTO t VALUES (?, 1)", text(2_000_002)]],
  ["bytes in a value", ["SELECT length(?)", new Uint8Array(2_000_001)]],
  ["bytes in a row", ["INSERT INTO t VALUES (?, ?)", text(1_050_000), text(1_050_000)]],
  ["bytes in a row", ["INSERT INTO t VALUES (?, 1)", text(1_900_000)], ["UPDATE t SET b = ?", text(200_000)]],
  ["bytes in a row", ["INSERT INTO t VALUES (?, 1)", text(1_050_000)], ["UPDATE t SET a = a || a"]],
  ["bound parameters", parameters(101)],
  ["bytes in a statement", [`SELECT '${text(100_000)}'`]],
  ["bytes in a pattern", ["SELECT '?', ? FROM t WHERE a LIKE ?", "", text(52)]],
  ["bytes in a pattern", ["SELECT 1 FROM t WHERE a like ?1 || '%'", text(50)]],
  ["bytes in a pattern", [`SELECT 1 FROM t WHERE a GLOB '${text(52)}'`]],
])("trips on too many %s, case %#", async (what, ...statements) => {
  expect(await swallowing(statements)).toEqual([expect.stringContaining(what)]);
  expect(failOnViolations).toThrow(what);
});

test("lets through what is within the limits", async () => {
  const errors = await swallowing([
    ["INSERT INTO t VALUES (?, 1), (?, 2)", text(1_900_000), text(1_900_000)],
    parameters(100),
    ["SELECT 1 FROM t WHERE a LIKE ? AND b = ?", text(50), text(100)],
  ]);
  expect(errors).toEqual([]);
});

test.fails("fails a test that swallowed the error and asserted nothing about it", async () => {
  await swallowing([parameters(101)]);
});
