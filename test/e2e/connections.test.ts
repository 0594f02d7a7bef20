// The gateway with keys, and who owns and reaches which connection.
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import { paginate } from "../../sdk/client/index.ts";
import { calling, connectionsOf, keyed } from "../support/connections.ts";
import { newMember, newOrganization } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { sendJson, startService } from "../support/service.ts";
import { newProject, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
const KEY = "k3y/with+marks&=";
let project: TestProject;
let owner: ReturnType<typeof connectionsOf>;

const api = await startService((request, response) => {
  const {
    status = 200,
    to,
    raw,
    type = "application/json",
    retry,
  } = Object.fromEntries(new URL(request.path, api.url).searchParams);
  const headers = { ...(to && { location: to }), ...(retry && { "retry-after": retry }) };
  if (raw === "never") return void response.writeHead(200).write("{");
  if (raw === "huge") return void response.end("x".repeat(VALUE_MAX_BYTES + 1));
  if (raw) return void response.writeHead(200, { "content-type": type }).end(Buffer.from(raw, "latin1"));
  sendJson(response, Number(status), request, {
    ...headers,
    "x-seen": request.headers.authorization ?? "",
    "set-cookie": "s=1",
  });
});
const elsewhere = await startService();
const lastKey = () => api.received.at(-1)?.headers.authorization?.replace("Bearer ", "");

beforeAll(async () => {
  project = await newProject(stack);
  owner = connectionsOf(project);
  const files = roleFiles({
    customer: { workflows: "*", connections: ["crm/{customer}"] },
    staff: { workflows: "*", connections: ["mail"] },
  });
  const returned = `export const returned = defineWorkflow(({ defineBoundary }) => ({ connections: ["api"],
    steps: [defineBoundary({ run: ({ connections }: BoundaryContext) => connections.api.list({ page: 2 }) })] }));`;
  const retry = 'retry: { maxAttempts: 3, backoff: { initial: "1ms" } },';
  await project.deploy(calling("call", '["api", "crm", "mail"]', retry) + returned, { files });
  await owner.set("api", keyed(`${api.url}/v1`, KEY));
});
afterAll(() => [api, elsewhere].map(({ stop }) => stop()));

describe("the gateway", () => {
  const basic = (text: string) => `Basic ${btoa(text)}`;
  test.each([
    [{ type: "bearer" }, { key: KEY }, { headers: { authorization: `Bearer ${KEY}` } }],
    [{ type: "header", name: "X-Key", prefix: "Token " }, { key: KEY }, { headers: { "x-key": `Token ${KEY}` } }],
    [{ type: "query", name: "key" }, { key: KEY }, { path: `/contacts?key=${encodeURIComponent(KEY)}` }],
    [{ type: "basic" }, { username: "ada", password: KEY }, { headers: { authorization: basic(`ada:${KEY}`) } }],
    [{ type: "basic" }, { username: KEY }, { headers: { authorization: basic(`${KEY}:`) } }],
  ] as const)("adds a credential as %j, and masks its echo", async (auth, credential, sent) => {
    await owner.set("each", { ...keyed(api.url), auth, credential });
    const echoed = JSON.stringify(await owner.call("each", "list", auth.type === "query" ? { key: "mine" } : {}));
    expect(api.received.at(-1)).toMatchObject(sent);
    expect(echoed).toContain("[secret credential]");
    expect(echoed).not.toMatch(/k3y|Basic \w/);
  });

  test("serves a workflow, and neither its run nor any listing or log holds the key", async () => {
    const { id, result } = await project.run("returned");
    expect(result).toMatchObject({ path: "/v1/contacts?page=2" });
    const { client, projectId } = project;
    const audit = await client.audit.ofProject({ projectId, action: "connection" });
    expect(audit.items.at(-1)).toMatchObject({ action: "connection.set", target: "api" });
    const all = [
      result,
      audit,
      await project.logs(id),
      await owner.get("api"),
      await client.connections.list({ projectId }),
    ];
    expect(JSON.stringify(all)).not.toContain("k3y");
  });

  test("gives text, bytes, large ids and whole responses", async () => {
    const answer = (raw: string, type?: string) => owner.call("api", "list", { raw, type });
    expect(await answer('{"id": 12345678901234567890, "n": 1.5}')).toEqual({ id: "12345678901234567890", n: 1.5 });
    expect(await answer(`{"${KEY.replace("k", "\\u006b").replace("/", "\\/")}": 1}`)).toEqual({
      "[secret credential]": 1,
    });
    expect(await answer("caf\xe9", "text/plain; charset=iso-8859-1")).toBe("café");
    expect(await answer(`\xff${KEY}`, "image/png")).toEqual({
      base64: btoa("\xff[secret credential]"),
      contentType: "image/png",
    });
    await owner.set("api/whole", { operations: { get: { path: "", result: "response" } }, credential: { key: KEY } });
    const whole = await owner.call("api/whole", "get");
    expect(whole).toMatchObject({ status: 200, headers: { "x-seen": "Bearer [secret credential]" } });
    expect(whole).not.toHaveProperty("headers.set-cookie");
  });

  test("has a step retry what may pass, and not a plain 4xx", async () => {
    const triesOf = async (status: number) => {
      const before = api.received.length;
      const { error } = await project.run("call", { alias: "api", action: "list", args: { status } });
      expect(error?.message).toContain(`api answered ${status}`);
      return api.received.length - before;
    };
    expect([await triesOf(503), await triesOf(429), await triesOf(404), await triesOf(401)]).toEqual([3, 3, 1, 1]);
    await expect(owner.call("api", "list", { status: 429, retry: 7 })).rejects.toMatchObject({
      code: "upstream_failed",
      details: { status: 429, retryAfterMs: 7000, body: { headers: { authorization: "Bearer [secret credential]" } } },
    });
  });

  test("follows a redirect only under the base URL", async () => {
    expect(await owner.call("api", "list", { status: 302, to: "/v1/moved" })).toMatchObject({ path: "/v1/moved" });
    expect(lastKey()).toBe(KEY);
    for (const to of [`${elsewhere.url}/v1/`, `${api.url}/v2/`]) {
      await expect(
        owner.call("api", "list", { status: 307, to: `${to}?k=${encodeURIComponent(KEY)}` }),
      ).rejects.toMatchObject({
        code: "upstream_refused",
        details: { status: 307, location: `${to}?k=[secret credential]` },
      });
      expect(api.received.at(-1)?.path).toMatch(/^\/v1\/contacts/);
    }
    expect(elsewhere.received).toEqual([]);
  });

  test("bounds time and size, and names what is wrong with a call", async () => {
    await owner.set("api/quick", { timeoutMs: 200, credential: { key: KEY } });
    await expect(owner.call("api/quick", "list", { raw: "never" })).rejects.toMatchObject({ code: "upstream_failed" });
    await expect(owner.call("api", "list", { raw: "huge" })).rejects.toMatchObject({ code: "too_large" });
    await expect(owner.call("api", "toString")).rejects.toThrow("It has: list, remove.");
    await expect(owner.call("api", "remove", { id: ".." })).rejects.toMatchObject({ code: "invalid_input" });
  });
});

test("a credential does not follow its connection, or its alias, to another host", async () => {
  await owner.set("moving", keyed(api.url, "first-key"));
  await owner.set("moving/acme", { credential: { key: "acme-key" } });
  await expect(owner.set("moving", { baseUrl: elsewhere.url })).rejects.toThrow("Give the credential again");
  await expect(owner.set("moving/acme", { baseUrl: elsewhere.url })).rejects.toThrow("Give the credential again");
  await owner.set("moving", { baseUrl: elsewhere.url, credential: null });
  await expect(owner.call("moving/acme", "list")).rejects.toThrow("given for another base URL");
  expect(elsewhere.received).toEqual([]);
  await owner.set("moving", { baseUrl: api.url, operations: { added: { path: "/added" } } });
  await owner.call("moving/acme", "added");
  expect(lastKey()).toBe("acme-key");
  await project.client.connections.delete({ projectId: project.projectId, name: "moving/acme" });
  await expect(owner.call("moving/acme", "added")).rejects.toMatchObject({ code: "not_found" });
});

test("a name under an alias never falls back on its key, and outlives it", async () => {
  await owner.set("parent", keyed(api.url, "company-key"));
  await owner.set("parent/acme", { credential: { key: "acme-key" } });
  await owner.set("parent/keyless", {});
  const count = api.received.length;
  await expect(owner.call("parent/keyless", "list")).rejects.toThrow("It has no key in its credential");
  await project.client.connections.delete({ projectId: project.projectId, name: "parent" });
  await expect(owner.call("parent/acme", "list")).rejects.toThrow('the project has no "parent" to take it from');
  expect(api.received).toHaveLength(count);
  await owner.set("parent", keyed(api.url, "company-key"));
  await owner.call("parent/acme", "list");
  expect(lastKey()).toBe("acme-key");
});

test.each([
  [
    { type: "query", name: "key" },
    { type: "query", name: "text" },
  ],
  [
    { type: "header", name: "x-key" },
    { type: "header", name: "x-title" },
  ],
  [
    { type: "header", name: "cookie", prefix: "session=" },
    { type: "header", name: "cookie", prefix: "name=" },
  ],
] as const)("a key that was given for %j is not sent as %j", async (given, other) => {
  await owner.set("placed", { ...keyed(api.url, "first-key"), auth: given });
  await owner.set("placed/acme", { credential: { key: "acme-key" } });
  await expect(owner.set("placed", { auth: other })).rejects.toThrow("Give the credential again");
  await owner.set("placed", { auth: other, credential: null });
  await expect(owner.call("placed/acme", "list")).rejects.toMatchObject({ code: "wrong_state" });
});

test("many are set all or none, and a bad one is named", async () => {
  const connections = [
    { name: "api/good", credential: { key: "a-key" } },
    { name: "api/bad", credential: { username: "a" } },
  ];
  await expect(project.client.connections.setMany({ projectId: project.projectId, connections })).rejects.toThrow(
    /api\/bad.*takes key/,
  );
  await expect(owner.get("api/good")).rejects.toMatchObject({ code: "not_found" });
  await expect(owner.set("nothing/acme", { credential: { key: "a-key" } })).rejects.toThrow("no baseUrl");
  await expect(owner.set("api", { toolPolicy: { tools: { remov: "deny" } } })).rejects.toThrow("no operation of api");
  await expect(owner.set("api", { credential: { key: "a\nb" } })).rejects.toThrow("printable ASCII");
  await expect(owner.set("api", { headers: { Authorization: "Bearer a-key" } })).rejects.toThrow("no secret");
  await expect(owner.set("api", { headers: { "Accept-Encoding": "deflate" } })).rejects.toThrow("sets itself");
});

test("an alias is the caller's own connection, and every other looks absent", async () => {
  await owner.set("crm", keyed(api.url, "company-key"));
  for (const name of ["acme", "acme-corp", "株式 %2f?"])
    await owner.set(`crm/${name}`, { credential: { key: `key-${name.length}` } });
  const as = async (...customer: string[]) =>
    connectionsOf(project, (await tokenWith(stack, project, ["customer"], { customer })).client);

  const acme = await as("acme");
  await acme.call("crm", "list");
  expect(lastKey()).toBe("key-4");
  await (await as("株式 %2f?")).call("crm", "list");
  expect(lastKey()).toBe("key-7");
  const count = api.received.length;
  for (const name of ["crm/acme-corp", "crm/nobody", "api", "crm/acme/../acme-corp"])
    await expect(acme.call(name, "list")).rejects.toThrow(`There is no connection "${name}" that you have access to.`);
  await expect((await as("new")).call("crm", "list")).rejects.toMatchObject({ code: "not_found" });
  const both = await as("acme", "acme-corp");
  await expect(both.call("crm", "list")).rejects.toThrow("several connections: crm/acme, crm/acme-corp");
  await expect(project.run("call", { alias: "each", action: "list" })).resolves.toMatchObject({ status: "failed" });
  expect(api.received).toHaveLength(count);
  await both.call("crm/acme-corp", "list");
  expect(lastKey()).toBe("key-9");
});

test("the organization's reaches only the projects that it is shared with, in any region", async () => {
  const { client, projectId } = project;
  const [production, staging] = [await newProject(stack, { region: "west" }), connectionsOf(project)];
  const name = `billing-${projectId.slice(-6)}`;
  onTestFinished(async () => void (await client.organizationConnections.delete({ name })));
  await client.organizationConnections.set({ name, ...keyed(api.url, "billing-key") });
  await expect(connectionsOf(production).call(name, "list")).rejects.toMatchObject({ code: "not_found" });

  await client.organizationConnections.share({ name, add: [production.projectId] });
  await connectionsOf(production).call(name, "list");
  expect(lastKey()).toBe("billing-key");
  await expect(staging.call(name, "list")).rejects.toMatchObject({ code: "not_found" });
  await connectionsOf(production).set("a", keyed(api.url));
  await connectionsOf(production).set("z", keyed(api.url));
  const listed = await Array.fromAsync(
    paginate(client.connections.list, { projectId: production.projectId, limit: 1 }),
  );
  expect(listed.map(({ name, owner }) => [name, owner])).toEqual([
    ["a", "project"],
    [name, "organization"],
    ["z", "project"],
  ]);
  expect(JSON.stringify(await client.connections.list({ projectId }))).not.toContain(name);
  await expect(connectionsOf(production).set(name, { baseUrl: elsewhere.url })).rejects.toThrow("no auth");

  await client.organizationConnections.share({ name, remove: [production.projectId] });
  await expect(connectionsOf(production).call(name, "list")).rejects.toMatchObject({ code: "not_found" });
  const { items } = await client.audit.ofOrganization({ action: "connection" });
  expect(items.filter(({ target }) => target === name).map(({ action }) => action)).toEqual([
    "connection.shared",
    "connection.shared",
    "connection.set",
  ]);
  const foreign = await newProject(await newOrganization(stack));
  await expect(client.organizationConnections.share({ name, add: [foreign.projectId] })).rejects.toMatchObject({
    code: "not_found",
  });
});

test("a member's own is used for that member alone, and only where the project points it", async () => {
  const { client, projectId } = project;
  await owner.set("mail", keyed(api.url, "shared-key"));
  const [ada, bob] = await Promise.all([newMember(stack), newMember(stack)]);
  for (const { id } of [ada, bob]) await client.memberships.set({ projectId, memberId: id, roles: ["staff"] });
  const own = { projectId, name: "mail", credential: { key: "ada-key" } };
  await ada.client.ownConnections.set(own);
  const keyOf = async (member: typeof ada) => {
    const input = { alias: "mail", action: "list" };
    await member.client.runs.start({ projectId, workflowName: "call", input, waitMs: 60_000 });
    return lastKey();
  };
  expect([await keyOf(ada), await keyOf(bob)]).toEqual(["ada-key", "shared-key"]);
  expect((await bob.client.ownConnections.list({ projectId })).items).toEqual([]);
  await expect(ada.client.ownConnections.set({ ...own, baseUrl: elsewhere.url })).rejects.toThrow(
    "needs secrets:write",
  );
  await expect(ada.client.ownConnections.set({ ...own, name: "api" })).rejects.toMatchObject({ code: "forbidden" });

  await ada.client.ownConnections.set({ projectId, name: "mail", toolPolicy: { default: "allow" } });
  await owner.set("mail", { toolPolicy: { tools: { remove: "deny" } } });
  await expect(connectionsOf(project, ada.client).call("mail", "remove", { id: 1 })).rejects.toThrow("denies");
});

test("a member's own are deleted when that member leaves the project or the organization", async () => {
  const { client, projectId } = project;
  await owner.set("mail", keyed(api.url, "shared-key"));
  const member = await newMember(stack);
  const { id: memberId } = member;
  const join = () => client.memberships.set({ projectId, memberId, roles: ["staff"] });
  const connect = () => member.client.ownConnections.set({ projectId, name: "mail", credential: { key: "own-key" } });
  const own = async () => (await member.client.ownConnections.list({ projectId })).items;
  await join();
  await connect();
  await client.memberships.delete({ projectId, memberId });
  await join();
  expect(await own()).toEqual([]);

  await connect();
  await client.members.setRole({ memberId, role: "owner" });
  await client.memberships.delete({ projectId, memberId });
  expect(await own()).toHaveLength(1);
  await client.members.remove({ memberId });
  const { items } = await client.audit.ofProject({ projectId, action: "connection.deleted" });
  expect(items.filter(({ target }) => target === "mail")).toMatchObject([
    { details: { memberId } },
    { details: { memberId } },
  ]);
});

test("another organization than the operator's reaches no private address, by number or by name", async () => {
  const tenant = connectionsOf(await newProject(await newOrganization(stack)));
  await expect(tenant.set("local", keyed(elsewhere.url, "a-key"))).rejects.toThrow("loopback address");
  const named = elsewhere.url.replace("127.0.0.1", "localhost");
  await expect(tenant.set("local", keyed(named, "a-key"))).rejects.toThrow("only over https");
  const connectedBefore = elsewhere.connectionCount();
  await tenant.set("local", keyed(named.replace("http", "https"), "a-key"));
  await expect(tenant.call("local", "list")).rejects.toThrow("only the public internet");
  expect(elsewhere.connectionCount()).toBe(connectedBefore);
});
