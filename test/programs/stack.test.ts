// The life of the stack's processes, with the real Worker. The stack runs in a child, so that it can be killed.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { STACK_PARTS } from "../../cli/launcher/stamps.js";
import { reservePort } from "../../cli/stack/port.ts";
import { startStack } from "../../cli/stack/stack.ts";
import { ensureBuilt } from "../support/built.ts";
import { descendantRunning, descendantsOf, survivorsOf } from "../support/process-tree.ts";

const POLL = { timeout: 30_000 };
const PROGRAM = `
  import { startStack } from ${JSON.stringify(packagePath("cli/stack/stack.ts"))};
  const stopped = new Promise((resolve) => process.on("SIGINT", resolve));
  const stack = await startStack({ port: 0, dataDir: process.argv[1], unconfined: true, onProgress() {} });
  await stack.announce();
  console.log("ready");
  const failure = await Promise.race([stopped.then(() => undefined), stack.failed]);
  await stack.stop();
  process.exitCode = failure ? 3 : 0;`;

const root = mkdtempSync(join(tmpdir(), "foldwork-test-"));
const newFolder = () => mkdtempSync(join(root, "data-"));
beforeAll(() => ensureBuilt(STACK_PARTS));
afterAll(() => rmSync(root, { recursive: true }));

function launch(dataDir: string, temporaryDir = newFolder()) {
  const env = { PATH: process.env.PATH, TMPDIR: temporaryDir };
  const child = spawn(process.execPath, ["--input-type=module", "--eval", PROGRAM, dataDir], { env, detached: true });
  onTestFinished(() => kill(child));
  return child;
}

async function start(dataDir: string, temporaryDir?: string) {
  const child = launch(dataDir, temporaryDir);
  const stderr = text(child.stderr);
  await Promise.race([once(child.stdout, "data"), stderr.then((said) => Promise.reject(new Error(said)))]);
  const local: { url: string; token: string } = JSON.parse(readFileSync(join(dataDir, "local.json"), "utf8"));
  return { ...local, child, stderr, pid: Number(child.pid) };
}

async function kill(child: ChildProcess) {
  const family = descendantsOf(Number(child.pid));
  if (child.kill("SIGKILL")) await once(child, "exit");
  await expect.poll(() => survivorsOf(family), POLL).toEqual([]);
}

async function statusOfProjects(url: string, token: string) {
  return (await fetch(`${url}/api/projects`, { headers: { authorization: `Bearer ${token}` } })).status;
}

function listeningPorts(pid: number): number[] {
  const sockets = readdirSync(`/proc/${pid}/fd`).map((descriptor) => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
  const rows = readFileSync("/proc/net/tcp", "utf8")
    .trim()
    .split("\n")
    .map((row) => row.trim().split(/\s+/));
  const LISTENING = "0A";
  return rows
    .filter((row) => row[3] === LISTENING && sockets.includes(`socket:[${row[9]}]`))
    .map((row) => Number.parseInt(String(row[1]?.split(":")[1]), 16));
}

test("kill -9 leaves no process, lock or temporary file, and the token outlives it", async () => {
  const [dataDir, temporaryDir] = [newFolder(), newFolder()];
  const first = await start(dataDir, temporaryDir);
  expect(statSync(join(dataDir, "local.json")).mode & 0o777).toBe(0o600);
  expect(await text(launch(dataDir).stderr)).toContain(`in use by process ${first.pid}`);
  await kill(first.child);
  expect(readdirSync(temporaryDir).filter((entry) => entry.startsWith("miniflare"))).toEqual([]);

  const second = await start(dataDir);
  expect(second.token).toBe(first.token);
  await kill(second.child);

  rmSync(join(dataDir, "local.json"));
  const third = await start(dataDir);
  expect(third.token).not.toBe(first.token);
  for (const { token } of [first, third]) expect(await statusOfProjects(third.url, token)).toBe(200);
});

test("workerd has one port, comes back after a crash, and stops quietly on a terminal's Ctrl-C", async () => {
  const dataDir = newFolder();
  const { url, token, pid, child, stderr } = await start(dataDir);
  const workerd = descendantRunning(pid, "workerd serve");
  // Miniflare's entry socket would serve the R2 buckets to anyone.
  expect(listeningPorts(workerd.pid)).toEqual([Number(new URL(url).port)]);
  process.kill(workerd.pid, "SIGKILL");
  await expect.poll(() => survivorsOf([workerd]), POLL).toEqual([]);
  await expect.poll(() => statusOfProjects(url, token), POLL).toBe(200);

  const family = descendantsOf(pid);
  process.kill(-pid, "SIGINT");
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(await stderr).toBe("workerd ended (SIGKILL). Starting it again.\n");
  expect(survivorsOf(family)).toEqual([]);
  expect(existsSync(join(dataDir, "scratch"))).toBe(false);
});

test("a workerd that cannot start again fails the stack", async () => {
  const dataDir = newFolder();
  const { pid, child } = await start(dataDir);
  const workerd = descendantRunning(pid, "workerd serve");
  rmSync(join(dataDir, "workerd"), { recursive: true });
  writeFileSync(join(dataDir, "workerd"), "");
  process.kill(workerd.pid, "SIGKILL");
  expect(await once(child, "exit")).toEqual([3, null]);
});

test("a first start can be killed at each of its stages", async () => {
  const dataDir = newFolder();
  for (const stage of ["owner.lock", "foldwork.json", "postgres.draft", "postgres", "scratch"]) {
    const child = launch(dataDir);
    const isReached = () => readdirSync(dataDir).some((entry) => entry === stage || `${entry}.draft` === stage);
    await expect.poll(isReached, { ...POLL, interval: 2 }).toBe(true);
    await kill(child);
  }
  const { url, token } = await start(dataDir);
  expect(await statusOfProjects(url, token)).toBe(200);
});

test("a port in use is named, and the folder is left free", async () => {
  const { port, release } = await reservePort(0);
  onTestFinished(release);
  const options = { port, dataDir: newFolder(), unconfined: true, onProgress() {} };
  await expect(startStack(options)).rejects.toThrow(`Port ${port} is in use`);
  await expect(startStack(options)).rejects.toThrow(`Port ${port} is in use`);
});
