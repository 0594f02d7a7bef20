import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { KIB, MIB } from "../../core/limits.ts";
import { documentsOf, visit } from "../support/documents.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
let project: TestProject;
let projectId: string;
let owner: ReturnType<typeof documentsOf>;

const sha256 = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");
const refused = (code: string, words = "") => ({ code, message: expect.stringContaining(words) });

function send(method: string, path: string, { token = stack.token, body = "", headers = {} } = {}) {
  return visit(`${stack.url}/api/projects/${projectId}/${path}`, {
    method,
    body,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
}

const SOURCE =
  oneStep("undeclared", "return context.now.documents.list();") +
  `export const call = defineWorkflow(({ defineBoundary }) => ({
  documents: [{ path: "store/**", access: "write" }],
  steps: [defineBoundary({ run: ({ input, now }: BoundaryContext<any>): Promise<any> =>
    (now.documents as any)[input.action](input.args).catch(({ code }: any) => ({ code })) })],
}));
export const count = defineWorkflow(({ defineBoundary }) => ({
  documents: [{ path: "store/count", access: "write" }],
  steps: [
    defineBoundary({ run: ({ documents }: BoundaryContext) => documents.read({ path: "store/count" }) }),
    defineBoundary({ run: ({ input, documents }: BoundaryContext<{ text: string; version: number }>) =>
      documents.write({ path: "store/count", text: String(Number(input.text) + 1), ifVersion: input.version }) }),
  ],
}));`;

beforeAll(async () => {
  project = await newProject(stack);
  ({ projectId } = project);
  owner = documentsOf(project.client, projectId);
  const roles = roleFiles({
    customer: {
      workflows: ["call"],
      documents: ["docs/**", { path: "store/customers/{customer}/**", access: "write" }],
    },
    developer: { permissions: ["program:read"] },
  });
  const files = { "docs/guide.md": "The invoice guide", "docs-internal/pay.md": "invoice", "zoo.md": "invoice" };
  await project.deploy(SOURCE, { files: { ...roles, ...files } });
});

describe("the store", () => {
  test.each([0, 1, 64 * KIB, 64 * KIB + 1, MIB + 1, 5 * MIB, 5 * MIB + 1])("keeps %i bytes exactly", async (size) => {
    const bytes = randomBytes(size);
    expect(await owner.put(`store/sizes/${size}`, bytes)).toMatchObject({ version: 1, size, digest: sha256(bytes) });
    expect(sha256(await owner.get(`store/sizes/${size}`))).toBe(sha256(bytes));
  });

  test("takes 64 MiB of unstated length, and refuses one byte more", async () => {
    const bytes = randomBytes(64 * MIB);
    await owner.put("store/largest", new Blob([bytes]).stream());
    await expect(owner.put("store/largest", new Blob([bytes, "x"]))).rejects.toMatchObject(
      refused("too_large", "64 MiB"),
    );
    expect(sha256(await owner.get("store/largest"))).toBe(sha256(bytes));
    await expect(project.client.documents.read({ projectId, path: "store/largest" })).rejects.toThrow("Download");
  });

  test("an upload that is cut off adds no version", async () => {
    const socket = connect(Number(new URL(stack.url).port), "127.0.0.1");
    const head = `PUT /api/projects/${projectId}/documents/store/cut HTTP/1.1\r\nhost: x\r\ncontent-length: 100`;
    await once(socket.end(`${head}\r\nauthorization: Bearer ${stack.token}\r\n\r\nhalf`).resume(), "close");
    expect(await owner.put("store/cut")).toMatchObject({ version: 1 });
  });

  test("keeps names in any script apart, and lists them in the order of their bytes", async () => {
    const names = [
      "é",
      "e\u0301",
      "報告/一.md",
      "تقرير",
      "😀",
      "\uffee",
      "a b+c?#&",
      "a%2Fb",
      "%",
      "%25",
      "a\\b",
      "a\u2028b",
      "A",
      "a",
      "__proto__",
      "...",
    ];
    const paths = names.map((name) => `store/names/${name}`);
    for (const path of paths) expect(await owner.put(path)).toMatchObject({ path, version: 1 });
    for (const path of paths) expect(String(await owner.get(path))).toBe(path);
    expect(await owner.list("store/names/")).toEqual(
      paths.sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))),
    );
    expect(await owner.list("store/names/a%")).toEqual(["store/names/a%2Fb"]);
  });

  test("keeps text exactly, and gives other bytes as base64", async () => {
    const { documents } = project.client;
    const [path, text] = ["store/exact.txt", "\ufeffone\r\n\0two 😀"];
    await documents.write({ projectId, path, text });
    expect(await documents.read({ projectId, path })).toMatchObject({ text, contentType: "text/plain" });
    await expect(documents.write({ projectId, path, text: "\ud800" })).rejects.toThrow("surrogate");
    await documents.write({ projectId, path, text: "/wA=", encoding: "base64" });
    expect([...(await owner.get(path))]).toEqual([255, 0]);
    await expect(documents.read({ projectId, path })).rejects.toThrow("base64");
    expect(await documents.read({ projectId, path, encoding: "base64" })).toMatchObject({ text: "/wA=" });
  });

  test.each([
    ["store/a%2F..%2Fb", '".."'],
    ["store//a", "empty part"],
    ["store/a/", "empty part"],
    ["store/a%00", "control"],
    ["store/a%0Ab", "control"],
    ["store/a%FF", "percent-encoded"],
    [`store/${"報".repeat(400).replace(/./g, encodeURIComponent)}`, "1024 bytes"],
    ["store/a?ifVersion=", "ifVersion: must be a whole number"],
  ])("refuses a bad address (%#), and says why", async (path, words) => {
    const { status, text } = await send("PUT", `documents/${path}`, { body: "x" });
    expect([status, JSON.parse(text).error]).toMatchObject([400, refused("invalid_request", words)]);
  });

  test("each write and each delete is a version, with its author", async () => {
    const path = "store/notes.md";
    const { caller } = await project.client.access.get({ projectId });
    await expect(owner.put(path, "x", { ifVersion: 1 })).rejects.toMatchObject({ details: { currentVersion: 0 } });
    await owner.put(path, "one", { ifVersion: 0 });
    await owner.put(path, "two");
    const moved = { ...refused("version_moved", "version 2"), details: { currentVersion: 2 } };
    await expect(owner.put(path, "x", { ifVersion: 0 })).rejects.toMatchObject(moved);
    await expect(owner.delete(path, 1)).rejects.toMatchObject(moved);
    expect(await owner.delete(path, 2)).toMatchObject({ version: 3, isDeleted: true });
    for (const gone of [() => owner.get(path), () => owner.delete(path), () => owner.get(path, 9)])
      await expect(gone()).rejects.toMatchObject({ code: "not_found" });
    expect(await owner.list(path)).toEqual([]);
    await owner.put(path, "four", { ifVersion: 0 });
    expect(String(await owner.get(path, 1))).toBe("one");
    expect(await owner.history(path)).toMatchObject(
      [4, 3, 2, 1].map((version) => ({ version, isDeleted: version === 3, author: { id: caller.id } })),
    );
  });

  test("a condition in the wrong place is refused, and never passed over", async () => {
    await owner.put("store/guarded");
    const stale = '{"ifVersion":7}';
    const answers = await Promise.all([
      send("PUT", "document-text/store/guarded?ifVersion=7", { body: '{"text":"lost"}' }),
      send("PUT", "documents/store/guarded", { headers: { "if-match": '"7"' } }),
      send("PUT", "documents/store/guarded", { headers: { "if-none-match": "*" } }),
      send("DELETE", "documents/store/guarded", { body: stale, headers: { "content-length": `${stale.length}` } }),
    ]);
    for (const { text } of answers) expect(JSON.parse(text).error).toEqual(refused("invalid_request", "as ifVersion"));
    expect(await owner.history("store/guarded")).toHaveLength(1);
  });

  test.each([10, 100 * KIB])("of writers of %i bytes with one ifVersion, one wins", async (size) => {
    const path = `store/race-${size}`;
    for (const ifVersion of [0, 1]) {
      const bodies = Array.from({ length: 8 }, () => randomBytes(size));
      const ends = await Promise.all(
        bodies.map((body) => owner.put(path, body, { ifVersion }).catch(({ code }) => code)),
      );
      expect(ends.filter((end) => end !== "version_moved")).toMatchObject([
        { version: ifVersion + 1, digest: sha256(await owner.get(path)) },
      ]);
    }
  });

  test.each([
    ["a.csv", "Text/CSV; charset=windows-1252", "text/csv; charset=windows-1252"],
    ["a.docx", "", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"],
    ["a.mp3", "application/x-www-form-urlencoded", "audio/mpeg"],
    ["a.md", "text/plain;charset=UTF-8", "text/markdown"],
    ["a", "text/plain;charset=UTF-8", "text/plain;charset=UTF-8"],
  ])("%s, sent as %j, is stored and comes back as %s", async (name, sent, type) => {
    const headers = sent ? { "content-type": sent } : {};
    const stored = await send("PUT", `documents/store/types/${name}`, { headers });
    expect(JSON.parse(stored.text).contentType).toBe(type);
    expect((await send("GET", `documents/store/types/${name}`)).headers["content-type"]).toBe(type);
  });

  test.each(["text/html", "application/vnd.wap.xhtml+xml", "image/svg+xml", "text/plain;a=b,text/html"])(
    "%s is no page on the API's origin",
    async (type) => {
      await owner.put("store/page", "<script>1</script>", { contentType: type });
      const { headers } = await send("GET", "documents/store/page");
      expect(headers["content-type"]).toMatch(/^(application\/octet-stream|text\/plain)$/);
      expect(headers).toMatchObject({ "content-disposition": "attachment", "x-content-type-options": "nosniff" });
    },
  );
});

test("the files of main are documents that only a commit changes, and program:read gives nothing of the store", async () => {
  await owner.put("store/invoice", "invoice");
  expect(String(await owner.get("docs/guide.md"))).toBe("The invoice guide");
  await expect(owner.put("docs/guide.md")).rejects.toMatchObject(refused("forbidden", "commit"));
  await expect(owner.delete("docs/guide.md")).rejects.toMatchObject(refused("forbidden", "commit"));
  expect((await owner.list()).slice(-1)).toEqual(["zoo.md"]);
  expect(await owner.list("zoo.md")).toEqual(["zoo.md"]);
  const developer = documentsOf((await tokenWith(stack, project, ["developer"])).client, projectId);
  const files = ["docs-internal/pay.md", "docs/guide.md", "zoo.md"];
  expect((await developer.list()).filter((path) => !path.startsWith(".work/"))).toEqual(files);
  expect((await developer.search("invoice")).sort()).toEqual(files);
  for (const query of ["invoice", "[i][n].[o][i].[e]"])
    expect(await developer.search(query, { mode: "pattern" })).toEqual(files);
});

describe("a customer", () => {
  const CUSTOMERS = ["acme", "acme-corp", "*", "**", "%", "a_me", "acme%2f..", "{customer}"];
  const ownPath = (customer: string) => `store/customers/${customer}/invoice.md`;
  beforeAll(() =>
    Promise.all([...CUSTOMERS.map(ownPath), "store/customers/acme"].map((path) => owner.put(path, "An invoice"))),
  );

  test.each(CUSTOMERS)("named %s reaches no other's documents, in person or through a workflow", async (customer) => {
    const { client } = await tokenWith(stack, project, ["customer"], { customer: [customer] });
    const own = documentsOf(client, projectId);
    const call = async (action: string, args: object) =>
      (await client.runs.start({ projectId, workflowName: "call", input: { action, args }, waitMs: 60_000 })).result;
    const visible = ["docs/guide.md", ownPath(customer)];
    expect(await own.list()).toEqual(visible);
    expect((await own.search("invoice")).sort()).toEqual(visible);
    for (const query of ["invoice", "."]) expect(await own.search(query, { mode: "pattern" })).toEqual(visible);
    for (const [action, args] of [
      ["list", {}],
      ["search", { query: "invoice" }],
    ] as const)
      expect(await call(action, args)).toMatchObject({ items: [{ path: ownPath(customer) }], nextCursor: null });

    for (const path of CUSTOMERS.filter((other) => other !== customer).map(ownPath)) {
      const prefix = path.slice(0, -"invoice.md".length);
      expect([await own.list(prefix), await own.search("invoice", { prefix })]).toEqual([[], []]);
      await expect(own.get(path, 1)).rejects.toMatchObject(refused("not_found", "that you have access to"));
      await expect(own.history(path)).rejects.toMatchObject({ code: "not_found" });
      await expect(own.put(path)).rejects.toMatchObject({ code: "forbidden" });
      await expect(own.delete(path)).rejects.toMatchObject({ code: "forbidden" });
      expect(await call("read", { path })).toEqual({ code: "not_found" });
    }
    const climbing = `store/customers/${customer}/../acme-corp/invoice.md`;
    expect(await call("read", { path: climbing })).toEqual({ code: "invalid_request" });
  });

  test.each(["../", "%2e%2e/", "..%2f", "..%252f", "%252e%252e/", "..\\", "..%5c"])(
    "does not climb out by %s",
    async (up) => {
      const { token } = await tokenWith(stack, project, ["customer"], { customer: ["acme"] });
      for (const route of ["documents", "document-text", "document-history"]) {
        expect(await send("GET", `${route}/${ownPath("acme")}`, { token })).toMatchObject({ status: 200 });
        const { status } = await send("GET", `${route}/store/customers/acme/${up}acme-corp/invoice.md`, { token });
        expect(status).toBeOneOf([400, 404]);
      }
    },
  );

  test("with many grants sees just those", async () => {
    const customer = ["acme", ...Array.from({ length: 500 }, (_, index) => `c${index}`)];
    const own = documentsOf((await tokenWith(stack, project, ["customer"], { customer })).client, projectId);
    const prefix = "store/";
    for (const found of [
      own.list(prefix),
      own.search("invoice", { prefix }),
      own.search("invoice", { prefix, mode: "pattern" }),
    ])
      expect(await found).toEqual([ownPath("acme")]);
  });

  test("who is revoked during an upload stores nothing", async () => {
    const { id: tokenId, client } = await tokenWith(stack, project, ["customer"], { customer: ["slow"] });
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const upload = documentsOf(client, projectId)
      .put(ownPath("slow"), readable)
      .catch((error) => error);
    const writer = writable.getWriter();
    // More than the sockets hold, so the server has admitted it and is reading.
    for (let count = 0; count < 20; count++) await writer.write(new Uint8Array(MIB));
    await project.client.tokens.delete({ projectId, tokenId });
    await writer.close();
    expect(await upload).toMatchObject({ code: "unauthenticated" });
    expect(await owner.list(ownPath("slow"))).toEqual([]);
  });
});

test("a workflow writes as its run, and only what it declares", async () => {
  await owner.put("store/count", "41");
  const { id, result } = await project.run("count");
  expect(result).toMatchObject({ version: 2, author: { runId: id } });
  expect(String(await owner.get("store/count"))).toBe("42");
  expect((await project.run("undeclared")).error?.message).toContain("`documents`");
  expect((await project.run("call", { action: "upload", args: {} })).result).toEqual({ code: "not_found" });
});

test("the command line puts, gets, searches, publishes and deletes", async () => {
  const user = newUser();
  onTestFinished(user.leave);
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
  const foldwork = (words: string, stdin?: string) =>
    user.foldwork([...words.split(" "), "--project", projectId], { env, stdin });
  const bytes = randomBytes(1000);
  writeFileSync(join(user.home, "in"), bytes);
  expect((await foldwork("documents put store/cli/a in")).stdout).toContain("version 1");
  await foldwork("documents put store/cli/a - --if-version 1", "first\nzebra crossing");
  const [list, got, , history, found, published] = await Promise.all([
    foldwork("documents list store/cli/"),
    foldwork("documents get store/cli/a"),
    foldwork("documents get store/cli/a out --at 1"),
    foldwork("documents history store/cli/a --json"),
    foldwork("documents search zeb.a --pattern"),
    foldwork("publications create store/cli/a --anyone --expires-in 1h"),
  ]);
  expect(list.stdout).toMatch(/store\/cli\/a +2 +20 bytes/);
  expect(got.stdout).toBe("first\nzebra crossing");
  expect(readFileSync(join(user.home, "out"))).toEqual(bytes);
  expect(JSON.parse(history.stdout).items).toHaveLength(2);
  expect(found.stdout).toBe("store/cli/a:2: zebra crossing\n");
  expect((await visit(published.stdout.trim())).text).toBe(got.stdout);
  await foldwork(`publications revoke ${/pub_\w+/.exec((await foldwork("publications")).stdout)}`);
  expect((await visit(published.stdout.trim())).status).toBe(404);
  expect(await foldwork("documents delete store/cli/a --if-version 1")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("version 2"),
  });
});
