import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { STACK_PARTS } from "../../cli/launcher/stamps.js";
import { newBrowser } from "../support/browser.ts";
import { ensureBuilt } from "../support/built.ts";
import { descendantsOf, survivorsOf } from "../support/process-tree.ts";
import { newUser, serverAt } from "../support/user.ts";

const READY = "Foldwork is ready at ";
const CONFIRMED = { orderId: "1001", totalCents: 900, confirmed: true };

beforeAll(() => ensureBuilt(STACK_PARTS));

const curlLineOf = (stdout: string) => /^curl .*$/m.exec(stdout)?.[0];
const SIGN_IN_LINK = /http\S+\/sign-in\/link\S+/;

async function starterAt(dataDir: string) {
  const server = serverAt(dataDir);
  const { items } = await server.client.projects.list();
  expect(items).toMatchObject([{ name: "starter" }]);
  const projectId = String(items[0]?.id);
  const runs = async () => (await server.client.runs.list({ projectId })).items;
  return { ...server, projectId, mcpUrl: items[0]?.mcpUrl, runs };
}

describe("one data folder over several starts", () => {
  const user = newUser();
  const dataDir = join(user.home, ".foldwork");
  let server: ReturnType<typeof user.begin>;
  let firstOutput: string;
  afterAll(() => user.leave());

  async function restart() {
    const { port } = new URL(serverAt(dataDir).url);
    const children = descendantsOf(server.pid);
    expect(await server.stop("SIGINT")).toMatchObject({ code: 0, stderr: "" });
    await expect.poll(() => survivorsOf(children)).toEqual([]);
    server = user.begin(["start", "--port", port]);
    return server.printed(READY);
  }

  test("the first deploys the starter, and prints its finished run and its URLs but no token", async () => {
    server = user.begin(["start", "--port", "0"]);
    firstOutput = await server.printed(READY);
    expect(server.output.stderr).toBe("");
    const { url, token, client, projectId, mcpUrl, runs } = await starterAt(dataDir);
    const [run, ...others] = await runs();
    expect({ ...run, others }).toMatchObject({ status: "completed", source: "webhook", result: CONFIRMED, others: [] });
    const [webhook] = (await client.webhooks.list({ projectId })).items;
    for (const text of [READY + url, run?.id, '"totalCents": 900', webhook?.url, mcpUrl]) {
      expect(firstOutput).toContain(text);
    }
    expect(firstOutput).not.toContain(token);
  });

  test("the curl line starts a new run each time it is pasted", async () => {
    const { client, projectId } = await starterAt(dataDir);
    const paste = async () =>
      JSON.parse((await user.launch("sh", ["-c", String(curlLineOf(firstOutput))]).ended).stdout);
    const runIds = [...(await paste()).runIds, ...(await paste()).runIds];
    expect(new Set(runIds).size).toBe(2);
    for (const runId of runIds) {
      expect((await client.runs.get({ projectId, runId, waitMs: 30_000 })).result).toEqual(CONFIRMED);
    }
  });

  test("the sign-in link signs the owner in, once", async () => {
    const [browser, late] = [newBrowser(), newBrowser()];
    const page = await browser.open(String(SIGN_IN_LINK.exec(firstOutput)));
    await browser.press(page, "Sign in");
    expect(await (await browser.request(`${serverAt(dataDir).url}/api/me`)).json()).toMatchObject({ isOperator: true });
    expect((await late.press(page, "Sign in")).status).toBe(404);
  });

  test("with one project, commands need no flag", async () => {
    const { stdout } = await user.foldwork(["run", "greet", '{"name": "Ada", "language": "fr"}']);
    expect(JSON.parse(stdout)).toEqual({ greeting: "Bonjour, Ada!" });
  });

  test("a later start prints the same lines, and starts no run and no sandbox", async () => {
    const before = await (await starterAt(dataDir)).runs();
    const output = await restart();
    const lastingPartOf = (text: string) => text.slice(text.indexOf(READY)).replace(SIGN_IN_LINK, "");
    expect(lastingPartOf(output)).toBe(lastingPartOf(firstOutput));
    expect(descendantsOf(server.pid).filter(({ command }) => command.includes("daemon.js"))).toEqual([]);
    expect(await (await starterAt(dataDir)).runs()).toEqual(before);
  });

  test("once the secret has changed, the curl line that would be refused is left out", async () => {
    await user.foldwork(["secrets", "set", "ORDERS_WEBHOOK_SECRET", "another"]);
    const output = await restart();
    expect(output).toContain("Webhook URL");
    expect(curlLineOf(output)).toBeUndefined();
  });

  test("mail is shown in the terminal", async () => {
    await user.foldwork(["members", "invite", "ada@example.com"]);
    await expect.poll(() => server.output.stderr).toMatch(/^Mail to ada@example\.com: You are invited.*\n {2}http/s);
    expect((await newBrowser().open(String(/http\S+/.exec(server.output.stderr)))).html).toContain("Join Local");
  });
});

describe("a first start that is interrupted", () => {
  const user = newUser();
  const dataDir = join(user.home, "state");
  const start = () => user.begin(["start", "--port", "0", "--data", "state"]);
  afterAll(() => user.leave());

  test("SIGTERM during start-up is a clean stop, with nothing announced", async () => {
    const server = start();
    await server.printed("Starting");
    expect(await server.stop("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
    expect(existsSync(join(dataDir, "local.json"))).toBe(false);
  });

  test("after kill -9 during the starter's deploy, the next start finishes it", async () => {
    const killed = start();
    await killed.printed("Deploying the starter");
    expect((await killed.stop("SIGKILL")).stdout).not.toContain(READY);

    const server = start();
    expect(curlLineOf(await server.printed(READY))).toBeDefined();
    expect(await (await starterAt(dataDir)).runs()).toMatchObject([{ result: CONFIRMED }]);

    expect((await user.foldwork(["projects"])).stdout).toContain("starter");
    await server.stop("SIGKILL");
    expect((await user.foldwork(["projects"])).stderr).toContain("No local server is running");
  });
});
