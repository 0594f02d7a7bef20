import { inspect } from "node:util";
import { expect, test } from "vitest";
import { TRACE_TEXT_MAX_CHARACTERS } from "../limits.ts";
import { forTrace } from "./outcome.ts";
import { Secrets } from "./secrets.ts";

function holding(value: string) {
  const secrets = new Secrets();
  secrets.replace([{ name: "KEY", value }]);
  return secrets;
}

test.each([
  "hunter2/é $&",
  'hunter2 "quoted" \\',
  "-----BEGIN-----\nhunter2-hunter2\nhunter2-".padEnd(120, "x"),
  "hunter2\n",
  "hunter2 w'rd\"`x\\y!~(1)",
])("%j is masked in each form that logging gives it", (value) => {
  const forms = [
    value,
    JSON.stringify({ value }),
    inspect({ value }),
    `https://host/?key=${encodeURIComponent(value)}`,
  ];
  forms.push(
    JSON.stringify(JSON.stringify({ value })),
    `${new URLSearchParams({ value })}`,
    new URL(`http://h/?${value}`).href,
  );
  for (const text of forms) expect(holding(value).mask(text)).toMatch(/^(?!.*hunter).*\[secret KEY\]/s);
  expect(holding(value).mask(Buffer.from(value).toString("base64"))).toBe("[secret KEY]");
});

test("a secret across the cut, or one that was replaced, stays masked", () => {
  const secrets = holding("hunter2-hunter2");
  secrets.replace([{ name: "KEY", value: "another" }]);
  expect(forTrace(`${"x".repeat(TRACE_TEXT_MAX_CHARACTERS - 8)}hunter2-hunter2`, secrets)).not.toContain("hunter");
  expect(secrets.read("KEY")).toBe("another");
});

test.each(["u:", "us:", "use:"])("a secret is masked in the base64 of basic credentials that start %s", (user) => {
  expect(holding("hunter2-hunter2").mask(btoa(`${user}hunter2-hunter2`))).toMatch(/^.{0,6}\[secret KEY\].{0,3}$/);
});

test("secrets that overlap leave no end showing, and a label is not masked again", () => {
  const secrets = new Secrets();
  secrets.replace(["abcdef", "defghi", "secret"].map((value, index) => ({ name: `K${index}`, value })));
  expect(secrets.mask("1 abcdefghi 2 defghi")).toBe("1 [secret K0] 2 [secret K1]");
});

test("a URL's password and a JSON credential's key are masked alone", () => {
  expect(holding("postgres://me:hunter%402@db/x").mask("me hunter@2")).toBe("me [secret KEY]");
  const key = "hunter2".repeat(3);
  expect(holding(JSON.stringify({ type: "account", key })).mask(`account ${key}`)).toBe("account [secret KEY]");
});

test("a stream is never settled inside a secret", () => {
  const secrets = holding("hunter2-h");
  expect(["1 h", "1 hunter", "1 hunter2-h", "1 hunter2-h."].map((text) => secrets.settledLength(text))).toEqual([
    2, 2, 2, 12,
  ]);
});

test("what comes before a secret's # is no secret by itself", () => {
  const secrets = holding("test#8f3 k2x");
  expect(secrets.mask(`the latest test ${new URL("http://h/?test#8f3 k2x")}`)).toBe(
    "the latest test http://h/?[secret KEY]",
  );
});
