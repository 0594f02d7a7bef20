// An empty project has no roles, so over the API an importer with few rights is hard to come by.
import { expect, test } from "vitest";
import { accessOf } from "../../core/access/access.ts";
import type { Role } from "../../core/access/role.ts";
import { callerOfProject } from "../../core/caller.ts";
import { unwrap } from "../../core/errors.ts";
import { commitOf, packOf, treeOf, whole } from "../support/packs.ts";
import { newRepository } from "../support/repository.ts";

const role = whole("blob", JSON.stringify({ version: 1, name: "Publisher", permissions: ["program:publish"] }));
const roles = treeOf(["100644", "publisher.json", role.id]);
const work = treeOf(["40000", "roles", roles.id]);
const [withRole, plain] = [treeOf(["40000", ".work", work.id]), treeOf(["100644", "a", role.id])];
const pack = packOf([role, roles, work, withRole, plain, commitOf(withRole.id), commitOf(plain.id)]);

test.each<[string, Role["permissions"], string | undefined]>([
  ["main", ["program:write"], "needs the permission roles:write"],
  ["topic", ["program:write"], "needs the permission roles:write"],
  ["main", ["program:write", "roles:write"], "would hand out"],
  ["main", ["program:write", "roles:write", "program:publish"], undefined],
])("a role file on %s is held to an importer who has %j", async (branch, permissions, words) => {
  const repository = newRepository();
  const tips = { main: commitOf(plain.id).id, [branch]: commitOf(withRole.id).id };
  const refs = Object.entries(tips).map(([name, id]) => `${id} refs/heads/${name}\n`);
  const importer = {
    actor: { id: "test" },
    access: accessOf([{ permissions }], {}),
    caller: callerOfProject("trigger", "test"),
    author: { name: "Test", email: "test@example.com" },
  };
  unwrap(
    await repository.stub().importBundle(new Blob([`# v2 git bundle\n${refs.join("")}\n`, pack]).stream(), importer),
  );
  expect(unwrap(await repository.stub().latestImport(60_000))).toMatchObject(
    words ? { error: { code: "forbidden", message: expect.stringContaining(words) } } : { status: "completed" },
  );
  expect(unwrap(await repository.stub().roles())).toHaveLength(words ? 0 : 1);
  expect(await repository.keys("packs")).toHaveLength(words ? 0 : 1);
});
