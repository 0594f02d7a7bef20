import { expect, test } from "vitest";
import { parseSecretsFile } from "./secrets-file.ts";

function valuesOf(contents: string | Buffer) {
  return Object.fromEntries(
    parseSecretsFile(Buffer.from(contents), ".env").secrets.map(({ name, value }) => [name, value]),
  );
}

const FILE = `# A comment, with "a quote
export PLAIN = one two  # note

HASH="a#b" # it's "quoted"
LITERAL='$\{x} \\n "y"'
ESCAPED="one\\ntwo"
PEM="-----BEGIN-----
# é=
-----END-----"
BCRYPT=$2b$10$abc==
JSON={"a":"b c"}
EMPTY= # fill in
PLAIN=one two`;

const utf16 = Buffer.from(`\ufeff${FILE.replaceAll("\n", "\r\n")}`, "utf16le");

test.each([
  ["UTF-8", FILE],
  ["a byte-order mark and CRLF", `\ufeff${FILE.replaceAll("\n", "\r\n")}\r\n`],
  ["UTF-16", utf16],
  ["big-endian UTF-16", Buffer.from(utf16).swap16()],
])("a .env file is read with %s", (_, contents) => {
  expect(valuesOf(contents)).toEqual({
    PLAIN: "one two",
    HASH: "a#b",
    LITERAL: `$\{x} \\n "y"`,
    ESCAPED: "one\ntwo",
    PEM: "-----BEGIN-----\n# é=\n-----END-----",
    BCRYPT: "$2b$10$abc==",
    JSON: '{"a":"b c"}',
  });
  expect(parseSecretsFile(Buffer.from(contents), ".env").emptyLines).toEqual([12]);
});

test("JSON keeps a number's digits", () => {
  const values = valuesOf('// Note\n{"A": "x\\r\\ny", "B": 12345678901234567890, "C": true, "D": null}');
  expect(values).toEqual({ A: "x\r\ny", B: "12345678901234567890", C: "true" });
});

test.each([
  ["A=1\nhunter2", "expected NAME=value"],
  ["A=1\nB=hunter2#x", "a # could be"],
  ['A=1\nB="hunter2\nC="x"', "a quote is not closed"],
  ["A=1\nB='hunter2", "a quote is not closed"],
  ['A=1\nB="hunter2\\t"', "only escape"],
  ["A=1\nB=hunter2$A", "refer to a variable"],
  ["A=1\nB=“hunter2”", "curly quote"],
  ["A=1\nA=hunter2", "line 1 gives this name another value"],
  ["A=1\nhunter2/x=", "the name must be"],
  [`A=1\nB=${"hunter2".repeat(10_000)}`, "larger than the limit"],
  ['{"A": "1",\n"B": hunter2}', "not valid JSON"],
  ['{"A": "1",\n"A": "hunter2"}', "another value"],
  ['{"A": "1",\n"B": ["hunter2"]}', "must be a string"],
])("bad file %# is refused by its line, and none of its text shows", (contents, problem) => {
  expect(() => valuesOf(contents)).toThrow(/^(?!.*hunter)\.env, line 2: /s);
  expect(() => valuesOf(contents)).toThrow(problem);
});
