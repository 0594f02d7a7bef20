import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { KIB } from "../../core/limits.ts";
import { documentsOf } from "../support/documents.ts";
import { startPostgresServer } from "../support/postgres.ts";
import { newProject, type Server, startStack } from "../support/stack.ts";

const TEXTS = {
  "refunds.md": "# Policy\r\nWe refund within 30 days.\r\nOrder INV-2027-001\r\n",
  "long.md": `${"Some filler. ".repeat(50)}\nIt's a Café, and no refunds are given.`,
  "ja.md": "東京都の請求書を送ります。APIキー",
  "th.md": "ใบแจ้งหนี้ของลูกค้า",
  "ru.md": "Отчёт за КВАРТАЛ ㈠ ½",
  "hi.md": "ग्राहक का चालान",
  "sheet.csv": Buffer.from("name;city\nJosé;Köln", "latin1"),
  "wide.txt": Buffer.from("\ufeffwidened", "utf16le"),
  "scan.png": Buffer.from("\x89PNG\0refund", "latin1"),
};

// A server has several connections, and in these tests the "C" locale.
describe.each(["embedded", "server"])("on the %s Postgres", (kind) => {
  let server: Server = inject("stack");
  const stops: (() => Promise<void>)[] = [];
  let owner: Awaited<ReturnType<typeof fresh>>;

  async function fresh() {
    const project = await newProject(server);
    return { project, ...documentsOf(project.client, project.projectId) };
  }

  beforeAll(async () => {
    if (kind === "server") {
      const postgres = await startPostgresServer();
      stops.push(postgres.remove);
      const own = await startStack({ DATABASE_URL: postgres.url });
      stops.unshift(own.stop);
      server = own;
    }
    owner = await fresh();
    for (const [name, body] of Object.entries(TEXTS)) await owner.put(`store/${name}`, body);
  });
  afterAll(async () => {
    for (const stop of stops) await stop();
  });

  test.each([
    ["text", "refunded", ["refunds.md", "long.md"]],
    ["text", "cafe REFUND", ["long.md"]],
    ["text", "it's & !(café) | ':*\\\0", ["long.md"]],
    ["text", "請求書", ["ja.md"]],
    ["text", "京 api", ["ja.md"]],
    ["text", "京東", []],
    ["text", "ลูกค้า", ["th.md"]],
    ["text", "квартал ㈠ ½", ["ru.md"]],
    ["text", "चालान", ["hi.md"]],
    ["text", "köln", ["sheet.csv"]],
    ["text", "widened", ["wide.txt"]],
    ["text", "scan", ["scan.png"]],
    ["pattern", "INV-\\d{4}-\\d+$", ["refunds.md"]],
    ["pattern", "efund", ["long.md", "refunds.md"]],
    ["pattern", "квартал", []],
    ["pattern", "(?i)квартал|請求", ["ja.md", "ru.md"]],
    ["pattern", "\\p{Thai}", ["th.md"]],
  ] as const)("by %s, %j finds %j", async (mode, query, names) => {
    expect(await owner.search(query, { mode })).toEqual(names.map((name) => `store/${name}`));
  });

  test("a match has its line, and a query that cannot be run says why", async () => {
    const { client, projectId } = owner.project;
    expect((await client.documents.search({ projectId, query: "day" })).items).toMatchObject([
      { line: 2, snippet: "We refund within 30 days.", version: 1 },
    ]);
    await expect(owner.search("?!")).rejects.toThrow("no letter or digit");
    await expect(owner.search("(a)\\1", { mode: "pattern" })).rejects.toThrow("RE2");
    await expect(owner.search("(a|b.){900}", { mode: "pattern" })).rejects.toThrow("too complex");
  });

  test("a pattern that would backtrack ends, and text of any variety is indexed", async () => {
    const { put, search } = await fresh();
    await put("store/a", `${"a".repeat(500 * KIB)}!`);
    const han = Array.from(new Uint16Array(randomBytes(400 * KIB).buffer), (unit) =>
      String.fromCharCode(0x4e00 + (unit % 20_000)),
    );
    await put("store/han", han.join(""));
    expect(await search("^(a+)+$", { mode: "pattern" })).toEqual([]);
    await put(
      "store/noise",
      randomBytes(400 * KIB).map((byte) => 97 + (byte % 2)),
    );
    await expect(search("a[ab]{280}[cd]", { mode: "pattern" })).rejects.toThrow("takes too long");
    expect(await search(han.slice(50, 55).join(""))).toEqual(["store/han"]);
    expect(await search(han.slice(170_000, 170_005).join(""), { mode: "pattern" })).toEqual(["store/han"]);
  });

  test("a match far into a long text has its line", async () => {
    const { project, put } = await fresh();
    await put("store/a", `${"Some filler.\n".repeat(30_000)}Our policy`);
    const { items } = await project.client.documents.search({ projectId: project.projectId, query: "policies" });
    expect(items).toMatchObject([{ line: 30_001, snippet: "Our policy" }]);
  });

  test("search follows writes, deletes and commits, and stays in its project", async () => {
    const { project, put, search, delete: remove } = await fresh();
    expect(await search("refund")).toEqual([]);
    await put("store/a", "apple");
    await put("store/a", "pear");
    await put("store/b", "pear");
    await remove("store/b");
    await project.commit({ "kept.md": "pear", "changed.md": "pear", "gone.md": "pear" });
    expect(await search("pear", { mode: "pattern" })).toEqual(["changed.md", "gone.md", "kept.md", "store/a"]);
    await project.commit({ "changed.md": "apple", "gone.md": null });
    const found = await Promise.all([search("apple"), search("pear"), search("pear", { mode: "pattern" })]);
    expect(found.map((paths) => paths.sort())).toEqual([
      ["changed.md"],
      ["kept.md", "store/a"],
      ["kept.md", "store/a"],
    ]);
  });

  test("among many matches, pages by pattern miss none, and by text a title comes first", async () => {
    const { project, search } = await fresh();
    const paths = Array.from({ length: 700 }, (_, index) => `n/${1000 + index}`);
    const files = paths.map((path, index) => [path, index % 70 ? "common" : "common rare"]);
    await project.commit({ ...Object.fromEntries(files), "z/common.md": "last" });
    expect(await search("common", { mode: "pattern", limit: 200 })).toEqual(paths);
    for (const query of ["rare", "r.r."])
      expect(await search(query, { mode: "pattern" })).toEqual(paths.filter((_, index) => index % 70 === 0));
    const page = await project.client.documents.search({ projectId: project.projectId, query: "common", limit: 1 });
    expect(page).toMatchObject({ items: [{ path: "z/common.md" }], isPartial: true });
  });

  test("of racing writers with one ifVersion one wins, and the others each get a version", async () => {
    const { put, search, history } = await fresh();
    const race = (ifVersion?: number) =>
      Promise.allSettled(Array.from({ length: 8 }, (_, index) => put("store/a", `word${index}`, { ifVersion })));
    for (const ifVersion of [0, 1, undefined]) await race(ifVersion);
    expect((await history("store/a")).map(({ version }) => version)).toEqual([10, 9, 8, 7, 6, 5, 4, 3, 2, 1]);
    expect(await search("word\\d", { mode: "pattern" })).toEqual(["store/a"]);
  });
});
