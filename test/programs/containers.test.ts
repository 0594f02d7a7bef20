import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { type ContainerHost, type ContainerHostOptions, startContainerHost } from "../../cli/stack/containers/host.ts";
import { folderNameOf } from "../../core/agents/programs.ts";
import { LocalContainerState } from "../../core/protocol/local-containers.ts";

/** Runs each request's body in a shell. */
const DAEMON = `
import { exec } from "node:child_process";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
createServer(async (request, response) => {
  const command = await text(request);
  if (command !== "quit") return exec(command, (_error, stdout, stderr) => response.end(stdout + stderr));
  console.error("leaving");
  response.end(() => process.exit(3));
}).listen({ fd: Number(process.env.FOLDWORK_LISTEN_FD) });`;

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "foldwork-containers-")));
const daemonPath = join(root, "program/daemon.mjs");
fs.mkdirSync(join(root, "program"));
fs.writeFileSync(daemonPath, DAEMON);
afterAll(() => fs.rmSync(root, { recursive: true }));
afterEach(() => void vi.unstubAllEnvs());

const NAME = encodeURIComponent("prj_local_ab12/workflow");
const WAIT = { timeout: 20_000 };
type Address = Pick<ContainerHost, "url" | "secret">;

async function startHost(options: Partial<ContainerHostOptions> = {}) {
  const dataDir = options.dataDir ?? join(root, randomUUID());
  const host = await startContainerHost({ unconfined: false, daemonPath, ...options, dataDir });
  onTestFinished(host.stop);
  return { ...host, disks: () => fs.readdirSync(join(dataDir, "containers")) };
}

function ask({ url, secret }: Address, method: string, path = NAME, body?: string) {
  return fetch(`${url}/containers/${path}`, { method, body, headers: { authorization: `Bearer ${secret}` } });
}

async function start(host: Address, { name = NAME, kind = "workflow", network = "private", env = {} } = {}) {
  const response = await ask(host, "PUT", name, JSON.stringify({ env, labels: { kind, network } }));
  const { origin } = LocalContainerState.parse(await response.json());
  const sh = async (body: string) => (await (await fetch(origin, { method: "POST", body })).text()).trim();
  return { origin, sh };
}

function commandLinesWith(text: string): string[] {
  return execFileSync("ps", ["-eww", "-o", "args"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(text));
}

/** Leaves a process behind in the container, and gives the way to count it from outside. */
async function leaveProcess(sh: (command: string) => Promise<string>) {
  const marker = `120.${randomUUID().replace(/\D/g, "")}`;
  await sh(`sleep ${marker} >/dev/null 2>&1 &`);
  const count = () => commandLinesWith(marker).length;
  expect(count()).toBe(1);
  return count;
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

describe.each([false, true])("with unconfined: %s", (unconfined) => {
  test("a container starts once, and loses its processes and its disk when it is destroyed", async () => {
    const host = await startHost({ unconfined });
    expect(host.confined, host.unconfinedReason).toBe(!unconfined);
    expect((await ask(host, "GET")).status).toBe(404);
    const [{ origin, sh }, again] = await Promise.all([start(host), start(host)]);
    expect(again.origin).toBe(origin);
    expect(await (await ask(host, "GET")).json()).toEqual({ origin });
    expect(await sh('cd "$FOLDWORK_WORKSPACE"; mkdir -p a/b ~/c "$TMPDIR/d"; chmod 0 a; ls -A')).toBe("a");
    const left = await leaveProcess(sh);

    const exit = ask(host, "GET", `${NAME}/exit`);
    expect((await ask(host, "DELETE")).status).toBe(200);
    expect((await exit).status).toBe(200);
    expect([left(), host.disks(), (await ask(host, "GET")).status]).toEqual([0, [], 404]);
    await expect(fetch(origin)).rejects.toThrow();
    expect(await (await start(host)).sh('find "$FOLDWORK_WORKSPACE" ~ -mindepth 1')).toBe("");
  });

  test("a daemon that exits takes its processes along, and its stderr is shown under its name", async () => {
    const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => stderr.mockRestore());
    const host = await startHost({ unconfined });
    const { sh } = await start(host);
    const left = await leaveProcess(sh);
    await Promise.all([ask(host, "GET", `${NAME}/exit`), sh("quit")]);
    expect(stderr.mock.calls.map(([text]) => text)).toEqual([
      "[prj_local_ab12/workflow] leaving\n",
      "[prj_local_ab12/workflow] The daemon ended with code 3.\n",
    ]);
    await expect.poll(() => [left(), host.disks()], WAIT).toEqual([0, []]);
  });

  test("containers that are destroyed as they start leave nothing", async () => {
    const host = await startHost({ unconfined });
    for (let round = 0; round < 10; round++) {
      await start(host, { network: "public" });
      await ask(host, "DELETE");
    }
    expect(host.disks()).toEqual([]);
    await expect.poll(() => commandLinesWith(daemonPath), WAIT).toEqual([]);
  });

  test("nothing outlives a host that is killed, or gets a file that the host had open", async () => {
    const options = { dataDir: join(root, randomUUID()), unconfined, daemonPath };
    const script = `
      const { startContainerHost } = await import(${JSON.stringify(packagePath("cli/stack/containers/host.ts"))});
      console.log(JSON.stringify(await startContainerHost(${JSON.stringify(options)})));`;
    const lock = fs.openSync(join(root, "server.lock"), "w");
    const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
      stdio: ["ignore", "pipe", "inherit", ...Array(40).fill("ignore"), lock],
    });
    fs.closeSync(lock);
    onTestFinished(() => void child.kill("SIGKILL"));
    const [line] = await once(child.stdout as NodeJS.ReadableStream, "data");
    const { sh } = await start(JSON.parse(String(line)));
    expect(await sh("readlink /proc/self/fd/43")).toBe("/dev/null");
    const left = await leaveProcess(sh);

    child.kill("SIGKILL");
    await expect.poll(() => [left(), commandLinesWith(daemonPath)], WAIT).toEqual([0, []]);
    expect(fs.readdirSync(join(options.dataDir, "containers"))).toHaveLength(1);
    expect((await startHost(options)).disks()).toEqual([]);
  });

  test("a container gets its own variables and bounds, and can run the build's tools", async () => {
    vi.stubEnv("SERVER_ONLY", "master-key");
    vi.stubEnv("TZ", "Asia/Tokyo");
    const secret = randomUUID();
    const { sh } = await start(await startHost({ unconfined }), { env: { SECRET: `${secret} "$x"\n--y` } });
    expect(await sh('echo "$SECRET|$SERVER_ONLY|$TZ"')).toBe(`${secret} "$x"\n--y||Asia/Tokyo`);
    expect(commandLinesWith(secret)).toEqual([]);
    expect(await sh("ulimit -Hd; ulimit -Hc")).toBe("4194304\n0");
    const tools = ["node", "npm", "git", ...["tsc", "esbuild"].map((name) => packagePath("node_modules/.bin", name))];
    const versions = await sh(tools.map((tool) => `${tool} --version`).join(" && "));
    expect(versions.split("\n")).toEqual(tools.map(() => expect.stringMatching(/\d+\.\d+\.\d+/)));
  });
});

test("a bad request is refused with its cause", async () => {
  const host = await startHost();
  const put = (env: unknown) =>
    ask(host, "PUT", NAME, JSON.stringify({ env, labels: { kind: "build", network: "public" } }));
  const cases: [Promise<Response>, number, string][] = [
    [ask({ ...host, secret: "wrong" }, "GET"), 401, "secret"],
    [ask(host, "PUT", NAME, "{"), 400, "not JSON"],
    [ask(host, "PUT", NAME, '{"env":{}}'), 400, "labels"],
    [put({ A: "a\0b" }), 400, "NUL"],
    [put({ "A=B": "c" }), 400, "A=B"],
    [ask(host, "GET", "%E0"), 400, "URL-encoded"],
    [ask(host, "POST"), 405, "POST"],
  ];
  for (const [response, status, cause] of cases) {
    expect([(await response).status, await (await response).text()]).toEqual([status, expect.stringContaining(cause)]);
  }
  expect(host.disks()).toEqual([]);
});

test("where bubblewrap fails, containers run unconfined and the host says why", async () => {
  const bin = fs.mkdtempSync(join(root, "bin-"));
  fs.writeFileSync(join(bin, "bwrap"), "#!/bin/sh\necho no namespaces >&2; exit 1", { mode: 0o755 });
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  const host = await startHost();
  expect(host).toMatchObject({ confined: false, unconfinedReason: expect.stringContaining("no namespaces") });
  expect(await (await start(host)).sh("echo up")).toBe("up");
});

test("a confined container sees none of the server's files or variables, and can write only its own", async () => {
  const [home, dataDir] = ["home", "data"].map((name) => fs.mkdtempSync(join(root, "program", name))) as [
    string,
    string,
  ];
  for (const folder of [home, dataDir]) fs.writeFileSync(join(folder, "key"), "");
  vi.stubEnv("HOME", home);
  vi.stubEnv("SERVER_ONLY", "master-key");
  const host = await startHost({ dataDir });
  await (await start(host, { name: "other" })).sh("touch theirs ~/theirs /tmp/theirs /dev/shm/theirs");
  const { sh } = await start(host);
  const those = (flag: string, paths: string[]) =>
    sh(paths.map((path) => `[ ${flag} ${path} ] && echo ${path}`).join(";"));

  const unseen = [
    join(home, "key"),
    join(dataDir, "key"),
    join(dataDir, "containers"),
    "/etc/shadow",
    packagePath("core"),
  ];
  const theirs = ["theirs", "~/theirs", "/tmp/theirs", "/dev/shm/theirs"];
  expect(await those("-e", [...unseen, ...theirs, daemonPath])).toBe(daemonPath);
  const readOnly = ["/", "/etc", "/usr", "/dev", "/proc/sys/kernel/core_pattern", daemonPath, dataDir];
  expect(await those("-w", [...readOnly, packagePath("node_modules"), "/tmp"])).toBe("/tmp");
  const environments = await sh("cat /proc/[0-9]*/environ");
  expect(environments).toContain("FOLDWORK_WORKSPACE");
  expect(environments).not.toContain("master-key");
  expect(await sh("id -un; grep CapEff /proc/self/status")).toMatch(/^sandbox\nCapEff:\s0+$/);
});

describe("the network", () => {
  const fetchIn = (url: string) => `node -e 'fetch("${url}").then((reply) => reply.text()).then(console.log)'`;
  const echo: RequestListener = (request, response) => {
    if (request.method === "POST") request.pipe(response);
    else response.end(request.url?.includes("info/refs") ? `${"a".repeat(40)}\trefs/heads/main\n` : '{"ok":1}');
  };

  test("only a private container reaches loopback, and a public one is told why not", async () => {
    const server = createServer(echo);
    const reached = vi.fn();
    const url = `http://127.0.0.1:${await listen(server.on("connection", reached))}`;
    const host = await startHost({ dataDir: join(root, "long".repeat(40)) });
    const { sh } = await start(host, { name: "public", network: "public" });
    const refusal = "127.0.0.1 is at a loopback address, and this sandbox may reach only the public internet.";
    expect(await sh(`curl -s ${url}; echo $?`)).toBe("7");
    expect(await sh(`curl -s --noproxy '' ${url}`)).toBe(refusal);
    expect(await sh(`curl -si --noproxy '' --proxytunnel ${url}`)).toContain(`403 ${refusal}`);
    expect(reached).not.toHaveBeenCalled();
    expect(await (await start(host)).sh(fetchIn(url))).toBe('{"ok":1}');
  });

  test("Node, curl, git and npm reach an allowed host through the proxy, with the machine's certificates", async () => {
    const [key, cert] = [join(root, "key.pem"), join(root, "cert.pem")];
    const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=site.test -addext";
    const args = [...request.split(" "), "subjectAltName=DNS:site.test", "-keyout", key, "-out", cert];
    execFileSync("openssl", args, { stdio: "ignore" });
    for (const name of ["NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"]) vi.stubEnv(name, cert);
    const tls = createTlsServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, echo);
    const urls = [`http://site.test:${await listen(createServer(echo))}`, `https://site.test:${await listen(tls)}`];
    const at = (...addresses: string[]) => addresses.map((address) => ({ address, family: 4 }));
    const host = await startHost({
      egressPolicy: {
        resolve: async (name) => (name === "site.test" ? at("127.0.0.1") : at("127.0.0.1", "127.0.0.2")),
        whyRefused: (address) => (address === "127.0.0.1" ? undefined : "a refused address"),
      },
    });
    const { sh } = await start(host, { network: "public" });
    await sh("head -c 5000000 /dev/urandom > upload");
    for (const url of urls) {
      expect(await sh(fetchIn(url))).toBe('{"ok":1}');
      expect(await sh(`curl -sS --data-binary @upload ${url} | cmp - upload && echo same`)).toBe("same");
      expect(await sh(`git ls-remote ${url}/repository`)).toContain("refs/heads/main");
      expect(await sh(`npm ping --no-update-notifier --fetch-retries 0 --registry ${url}`)).toContain("PONG");
      expect(await sh(`curl -si ${url.replace("site", "mixed")}`)).toContain("403 mixed.test is at a refused address");
    }
  });

  test("a build reaches the machine's registry on loopback, and no other port, without the user's token", async () => {
    const registry = `http://127.0.0.1:${await listen(createServer(echo))}/`;
    const other = `http://127.0.0.1:${await listen(createServer(echo))}/`;
    const npmrc = join(root, "npmrc");
    fs.writeFileSync(npmrc, `registry=${registry}\n${registry.slice("http:".length)}:_authToken=users-token\n`);
    for (const name of Object.keys(process.env).filter((key) => /^npm_config_/i.test(key))) vi.stubEnv(name, undefined);
    vi.stubEnv("npm_config_userconfig", npmrc);
    const host = await startHost();
    const { sh } = await start(host, { name: "build", kind: "build", network: "public" });
    expect(await sh("npm config get registry")).toBe(registry);
    expect(await sh("npm ping --no-update-notifier --fetch-retries 0")).toContain("PONG");
    expect(await sh("env")).not.toContain("users-token");
    expect(await sh(`curl -s ${other}`)).toContain("a loopback address");
    const workflow = await start(host, { network: "public" });
    expect(await workflow.sh(`curl -s --noproxy '' ${registry}`)).toContain("a loopback address");
  });
});

describe("harness programs", () => {
  const agent = { kind: "agent", network: "gateway", env: { FOLDWORK_GATEWAY_URL: "http://127.0.0.1:9/gateway" } };
  const install = (name: string) => `curl -s --noproxy '' -X POST -w ' %{http_code}' $FOLDWORK_INSTALLER_URL/${name}`;

  test("an agent sees one that is installed after its start and cannot change it, and others see none", async () => {
    const cache = join(root, randomUUID());
    vi.stubEnv("XDG_CACHE_HOME", cache);
    const host = await startHost();
    const { sh } = await start(host, agent);
    const folder = folderNameOf("codex");
    fs.mkdirSync(join(cache, "foldwork/harnesses", folder));
    expect(await sh(install("codex"))).toBe("200");
    expect(await sh("ls /opt/harnesses")).toBe(folder);
    expect(await sh(`touch /opt/harnesses/${folder}/mine`)).toContain("Read-only file system");
    expect(await sh(install("left-pad"))).toBe("There is no such program. 404");
    const workflow = await start(host, { name: "workflow" });
    expect(await workflow.sh("ls /opt/harnesses; echo $FOLDWORK_INSTALLER_URL")).toMatch(/No such file or directory$/);
  });

  test.each([
    ["codex", "404"],
    // All of its packages are optional, so npm succeeds.
    ["opencode", "could not get its binary"],
  ])("an install of %s that fails says what to do, and leaves nothing", async (name, cause) => {
    const cache = join(root, randomUUID());
    const port = await listen(createServer((_request, response) => response.writeHead(404).end()));
    vi.stubEnv("XDG_CACHE_HOME", cache);
    vi.stubEnv("npm_config_cache", join(cache, "npm"));
    vi.stubEnv("npm_config_registry", `http://127.0.0.1:${port}`);
    const { sh } = await start(await startHost(), agent);
    expect(await sh(install(name))).toMatch(new RegExp(`could not be installed. Check that .*${cause}.* 503$`));
    expect(await sh("ls /opt/harnesses")).toBe("");
    expect(fs.readdirSync(join(cache, "foldwork/harnesses.installing"))).toEqual([`${name}.lock`]);
  });
});
