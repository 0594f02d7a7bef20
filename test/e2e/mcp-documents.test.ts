import { beforeAll, describe, expect, inject, test } from "vitest";
import { connectMcp, PNG, PROTOCOLS, toolError } from "../support/mcp.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
const PREFIX = "foldwork://documents/";
const ODD_PATH = "store/customers/acme/50% off? é#1.md";
const LONG = "0123456789".repeat(7000);

let project: TestProject;

beforeAll(async () => {
  project = await newProject(stack);
  await project.commit({
    ...roleFiles({
      customer: { documents: ["docs/**", "store/customers/{customer}/**", ".work/skills/refund/**"] },
      reader: { documents: ["docs/**"] },
      idle: {},
    }),
    "docs/logo.png": { base64: PNG },
    "docs/long.txt": LONG,
    "plans.md": "Discount plans",
    ".work/skills/refund/SKILL.md":
      "---\ndescription: Ask for a refund\narguments: [order]\nattachments: [form.md, /docs/logo.png]\n---\nRefund $order for $5.\n",
    ".work/skills/refund/form.md": "The form",
    ".work/skills/internal/SKILL.md": "Our own way",
    ".work/skills/broken/SKILL.md": "---\ndescription: [\n---\nText",
  });
  for (const path of [ODD_PATH, "store/customers/other/terms.md"])
    await project.client.documents.write({ projectId: project.projectId, path, text: "A discount" });
});

describe.each(PROTOCOLS)("a client of protocol %s", (protocol) => {
  const connectAs = async (role: string) =>
    connectMcp(project.mcpUrl, (await tokenWith(stack, project, [role], { customer: ["acme"] })).token, protocol);

  test("lists, completes and reads the documents of its roles, and no others", async () => {
    const { client } = await connectAs("customer");
    const { resources } = await client.listResources();
    expect(resources.map(({ name }) => name)).toEqual([
      ".work/skills/refund/SKILL.md",
      ".work/skills/refund/form.md",
      "docs/logo.png",
      "docs/long.txt",
      ODD_PATH,
    ]);
    const read = async (uri = "") => (await client.readResource({ uri })).contents;
    expect(await read(resources[4]?.uri)).toEqual([
      { uri: new URL(String(resources[4]?.uri)).href, mimeType: "text/markdown", text: "A discount" },
    ]);
    expect(await read(`${PREFIX}docs/logo.png`)).toMatchObject([{ mimeType: "image/png", blob: PNG }]);
    for (const path of ["plans.md", "store/customers/other/terms.md", "docs/../plans.md", "docs/%2e%2e/plans.md", "%"])
      await expect(read(PREFIX + path)).rejects.toThrow("no such document");

    const uri = `${PREFIX}{+path}`;
    expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([{ uriTemplate: uri }]);
    const argument = { name: "path", value: "store/cus" };
    expect((await client.complete({ ref: { type: "ref/resource", uri }, argument })).completion.values).toEqual([
      ODD_PATH,
    ]);
  });

  test("searches, lists and reads them through tools", async () => {
    const { call, names } = await connectAs("customer");
    expect(names).toEqual(["search_documents", "list_documents", "read_document"]);
    expect((await call("search_documents", { query: "discounts" })).structuredContent.items).toEqual([
      { path: ODD_PATH, line: 1, snippet: "A discount" },
    ]);
    expect((await call("list_documents", { prefix: "store/" })).structuredContent.items).toMatchObject([
      { path: ODD_PATH },
    ]);
    expect((await call("read_document", { path: "docs/logo.png" })).content).toMatchObject([{ type: "image" }]);
    expect(await call("read_document", { path: "plans.md" })).toMatchObject(toolError("no document"));
    const [first, more] = (await call("read_document", { path: "docs/long.txt" })).content;
    const offset = Number(/offset: (\d+)/.exec(more.text)?.[1]);
    const [rest] = (await call("read_document", { path: "docs/long.txt", offset })).content;
    expect(first.text + rest.text).toBe(LONG);
  });

  test("has a skill as a prompt only if its role lists the file", async () => {
    const { client } = await connectAs("customer");
    expect((await client.listPrompts()).prompts).toEqual([
      { name: "refund", description: "Ask for a refund", arguments: [{ name: "order", required: true }] },
    ]);
    const { messages } = await client.getPrompt({ name: "refund", arguments: { order: "$order $&" } });
    expect(messages.map(({ content }) => content)).toMatchObject([
      { text: "Refund $order $& for $5." },
      { resource: { uri: `${PREFIX}.work/skills/refund/form.md`, text: "The form" } },
      { type: "image", data: PNG },
      { text: expect.stringContaining("read_document") },
    ]);
    await expect(client.getPrompt({ name: "refund" })).rejects.toThrow('needs the argument "order"');
    for (const name of ["internal", "absent", "refund/../internal"])
      await expect(client.getPrompt({ name })).rejects.toThrow("There is no prompt");
    expect((await (await connectAs("reader")).client.listPrompts()).prompts).toEqual([]);

    const owner = await connectMcp(project.mcpUrl, stack.token, protocol);
    expect((await owner.client.listPrompts()).prompts).toMatchObject([
      { name: "broken", description: expect.stringContaining("not valid") },
      { name: "internal" },
      { name: "refund" },
    ]);
  });

  test("gets empty lists with a role that has no documents", async () => {
    const { client } = await connectAs("idle");
    expect((await client.listResources()).resources).toEqual([]);
    expect((await client.listResourceTemplates()).resourceTemplates).toEqual([]);
    expect((await client.listPrompts()).prompts).toEqual([]);
    await expect(client.readResource({ uri: `${PREFIX}plans.md` })).rejects.toThrow("no such document");
  });
});

test("a deploy sets the server's instructions and the start of its URIs", async () => {
  const own = await newProject(stack);
  const mcp = { instructions: "Search first.", uriPrefix: "acme://docs/" };
  await own.deploy("", { files: { ".work/project.json": JSON.stringify({ version: 1, mcp }), "a.md": "A" } });
  const { client } = await connectMcp(own.mcpUrl, stack.token);
  expect(client.getInstructions()).toBe(mcp.instructions);
  expect((await client.readResource({ uri: "acme://docs/a.md" })).contents).toMatchObject([{ text: "A" }]);
});
