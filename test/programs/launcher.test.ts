// The real launcher and the real npm, in a small checkout whose build and command only record that they ran.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, beforeEach, expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { descendantsOf, survivorsOf } from "../support/process-tree.ts";

const COMMAND = `
  import version from "dependency";
  process.on("SIGTERM", () => process.exit(42));
  console.log(JSON.stringify({ version, pid: process.pid, args: process.argv.slice(2) }));
  if (process.argv.includes("wait")) setInterval(() => {}, 1000);
  else process.exitCode = 7;`;

const BUILD = `
  import { writeFileSync } from "node:fs";
  import { inspect, stampPath } from "../launcher/stamps.js";
  const stamp = { inputs: { "source.txt": inspect("source.txt").signature }, outputs: [], retired: [] };
  for (const part of process.argv.slice(2)) writeFileSync(stampPath(part), JSON.stringify(stamp));`;

const AS_NODE_20 = ["--import", 'data:text/javascript,Object.defineProperty(process, "version", { value: "v20.0.0" })'];
const LAUNCHER = "cli/launcher/foldwork.js";

let root: string;
let env: NodeJS.ProcessEnv;

function write(file: string, contents: string) {
  mkdirSync(dirname(join(root, file)), { recursive: true });
  writeFileSync(join(root, file), contents, { mode: 0o755 });
}

function lockDependency(version: string) {
  write("vendor/package/package.json", JSON.stringify({ name: "dependency", version }));
  write("vendor/package/index.js", `module.exports = "${version}";`);
  execFileSync("tar", ["-czf", `${version}.tgz`, "package"], { cwd: join(root, "vendor") });
  const dependencies = { dependency: `file:vendor/${version}.tgz` };
  write(
    "package.json",
    JSON.stringify({ type: "module", dependencies, scripts: { wait: `exec node ${LAUNCHER} wait` } }),
  );
  const packages = { "": { dependencies }, "node_modules/dependency": { version, resolved: dependencies.dependency } };
  write("package-lock.json", JSON.stringify({ lockfileVersion: 3, packages }));
}

/** Runs with only `bin` on the PATH, and so with no Node but those that a test puts there. */
function withOwnPath() {
  env.PATH = join(root, "bin");
}

const newNodeScript = `#!/bin/sh\nexec "${process.execPath}" "$@"\n`;

async function launch(...args: string[]) {
  const child = spawn(process.execPath, args, { cwd: root, env });
  const [[code], stdout, stderr] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  return { code, stderr, pid: child.pid, ran: stdout && JSON.parse(stdout) };
}

async function launchWaiting(program: string, ...args: string[]) {
  const child = spawn(program, args, { cwd: root, env, stdio: ["ignore", "pipe", "ignore"] });
  await once(child.stdout, "data");
  return child;
}

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "foldwork-test-"));
  env = {
    PATH: process.env.PATH,
    HOME: join(root, "home"),
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
  cpSync(packagePath("cli/launcher"), join(root, "cli/launcher"), { recursive: true });
  write("cli/build/main.ts", BUILD);
  write("dist/cli/main.js", COMMAND);
  write("source.txt", "one");
  lockDependency("1.0.0");
});
afterEach(() => rmSync(root, { recursive: true }));

test("launchers that start at once install once, and later ones do only what has changed", async () => {
  const first = await Promise.all([1, 2, 3].map(() => launch(LAUNCHER, "runs", "a b")));
  for (const { code, ran, pid } of first)
    expect([code, ran]).toEqual([7, { version: "1.0.0", pid, args: ["runs", "a b"] }]);
  expect(first.filter(({ stderr }) => stderr.includes("Installing"))).toHaveLength(1);
  expect((await launch(LAUNCHER)).stderr).toBe("");

  write("source.txt", "two");
  expect((await launch(LAUNCHER)).stderr).toBe("Building cli, sdk…\n");
  lockDependency("2.0.0");
  expect((await launch(LAUNCHER)).ran.version).toBe("2.0.0");
});

test("a failed build does not run the old command", async () => {
  write("cli/build/main.ts", "process.exit(1)");
  expect(await launch(LAUNCHER)).toMatchObject({ code: 1, ran: "" });
});

test("an old Node takes a new one from the PATH, else from conda-forge, else says what to install", async () => {
  await launch(LAUNCHER);
  withOwnPath();
  expect(await launch(...AS_NODE_20, LAUNCHER)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("needs Node 24"),
  });

  write("bin/node", newNodeScript);
  expect(await launch(...AS_NODE_20, LAUNCHER)).toMatchObject({ code: 7, stderr: "" });
  rmSync(join(root, "bin/node"));

  write("package/bin/node", newNodeScript);
  write("bin/micromamba", '#!/bin/sh\necho "$@" >> asked.txt\n/bin/cp -R package "$5"\n');
  expect((await launch(...AS_NODE_20, LAUNCHER)).code).toBe(7);
  expect(await launch(...AS_NODE_20, LAUNCHER)).toMatchObject({ code: 7, stderr: "" });
  expect(readFileSync(join(root, "asked.txt"), "utf8")).toMatch(
    /^create .* --override-channels --channel conda-forge nodejs=24\n$/,
  );
});

test("the stack starts without bubblewrap, and does not wait for the network again", async () => {
  await launch(LAUNCHER);
  withOwnPath();
  write("bin/micromamba", "#!/bin/sh\nexit 1\n");
  expect((await launch(LAUNCHER, "start")).code).toBe(7);
  const { code, stderr } = await launch(LAUNCHER, "start");
  expect([code, stderr.includes("Fetching")]).toEqual([7, false]);
  expect(existsSync(join(root, "home/.cache/foldwork/bubblewrap"))).toBe(false);
});

test("a signal and the exit code pass through an old Node, and its kill -9 ends the command", async () => {
  await launch(LAUNCHER);
  withOwnPath();
  write("bin/node", newNodeScript);
  const stopped = await launchWaiting(process.execPath, ...AS_NODE_20, LAUNCHER, "wait");
  stopped.kill("SIGTERM");
  expect(await once(stopped, "exit")).toEqual([42, null]);

  const killed = await launchWaiting(process.execPath, ...AS_NODE_20, LAUNCHER, "wait");
  const family = descendantsOf(Number(killed.pid));
  expect(family).not.toEqual([]);
  killed.kill("SIGKILL");
  await expect.poll(() => survivorsOf(family), { timeout: 30_000 }).toEqual([]);
});

test("kill -9 of npm ends the command", async () => {
  const npm = await launchWaiting("npm", "run", "--silent", "wait");
  const family = descendantsOf(Number(npm.pid));
  expect(family).not.toEqual([]);
  npm.kill("SIGKILL");
  await expect.poll(() => survivorsOf(family), { timeout: 30_000 }).toEqual([]);
});
