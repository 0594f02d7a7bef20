import { existsSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BUNDLE_MAX_BYTES, MANIFEST_MAX_BYTES } from "../../core/limits.ts";
import { buildFolder, IMPORTS, MAIN, problemAt, problemsOf, workflow } from "../support/builder.ts";
import { folderWith } from "../support/user-folder.ts";

test.each([
  ["a syntax error", "const a = ;", "Unexpected"],
  ['a syntax error beside "use step"', 'async function f() { "use step"; const a = ; }', "Unexpected"],
  ["a missing file", 'import "./gone.js";', "./gone.js"],
  ["a missing package", 'import "left-out";', /"left-out".*package\.json/],
  ["a missing type", 'import type { A } from "left-out";', "left-out"],
  ["a plain step function", 'function plain() { "use step"; }', /plain .* must be an async function/],
  ["a throw", 'JSON.parse("{");', "SyntaxError"],
  ["a thrown string", 'throw "plain text";', "plain text"],
  ["a rejection", 'await (await import("node:fs/promises")).readFile("gone");', "ENOENT"],
  ["a secret read at load", "const key = defineSecrets({ KEY: {} }).KEY;", /KEY .* inside a step/],
  ["an exit", "process.exit(0);", "process.exit"],
  ["a wait for nothing", "await new Promise(() => {});", "never finishes loading"],
])("%s is reported at its line", async (_name, source, message) => {
  expect(await problemsOf(`\n${source}`)).toEqual([problemAt(2, message)]);
});

test("code that hangs as it loads is reported at its line", async () => {
  const sources = ["for (;;);", "await new Promise(() => setInterval(() => {}, 1000));"];
  for (const problems of await Promise.all(sources.map((source) => problemsOf(`\n\n${source}`)))) {
    expect(problems).toEqual([problemAt(3, "did not finish loading within 15s")]);
  }
});

test("a process that dies as it loads is reported", async () => {
  expect(await problemsOf('process.kill(process.pid, "SIGKILL");')).toEqual([
    { message: expect.stringContaining("ended with SIGKILL") },
  ]);
});

test("a tool's name that a client would refuse or confuse is reported", async () => {
  const names = ["n".repeat(40), "n".repeat(41), "2fa", "wait_for_run", "find_order", "find-order"];
  const tools = names.map((name, index) =>
    workflow(`w${index}`, ["() => 1"], `triggers: [trigger("tool", { description: "x", name: "${name}" })]`),
  );
  expect(await problemsOf(tools.join("\n"))).toEqual([
    problemAt(2, /up to 40 letters.*clients add a prefix/),
    problemAt(3, "must start with a letter"),
    problemAt(4, "taken by a built-in tool"),
    problemAt(6, '"find-order" is taken by w4'),
  ]);
});

test.each([
  ["{", "not valid JSON"],
  ['{"mcp": {"uriPrefix": "https://"}}', "mcp.uriPrefix must be a scheme of your own"],
])("the MCP settings %s are reported", async (text, message) => {
  const file = ".work/project.json";
  expect(await problemsOf({ [file]: text })).toEqual([problemAt(1, message, file)]);
});

test("bad settings are reported at their workflow", async () => {
  const boundary = (name: string, options: string) => workflow(name, [`() => 1, ${options}`]);
  const triggered = (name: string, ...triggers: string[]) =>
    workflow(name, ["() => 1"], `triggers: [${triggers.map((args) => `trigger(${args})`)}]`);
  const problems = await problemsOf({
    [MAIN]: [
      `// @ts-nocheck\n${IMPORTS}`,
      boundary("a", 'timeout: "soon"'),
      boundary("b", 'timeout: "2d", retry: { attempts: 3 }'),
      workflow("c", ["() => 1"], "trigers: []"),
      workflow("d", []),
      triggered("e", '"webhook", { name: "x", verify: { scheme: "github", secret: "not a name" } }'),
      triggered("f", '"webhook", { name: "shared" }', '"tool", { description: "x", name: "g" }'),
      triggered("g", '"webhook", { name: "shared", deliveryId: "body.id" }', '"tool", { description: "x" }'),
      triggered("h$", '"tool", { description: "x" }'),
      "export const i = defineWorkflow(() => ({ steps: [async () => 1] }));",
      "export const j = defineWorkflow(() => {});",
      "export const k = defineWorkflow(async () => ({ steps: [] }));",
      workflow("unnamed", ["() => 1"]).replace("const unnamed =", "default"),
      'defineSecrets({ "not a name": {} });',
    ].join("\n"),
    ".work/workflows/other.ts": IMPORTS + workflow("f", ["() => 1"]),
  });
  expect(problems.toSorted((one, other) => (one.line ?? 0) - (other.line ?? 0))).toEqual([
    problemAt(1, `same name: this one and f (${MAIN}:8)`, ".work/workflows/other.ts"),
    problemAt(3, /^Step 1 of a: timeout must be a duration .* not "soon"/),
    problemAt(4, "there is no option retry.attempts"),
    problemAt(4, "timeout must be between 1ms and 1d"),
    problemAt(5, "Workflow c: there is no option trigers"),
    problemAt(6, "steps must hold at least one step"),
    problemAt(7, "triggers[0].config.verify.secret must be the name of a secret"),
    problemAt(9, /shares the webhook "shared" with f .* differs in deliveryId/),
    problemAt(9, 'The tool name "g" is taken by f'),
    problemAt(10, "h$ cannot be a tool's name"),
    problemAt(11, "steps[0] must be made by defineBoundary"),
    problemAt(12, "the callback must return an object with steps"),
    problemAt(13, "steps must be a list of steps"),
    problemAt(14, "cannot be a default export"),
    problemAt(15, "must be the name of a secret"),
  ]);
});

test("the problems are bounded in number and size", async () => {
  const problems = await problemsOf(`const long: "${"x".repeat(5000)}" = 1; ${"\n{ let wrong: Missing; }".repeat(99)}`);
  expect(problems.at(-1)).toEqual({ message: "And 80 more. Fix these first." });
  expect(JSON.stringify(problems).length).toBeLessThan(5000);
});

test("a manifest past its limit is refused", async () => {
  const triggers = `triggers: [trigger("tool", { description: "x".repeat(${MANIFEST_MAX_BYTES}) })]`;
  expect(await problemsOf(workflow("wordy", ["() => 1"], triggers))).toEqual([problemAt(1, "past the limit of 1 MiB")]);
});

test("a bundle past its limit is refused, and none is left", async () => {
  const root = folderWith({ "large.bin": "" });
  truncateSync(join(root, "large.bin"), BUNDLE_MAX_BYTES);
  const { result, archive } = await buildFolder(root);
  expect(result).toEqual({ status: "failed", problems: [{ message: expect.stringContaining("more than 512 MiB") }] });
  expect(existsSync(archive)).toBe(false);
});

test("what lies above the project cannot be imported", async () => {
  const above = folderWith({
    "node_modules/above/index.js": "",
    "outside.ts": "",
    [`project/${MAIN}`]: 'import "above";\nimport "../../../outside.ts";',
  });
  expect((await buildFolder(join(above, "project"))).result).toEqual({
    status: "failed",
    problems: [problemAt(1, 'Cannot find "above"'), problemAt(2, "leads out of the project")],
  });
});
