// Local workerd does not hold SQL to all of Cloudflare's limits. This setup file wraps every object's `sql.exec`: past a
// limit the call throws, as it would on Cloudflare, and the test fails even if the error is swallowed.
import { runInDurableObject } from "cloudflare:test";
import { afterAll, afterEach } from "vitest";
import { newRepository } from "../support/repository.ts";

const ROW_MAX_BYTES = 2_000_000;
const STATEMENT_MAX_BYTES = 100_000;
const PARAMETERS_MAX_COUNT = 100;
const PATTERN_MAX_BYTES = 50;

/** Measuring rows scans the tables, so it follows only writes that bind this much or that compute their values. */
const MEASURED_WRITE_MIN_BYTES = 16_000;
const WRITES = /\b(INSERT|UPDATE|REPLACE)\b/i;
const COMPUTES = /\|\||\bSELECT\b|\b(zeroblob|randomblob|printf|format|replace|concat\w*|jsonb?_\w+)\(/i;

const TOKEN = /--.*|\/\*[\s\S]*?\*\/|'(?:[^']|'')*'|"[^"]*"|\?\d*|\|\||\w+|\S/g;

// The class is not a global, but all objects share its prototype, so any one of them leads to it.
const prototype: SqlStorage = await runInDurableObject(newRepository().stub(), (_, { storage }) =>
  Object.getPrototypeOf(storage.sql),
);
const { exec } = prototype;
const violations: string[] = [];

function bytesOf(value: unknown): number {
  if (typeof value === "string") return Buffer.byteLength(value);
  return value instanceof ArrayBuffer || ArrayBuffer.isView(value) ? value.byteLength : 0;
}

/** Patterns made of literals and parameters, alone or joined by `||`. */
function longestPattern(query: string, bindings: unknown[]): number {
  let [longest, parameters] = [0, 0];
  let pattern: number | undefined;
  for (const [token] of query.matchAll(TOKEN)) {
    const parameter = token.startsWith("?") ? Number(token.slice(1) || parameters + 1) : 0;
    parameters = Math.max(parameters, parameter);
    if (/^(LIKE|GLOB)$/i.test(token)) pattern = 0;
    else if (pattern === undefined || token === "||" || token === "(") continue;
    else if (parameter) pattern += bytesOf(bindings[parameter - 1]);
    else if (token.startsWith("'")) pattern += bytesOf(token.slice(1, -1).replaceAll("''", "'"));
    else pattern = undefined;
    longest = Math.max(longest, pattern ?? 0);
  }
  return longest;
}

function largestRow(sql: SqlStorage): number {
  if (sql.databaseSize <= ROW_MAX_BYTES) return 0;
  const select = (query: string) => exec.call(sql, query).toArray();
  const tables = select("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'");
  const sizes = tables.map(({ name: table }) => {
    const columns = select(`PRAGMA table_info("${table}")`).map(({ name }) => `ifnull(octet_length("${name}"), 0)`);
    return Number(select(`SELECT max(${columns.join(" + ")}) AS size FROM "${table}"`)[0]?.size);
  });
  return Math.max(0, ...sizes);
}

prototype.exec = function (this: SqlStorage, query: string, ...bindings: unknown[]) {
  const check = (what: string, amount: number, limit: number) => {
    if (amount <= limit) return;
    const violation = `${amount} ${what}, where Cloudflare allows ${limit}: ${query.trim().slice(0, 200)}`;
    violations.push(violation);
    throw new Error(violation);
  };
  const sizes = bindings.map(bytesOf);
  check("bytes in a statement", bytesOf(query), STATEMENT_MAX_BYTES);
  check("bound parameters", bindings.length, PARAMETERS_MAX_COUNT);
  check("bytes in a value", Math.max(0, ...sizes), ROW_MAX_BYTES);
  if (/LIKE|GLOB/i.test(query)) check("bytes in a pattern", longestPattern(query, bindings), PATTERN_MAX_BYTES);
  const cursor = exec.call(this, query, ...bindings);
  const boundBytes = sizes.reduce((sum, size) => sum + size, 0);
  if (WRITES.test(query) && (boundBytes >= MEASURED_WRITE_MIN_BYTES || COMPUTES.test(query))) {
    check("bytes in a row", largestRow(this), ROW_MAX_BYTES);
  }
  return cursor;
} as typeof exec;

export function failOnViolations(): void {
  const found = violations.splice(0);
  if (found.length > 0) throw new Error(`SQL went past Cloudflare's limits:\n${found.join("\n")}`);
}

afterEach(failOnViolations);
afterAll(failOnViolations);
