import { expect, inject, onTestFinished, test } from "vitest";
import { connectionsOf, keyed } from "../support/connections.ts";
import { startService } from "../support/service.ts";
import { newProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

test("connections are set, shared, called and answered from the command line", async () => {
  const stack = inject("stack");
  const [user, api, project] = [newUser(), await startService(), await newProject(stack)];
  onTestFinished(() => user.leave().finally(api.stop));
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const run = (args: string[], stdin?: string) =>
    user.foldwork(["connections", ...args, "--project", project.projectId], { env, stdin });
  const printed = async (args: string[], stdin?: string) => {
    const { stdout, stderr, code } = await run(args, stdin);
    expect([code, stderr]).toEqual([0, ""]);
    return stdout;
  };

  const settings = JSON.stringify({ ...keyed(api.url), toolPolicy: { tools: { remove: "ask" } } });
  expect(await printed(["set", "crm", settings, "--key"], "typed-key\n")).toBe("crm is ready.\n");
  expect(await printed(["import", "-"], '[{"name": "crm/acme", "credential": {"key": "acme-key"}}]')).toBe(
    "Connections set: 1.\n",
  );
  expect((await run(["set", "crm", '{"credential": {"key": typed-key}}'])).stderr).toMatch(/^(?!.*typed).*not JSON/);
  expect(JSON.parse(await printed(["call", "crm", "list", '{"page": 2}']))).toMatchObject({ path: "/contacts?page=2" });
  expect(await printed(["call", "crm"])).toMatch(/remove +ask/);

  const waiting = printed(["call", "crm/acme", "remove", '{"id": 1}']);
  await expect.poll(connectionsOf(project).asks).toHaveLength(1);
  const [askId = ""] = (await printed(["asks"])).split(": remove on crm/acme");
  await printed(["allow", askId]);
  await waiting;
  expect(api.received.map(({ headers }) => headers.authorization)).toEqual(["Bearer typed-key", "Bearer acme-key"]);

  const shared = `shared-${project.projectId.slice(-6)}`;
  await printed(["set", shared, settings, "--org"]);
  await printed(["share", shared]);
  await printed(["delete", "crm/acme"]);
  expect(await printed([])).toMatch(
    /^NAME.*\ncrm +project .* ready\nshared-\w+ +organization .* incomplete: It has no key.*\n$/,
  );
});
