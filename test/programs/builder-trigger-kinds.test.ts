import { expect, test } from "vitest";
import { built, IMPORTS, MAIN, problemAt, problemsOf, workflow } from "../support/builder.ts";

const KINDS = ".work/triggers/kinds.ts";
const projectWith = (kinds: string[], main = "") => ({
  [KINDS]: `import { defineTrigger, trigger } from "foldwork/workflow"; ${kinds.map((options, index) => `export const k${index} = defineTrigger({ ${options} });`).join("\n")}`,
  [MAIN]: IMPORTS + main,
});
const TAGS = 'name: "tags", from: trigger("push"), where: { ref: { $prefix: "refs/tags/" } }';

test("the manifest holds base kinds, whether a kind is bound by name or by value", async () => {
  const { workflows } = await built(
    projectWith(
      [TAGS, 'name: "new", from: k0, where: { before: null }'],
      `import { k0 } from "../triggers/kinds.ts"; ${workflow("one", ["() => 1"], 'triggers: [k0, trigger("new", { where: [{ actor: "a" }, { actor: "b" }] })]')}`,
    ),
  );
  const tag = { ref: { $prefix: "refs/tags/" } };
  expect(workflows.one?.triggers).toEqual([
    { kind: "push", config: { where: tag } },
    { kind: "push", config: { where: { $and: [tag, { before: null }, [{ actor: "a" }, { actor: "b" }]] } } },
  ]);
});

test("a kind's name must be free", async () => {
  expect(await problemsOf(projectWith([TAGS, TAGS, 'name: "push", from: k0', 'name: "a b", from: k0']))).toEqual([
    problemAt(2, `"tags" is taken by ${KINDS}:1`, KINDS),
    problemAt(3, 'has a kind of trigger "push" already', KINDS),
    problemAt(4, "name must be a letter", KINDS),
  ]);
});

test("a kind that leads nowhere, or could never match, fails at its own line though nothing uses it", async () => {
  const kinds = [
    'name: "a", from: trigger("a")',
    'name: "b", from: trigger("nothing")',
    'name: "c", from: trigger("push", { where: { actor: "a" } }), where: { branch: "main" }',
    TAGS,
    'name: "d", from: trigger("tags", { branch: "main" })',
  ];
  expect(await problemsOf(projectWith(kinds))).toEqual([
    problemAt(1, "a → a are made from each other", KINDS),
    problemAt(2, '"nothing" is no kind of trigger', KINDS),
    problemAt(3, '"branch" could never match', KINDS),
    problemAt(5, "takes only where, and not branch", KINDS),
  ]);
});

test("a kind that is made from another by name keeps its type", async () => {
  const main = workflow("one", ["({ input }: { input: { ref: number } }) => 1"], 'triggers: [trigger("new")]');
  expect(await problemsOf(projectWith([TAGS, 'name: "new", from: trigger("tags")'], main))).toEqual([
    problemAt(1, "Step 1 cannot take what the new trigger gives"),
  ]);
});
