import { expect, test } from "vitest";
import { planChanges } from "./plan.ts";

type Version = string | undefined;

const filesWith = (sha: Version) => (sha ? [{ path: "a", sha, mode: "100644", bytes: 1 }] : []);

function outcomeOf(base: Version, local: Version, server: Version, force: boolean) {
  const plan = planChanges({ base: filesWith(base), local: filesWith(local), server: filesWith(server) }, { force });
  return [
    ...plan.changes.map(({ file }) => (file ? "upload" : "delete")),
    ...plan.conflicts.map(() => "conflict"),
    ...plan.kept.map(() => "keep"),
  ].join();
}

const none = undefined;

test.each([
  { base: none, local: "1", server: none, plain: "upload", forced: "upload" },
  { base: none, local: "1", server: "1", plain: "", forced: "" },
  { base: none, local: "1", server: "2", plain: "conflict", forced: "upload" },
  { base: none, local: none, server: "1", plain: "", forced: "" },
  { base: "1", local: "1", server: "1", plain: "", forced: "" },
  { base: "1", local: "2", server: "1", plain: "upload", forced: "upload" },
  { base: "1", local: none, server: "1", plain: "delete", forced: "delete" },
  { base: "1", local: "1", server: "2", plain: "keep", forced: "upload" },
  { base: "1", local: "1", server: none, plain: "keep", forced: "upload" },
  { base: "1", local: "2", server: "2", plain: "", forced: "" },
  { base: "1", local: "2", server: "3", plain: "conflict", forced: "upload" },
  { base: "1", local: "2", server: none, plain: "conflict", forced: "upload" },
  { base: "1", local: none, server: "2", plain: "conflict", forced: "delete" },
  { base: "1", local: none, server: none, plain: "", forced: "" },
])("base $base, folder $local, server $server", ({ base, local, server, plain, forced }) => {
  expect(outcomeOf(base, local, server, false)).toBe(plain);
  expect(outcomeOf(base, local, server, true)).toBe(forced);
});

test("a commit whose answer was lost moves the base on the next deploy", () => {
  const plan = planChanges({ base: filesWith("1"), local: filesWith("2"), server: filesWith("2") }, { force: false });
  expect(plan.base.get("a")?.sha).toBe("2");
});
