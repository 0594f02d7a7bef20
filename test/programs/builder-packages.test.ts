import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createSync } from "tar";
import { expect, test } from "vitest";
import {
  built,
  type Files,
  IMPORTS,
  MAIN,
  problemAt,
  problemsOf,
  runFirstSteps,
  workflow,
} from "../support/builder.ts";
import { folderWith } from "../support/user-folder.ts";

const PACKAGE_JSON = ".work/package.json";

function tarball(name: string, fields: object, files: Record<string, string>): Files {
  const contents = { "package.json": JSON.stringify({ name, version: "1.0.0", ...fields }), ...files };
  const cwd = folderWith(Object.fromEntries(Object.entries(contents).map(([path, text]) => [`package/${path}`, text])));
  createSync({ cwd, file: join(cwd, "package.tgz"), gzip: true }, ["package"]);
  return { [`.work/${name}.tgz`]: readFileSync(join(cwd, "package.tgz")) };
}

function oldStyle() {
  return tarball(
    "old",
    {},
    {
      "index.js":
        'module.exports = Object.assign(() => "called", { own: require("fs").readFileSync(__dirname + "/own.txt", "utf8") });',
      "sub.js": 'module.exports = "sub";',
      "own.txt": "own file",
    },
  );
}

test("installs and ships CommonJS and ES packages, and never fetches our own", async () => {
  const packageJson = `\uFEFF${JSON.stringify({
    type: "module",
    dependencies: { old: "file:old.tgz", modern: "file:modern.tgz", foldwork: "^1", "@catamorphic/workflow": "*" },
    devDependencies: { shapes: "file:shapes.tgz" },
  })}`;
  const project = {
    ...oldStyle(),
    ...tarball(
      "modern",
      { type: "module", exports: { types: "./types.d.ts", import: "./lib.js" } },
      { "lib.js": 'export const word = await "modern";', "types.d.ts": "export const word: string;" },
    ),
    ...tarball("shapes", { types: "index.d.ts" }, { "index.d.ts": "export interface Shape { sides: number }" }),
    [PACKAGE_JSON]: packageJson,
    "lib/outside.ts": 'export { word } from "modern";',
    [MAIN]: `${IMPORTS} import call, { own } from "old"; import sub from "old/sub"; import type { Shape } from "shapes";
      import { word } from "../../lib/outside.js";
      ${workflow("all", ['async (_: BoundaryContext<Shape>) => [call(), own, sub, word, require("old").own, (await import("modern")).word]'])}`,
  };
  const [first, second] = await Promise.all([built(project), built(project)]);
  expect(first.bundleHash).toBe(second.bundleHash);
  expect(first.workflows.all?.inputSchema).toMatchObject({ required: ["sides"] });
  const { root, results } = await runFirstSteps(first.archive, ["all"]);
  expect(results.all).toEqual(["called", "own file", "sub", "modern", "own file", "modern"]);
  expect(readFileSync(join(root, PACKAGE_JSON), "utf8")).toBe(packageJson);
});

test("a name that a package without types does not export is reported at its import", async () => {
  const problems = await problemsOf({
    ...tarball("bare", { type: "module" }, { "index.js": "export const here = 1;" }),
    [PACKAGE_JSON]: JSON.stringify({ dependencies: { bare: "file:bare.tgz" } }),
    [MAIN]: '\nimport { gone } from "bare";\nconsole.log(gone);',
  });
  expect(problems).toEqual([problemAt(2, "'gone'")]);
});

function lockedProject(locked: Record<string, object>) {
  const dependencies = { old: "file:old.tgz", foldwork: "^1.0.0" };
  const foldwork = { version: "1.0.0", dependencies: { hono: "5.0.0" } };
  const packages = {
    "": { dependencies },
    "node_modules/foldwork": foldwork,
    "node_modules/hono": { version: "5.0.0" },
    ...locked,
  };
  return {
    ...oldStyle(),
    [PACKAGE_JSON]: JSON.stringify({ dependencies }),
    ".work/package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
    [MAIN]: `${IMPORTS} import call from "old"; ${workflow("locked", ["() => call()"])}`,
  };
}

test("installs from a lockfile that lists our own package too", async () => {
  const { archive } = await built(
    lockedProject({ "node_modules/old": { version: "1.0.0", resolved: "file:old.tgz" } }),
  );
  expect((await runFirstSteps(archive, ["locked"])).results.locked).toBe("called");
});

test("a lockfile that is out of date is refused with npm's reason", async () => {
  expect(await problemsOf(lockedProject({}))).toEqual([
    { file: PACKAGE_JSON, message: expect.stringMatching(/^npm ci could not.*Missing: old@1.0.0 from lock file$/s) },
  ]);
});

test("a package.json that cannot be read or installed is named", async () => {
  const missing = JSON.stringify({ dependencies: { gone: "file:gone.tgz" } });
  expect(await Promise.all(["{", missing].map((text) => problemsOf({ [PACKAGE_JSON]: text })))).toEqual([
    [{ file: PACKAGE_JSON, message: expect.stringContaining("not a valid package.json") }],
    [{ file: PACKAGE_JSON, message: expect.stringContaining("gone.tgz") }],
  ]);
});

test("what only an editor needs is not installed", async () => {
  const packageJson = { dependencies: { foldwork: "*" }, devDependencies: { typescript: "*", "@types/node": "*" } };
  const { workflows } = await built({
    [PACKAGE_JSON]: JSON.stringify(packageJson),
    [MAIN]: IMPORTS + workflow("plain", ["() => 1"]),
  });
  expect(Object.keys(workflows)).toEqual(["plain"]);
});
