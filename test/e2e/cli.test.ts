import { randomBytes } from "node:crypto";
import { appendFileSync, chmodSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { STACK_PARTS } from "../../cli/launcher/stamps.js";
import { MIB } from "../../core/limits.ts";
import { paginate } from "../../sdk/client/index.ts";
import { ensureBuilt } from "../support/built.ts";
import { IMPORTS, oneStep } from "../support/stack.ts";
import { newUser, serverAt } from "../support/user.ts";
import { writeFiles } from "../support/user-folder.ts";

const user = newUser();
let server: ReturnType<typeof serverAt>;

// Its data is where no command looks by itself, so each of them has to find the server by its note.
beforeAll(async () => {
  ensureBuilt(STACK_PARTS);
  await user.begin(["start", "--port", "0", "--data", "elsewhere"]).printed("Foldwork is ready");
  server = serverAt(join(user.home, "elsewhere"));
});
afterAll(() => user.leave());

function inFolder(name: string) {
  const root = join(user.home, name);
  const foldwork = (args: string[], stdin?: string) => user.foldwork(args, { cwd: root, stdin });
  async function json(args: string[], stdin?: string) {
    const { code, stdout, stderr } = await foldwork([...args, "--json"], stdin);
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }
  return { root, foldwork, json };
}

const workflow = (name: string, input: string, body: string, triggers = "") => oneStep(name, body, { input, triggers });

describe("a newcomer", () => {
  const { root, foldwork, json } = inFolder("shop");
  const tsc = () =>
    user.launch(process.execPath, [packagePath("node_modules/typescript/bin/tsc"), "-p", ".work"], { cwd: root }).ended;
  let deployOutput: string;

  test("init, deploy and run succeed one after another", async () => {
    expect(await user.foldwork(["init", "shop"])).toMatchObject({ code: 0, stderr: "" });
    const deployed = await foldwork(["deploy"]);
    expect(deployed).toMatchObject({ code: 0, stdout: expect.stringMatching(/confirmOrder.*\/hooks\/.*\/mcp/s) });
    deployOutput = deployed.stdout;
    const ran = await foldwork(["run", "greet", '{"name": "Ada"}']);
    expect([ran.code, JSON.parse(ran.stdout)]).toEqual([0, { greeting: "Hello, Ada!" }]);
  });

  test("the README's lines send a webhook, with the secret that the deploy printed once", async () => {
    const SECRET = String(/ORDERS_WEBHOOK_SECRET +(\w+)/.exec(deployOutput)?.[1]);
    const script = String(/^BODY=[^`]*/m.exec(readFileSync(join(root, "README.md"), "utf8"))?.[0]);
    const env = { SECRET, URL: (await json(["webhooks"])).items[0].url };
    expect((await user.launch("sh", ["-c", script], { env }).ended).stdout).toContain("runIds");
    expect((await foldwork(["logs", "--follow"])).stdout).toMatch(/Add up the items.*Confirmed order 1002 for 1350/s);
    expect(await json(["deploy"])).toMatchObject({ generatedSecrets: [], uploaded: [] });
  });

  test("the editor's types pass the starter and catch a mistake, which deploy places too", async () => {
    expect(await tsc()).toMatchObject({ code: 0, stdout: "" });
    writeFiles(root, {
      ".work/workflows/wrong.ts": 'import { tmpdir } from "node:os";\nconst size: number = tmpdir();',
    });
    expect((await tsc()).stdout).toContain("wrong.ts(2,7): error TS2322");
    const failed = await foldwork(["deploy"]);
    expect(failed).toMatchObject({ code: 1, stdout: "" });
    expect(failed.stderr).toMatch(/^\.work\/workflows\/wrong\.ts:2:7: .*not assignable/m);
  });

  test("init again restores the types and leaves the user's files alone", async () => {
    for (const path of [".local/types", "workflows/wrong.ts", "workflows/greet.ts"]) {
      rmSync(join(root, ".work", path), { recursive: true });
    }
    writeFiles(root, { "README.md": "Mine" });
    expect(await json(["init"])).toMatchObject({ created: [] });
    expect((await tsc()).code).toBe(0);
    expect(readFileSync(join(root, "README.md"), "utf8")).toBe("Mine");
    expect(existsSync(join(root, ".work/workflows/greet.ts"))).toBe(false);
  });
});

describe("deploy", () => {
  const { root, foldwork, json } = inFolder("files");
  let projectId: string;
  const listed = () => Array.fromAsync(paginate(server.client.files.list, { projectId }));
  const read = async (path: string) => buffer(await server.client.files.read({ projectId, path }));
  const commitElsewhere = (files: Record<string, string>) =>
    server.client.commits.create({ projectId, message: "Edit", files });

  test("uploads bytes and modes, and nothing that is ignored, secret or a link", async () => {
    const picture = Buffer.from([0, 255, 13, 10, 128]);
    writeFiles(root, {
      ".work/workflows/a.ts": IMPORTS + workflow("echo", "string", "return input;"),
      ".gitignore": "*.log\n",
      ".env": "KEY=1",
      "a.log": "",
      "bin/run.sh": "#!/bin/sh\n",
      "a b#?.png": picture,
    });
    chmodSync(join(root, "bin/run.sh"), 0o755);
    symlinkSync(".env", join(root, "link"));
    const { stdout, stderr } = await user.foldwork(["deploy", "--json"], { cwd: join(root, "bin") });
    expect(stderr).toContain("Skipped link");
    projectId = JSON.parse(stdout).project.id;
    expect((await listed()).map(({ mode, path }) => `${mode} ${path}`)).toEqual([
      "100644 .gitignore",
      "100644 .work/workflows/a.ts",
      "100644 a b#?.png",
      "100755 bin/run.sh",
    ]);
    expect(await read("a b#?.png")).toEqual(picture);
  });

  test("sends only changes, and deletes only its own files", async () => {
    await commitElsewhere({ "theirs.md": "theirs", ".gitignore": "theirs" });
    rmSync(join(root, "bin"), { recursive: true });
    writeFiles(root, { bin: "a file where a folder was" });
    expect(await json(["deploy"])).toMatchObject({ uploaded: ["bin"], deleted: ["bin/run.sh"], kept: [".gitignore"] });
    expect(`${await read("theirs.md")} ${await read(".gitignore")}`).toBe("theirs theirs");
  });

  test("replaces someone else's change only by force", async () => {
    await commitElsewhere({ bin: "theirs" });
    writeFiles(root, { bin: "mine" });
    expect(await foldwork(["deploy"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/ bin\n.*--force/) });
    expect(`${await read("bin")}`).toBe("theirs");
    await json(["deploy", "--force"]);
    expect(`${await read("bin")}`).toBe("mine");
  });

  test("names the commands that set a missing secret and enable a changed trigger", async () => {
    const tool = (name: string) =>
      workflow(
        "keyLength",
        "object",
        "return secrets.API_KEY.length;",
        `trigger("tool", { name: "${name}", description: "Counts" })`,
      );
    const write = (name: string) =>
      writeFiles(root, {
        ".work/workflows/a.ts": `${IMPORTS} const secrets = defineSecrets({ API_KEY: {} }); ${tool(name)}`,
      });
    write("one");
    const missing = await foldwork(["deploy"]);
    expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("foldwork secrets set API_KEY") });
    await json(["secrets", "set", "API_KEY"], "\uFEFFsecret\r\n");
    expect(await foldwork(["secrets", "set", "API_KEY"], "\n")).toMatchObject({ code: 1 });
    expect((await json(["run", "keyLength", "{}"])).result).toBe("secret".length);

    write("two");
    const stale = await foldwork(["deploy", "--no-enable"]);
    expect(stale).toMatchObject({ code: 1, stderr: expect.stringMatching(/keyLength .* Run: foldwork deploy/) });
    expect(await json(["deploy"])).toMatchObject({ staleEnablements: [], missingSecrets: [] });

    expect((await json(["secrets", "list"])).items).toMatchObject([{ name: "API_KEY" }]);
    await json(["secrets", "delete", "API_KEY"]);
    expect((await json(["secrets", "list"])).items).toEqual([]);
  });

  test("splits what is too much for one request, and compares more files than fit on a page", async () => {
    await server.client.secrets.set({ projectId, name: "API_KEY", value: "again" });
    const large = randomBytes(7 * MIB);
    const many = Object.fromEntries(Array.from({ length: 250 }, (_, index) => [`many/${index}`, `${index}`]));
    writeFiles(root, { "large/1": large, "large/2": large, ...many });
    expect((await json(["deploy"])).uploaded).toHaveLength(252);
    expect((await read("large/2")).equals(large)).toBe(true);
    rmSync(join(root, "large"), { recursive: true });
    appendFileSync(join(root, "many/99"), "!");
    expect(await json(["deploy"])).toMatchObject({ uploaded: ["many/99"], deleted: ["large/1", "large/2"], kept: [] });
  });

  test("a folder that only shares a project's name gets its own project", async () => {
    writeFiles(user.home, {
      "other/starter/.work/workflows/a.ts": IMPORTS + workflow("echo", "string", "return input;"),
    });
    expect((await inFolder("other").json(["deploy", "starter"])).project.name).toBe("starter-2");
  });
});

describe("runs", () => {
  const { root, foldwork, json } = inFolder("jobs");

  beforeAll(async () => {
    const workflows = [
      workflow("echo", "{ text: string }", "console.log(input.text); return input;"),
      workflow("fail", "string", "if (input) throw new RangeError(input);"),
      workflow("chatter", "number", "for (let line = 0; line < input; line++) console.log('line', line);"),
      workflow("hang", "object", "console.log('hanging'); await delay(200_000);"),
    ];
    writeFiles(root, { ".work/workflows/jobs.ts": IMPORTS + workflows.join("") });
    await json(["deploy"]);
  });

  test("input comes from a flag, a file as Windows saves it, or stdin", async () => {
    writeFiles(root, { "input.json": '\uFEFF{\r\n"text": "é"\r\n}\r\n' });
    expect((await json(["run", "echo", "--input", '{"text": "é"}'])).result).toEqual({ text: "é" });
    expect((await json(["run", "echo", "@input.json"])).result).toEqual({ text: "é" });
    expect((await json(["run", "echo", "-"], '{"text": "é"}')).result).toEqual({ text: "é" });
  });

  test("a repeated idempotency key gives the first run", async () => {
    const args = ["run", "echo", '{"text": "once"}', "--idempotency-key", "k"];
    const { id } = await json(args);
    expect(await json(args)).toMatchObject({ id, result: { text: "once" } });
  });

  test("a failed run exits with its error and its place in the source, and is listed", async () => {
    const failed = await foldwork(["run", "fail", '"too far"']);
    expect(failed).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/RangeError: too far.*jobs\.ts/s),
    });
    const { items } = await json(["runs", "--status", "failed"]);
    expect(items).toMatchObject([{ workflowName: "fail" }]);
    expect((await foldwork(["runs", "get", items[0].id])).stdout).toContain("RangeError: too far");
    expect((await json(["runs", "--workflow", "echo", "--limit", "2"])).items).toHaveLength(2);
    expect((await foldwork(["runs", "stats", "--status", "failed", "--period", "1h"])).stdout).toMatch(
      new RegExp(`In all +${items.length} +${items.length} `),
    );
  });

  test("a run's text cannot command the terminal", async () => {
    const text = "\u001b]0;title\u0007\u009b2J\r\u202e";
    const { stdout: result } = await foldwork(["run", "echo", JSON.stringify({ text })]);
    expect(JSON.parse(result)).toEqual({ text });
    const { stdout: log } = await foldwork(["logs"]);
    const { stderr: error } = await foldwork(["run", "fail", JSON.stringify(text)]);
    for (const output of [result, log, error]) {
      expect(output).toContain("\\u001b]0;title");
      expect(output).toMatch(/^[ -~\n]*$/);
    }
  });

  test("logs prints every page once", async () => {
    const { id } = await json(["run", "chatter", "450"]);
    const { stdout } = await foldwork(["logs", id]);
    expect(stdout.match(/line \d+/g)).toEqual(Array.from({ length: 450 }, (_, line) => `line ${line}`));
  });

  test("logs --follow prints while the run is live, and ends when it is canceled", async () => {
    const detached = ["run", "hang", "{}", "--detach", "--correlation-key", "only"];
    const runId = (await foldwork(detached)).stdout.trim();
    expect((await json(detached)).id).toBe(runId);
    const following = user.begin(["logs", "--follow"], { cwd: root });
    await following.printed("hanging");
    await json(["runs", "cancel", runId]);
    expect(await following.ended).toMatchObject({ code: 0, stderr: `Run ${runId}: canceled\n` });
  });

  test.each([
    [["run", "echo", "{text}"], "The input is not JSON"],
    [["run", "echo", "@absent.json"], "absent.json"],
    [["run", "echo", '{"text": 1}'], "text"],
    [["run", "absent"], "absent"],
    [["runs", "get", ".."], "runId must not"],
    [["runs", "--limit", "0"], "Give a whole number"],
    [["runs", "--project", "absent"], "Pass --project with one of"],
  ])("%j is refused with its cause", async (args, cause) => {
    expect(await foldwork(args)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(cause) });
  });
});

describe("the server and the project", () => {
  test("outside a linked folder, several projects are listed, and --project takes a name or an id", async () => {
    const { id } = await server.client.projects.create({ name: "by name" });
    expect(await user.foldwork(["runs"])).toMatchObject({ code: 1, stderr: expect.stringContaining(`${id}  by name`) });
    for (const project of [id, "by name"]) {
      expect((await user.foldwork(["runs", "--project", project])).stdout).toBe("No runs.\n");
    }
  });

  test("the variables choose the server and the caller, and the local token goes to its own URL alone", async () => {
    const projects = (env: Record<string, string>) => user.foldwork(["projects", "--json"], { env });
    const { token } = await server.client.organizations.create({ name: "Another" });
    const asAnother = await projects({ FOLDWORK_URL: server.url, FOLDWORK_TOKEN: token });
    expect(JSON.parse(asAnother.stdout)).toEqual({ items: [] });
    expect((await projects({ FOLDWORK_URL: server.url })).stdout).toContain("starter");
    const underAnotherName = await projects({ FOLDWORK_URL: server.url.replace("127.0.0.1", "localhost") });
    expect(JSON.parse(underAnotherName.stderr).error.message).toContain("FOLDWORK_TOKEN is not");
  });
});
