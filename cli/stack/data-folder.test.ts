import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { openDataFolder } from "./data-folder.ts";

const OTHER_KEY = Buffer.alloc(32, 7).toString("base64");

let path: string;
beforeEach(() => {
  path = mkdtempSync(join(tmpdir(), "foldwork-test-"));
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(path, { recursive: true });
});

async function use(regions: string[] = [], dataDir = path) {
  const folder = await openDataFolder(dataDir, regions);
  await folder.bindTo("database-1");
  folder.release();
  return folder;
}

test("a new folder is private, and keeps its key and its database", async () => {
  const nested = join(path, "a", "b");
  const { masterKey } = await use([], nested);
  expect(Buffer.from(masterKey, "base64")).toHaveLength(32);
  expect(statSync(nested).mode & 0o777).toBe(0o700);
  expect(statSync(join(nested, "master.key")).mode & 0o777).toBe(0o600);
  expect(await use([], nested)).toMatchObject({ masterKey, regions: ["local"], databaseId: "database-1" });
});

test("regions are added and never dropped", async () => {
  expect((await use(["north", "south"])).regions).toEqual(["north", "south"]);
  expect((await use(["east", "north"])).regions).toEqual(["north", "south", "east"]);
  expect((await use()).regions).toEqual(["north", "south", "east"]);
  await expect(use(["Far East"])).rejects.toThrow('The region "Far East" must be');
});

test("a folder has one owner at a time", async () => {
  const folder = await openDataFolder(path, []);
  await expect(use()).rejects.toThrow(`in use by process ${process.pid}`);
  folder.release();
  await use();
});

test("a lost or wrong master key is refused, and the right one can come from the environment", async () => {
  const { masterKey } = await use();
  rmSync(join(path, "master.key"));
  await expect(use()).rejects.toThrow("master.key is missing");
  vi.stubEnv("FOLDWORK_MASTER_KEY", OTHER_KEY);
  await expect(use()).rejects.toThrow("FOLDWORK_MASTER_KEY is not the key");
  vi.stubEnv("FOLDWORK_MASTER_KEY", "hunter2");
  await expect(use()).rejects.toThrow("must hold 32 bytes in base64");
  vi.stubEnv("FOLDWORK_MASTER_KEY", masterKey);
  expect((await use()).masterKey).toBe(masterKey);
  expect(readdirSync(path)).not.toContain("master.key");
});

test("files that an editor saved with a byte-order mark and CRLF are read", async () => {
  const { masterKey } = await use();
  for (const file of [join(path, "master.key"), join(path, "foldwork.json")]) {
    writeFileSync(file, `\ufeff${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`);
  }
  expect((await use()).masterKey).toBe(masterKey);
});

test("a first start that was cut short does not block the next", async () => {
  for (const file of ["owner.lock", "master.key.draft", "foldwork.json.draft"]) writeFileSync(join(path, file), "");
  expect((await use()).regions).toEqual(["local"]);
});

test.each([
  ["notes.txt", "mine", "is not a Foldwork data folder"],
  ["foldwork.json", '{"version": 2}', "A newer Foldwork wrote"],
  ["foldwork.json", "{", "is damaged"],
])("a folder whose %s holds %s is refused, and the file is left alone", async (file, contents, message) => {
  writeFileSync(join(path, file), contents);
  await expect(use()).rejects.toThrow(message);
  expect(readFileSync(join(path, file), "utf8")).toBe(contents);
});

test.each(["before the record", "after the record", "before the files are settled"])(
  "a rotation that is cut short %s loses no key that is in use",
  async (point) => {
    const { masterKey: old } = await use();
    const rotating = await openDataFolder(path, [], true);
    if (point !== "before the record") await rotating.bindTo("database-1");
    if (point === "before the files are settled") {
      await rotating.retirePreviousKey();
      writeFileSync(join(path, "master.key"), old);
      writeFileSync(join(path, "master.key.next"), rotating.masterKey);
    }
    rotating.release();
    const { masterKey, previousKey } = await use();
    const isUnderWay = point === "after the record";
    expect(masterKey).toBe(point === "before the record" ? old : rotating.masterKey);
    expect(previousKey).toBe(isUnderWay ? old : undefined);
    expect(readFileSync(join(path, "master.key"), "utf8").trim()).toBe(previousKey ?? masterKey);
    expect(readdirSync(path).includes("master.key.next")).toBe(isUnderWay);
  },
);

test("a supplied key replaces the folder's, and can be replaced in its turn", async () => {
  const { masterKey: old } = await use();
  vi.stubEnv("FOLDWORK_MASTER_KEY", OTHER_KEY);
  const rotating = await openDataFolder(path, [], true);
  await rotating.bindTo("database-1");
  await rotating.retirePreviousKey();
  rotating.release();
  expect(rotating).toMatchObject({ masterKey: OTHER_KEY, previousKey: old });
  expect(readdirSync(path).filter((name) => name.startsWith("master"))).toEqual([]);
  await expect(openDataFolder(path, [], true)).rejects.toThrow("this folder's key already");
  const third = Buffer.alloc(32, 8).toString("base64");
  vi.stubEnv("FOLDWORK_MASTER_KEY", third);
  await expect(openDataFolder(path, [], true)).rejects.toThrow("set FOLDWORK_PREVIOUS_MASTER_KEY");
  vi.stubEnv("FOLDWORK_PREVIOUS_MASTER_KEY", OTHER_KEY);
  const again = await openDataFolder(path, [], true);
  again.release();
  expect(again).toMatchObject({ masterKey: third, previousKey: OTHER_KEY });
});
