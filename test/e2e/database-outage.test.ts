import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { newBrowser } from "../support/browser.ts";
import { askMcp, newOAuthClient } from "../support/oauth.ts";
import { type PostgresServer, startPostgresServer } from "../support/postgres.ts";
import { roleFiles } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { killAll, newProject, oneStep, post, startStack, type TestProject, type TestStack } from "../support/stack.ts";
import { startWitness, type Witness } from "../support/witness.ts";

let postgres: PostgresServer;
let stack: TestStack;
let project: TestProject;
let witness: Witness;

beforeAll(async () => {
  [postgres, witness] = await Promise.all([startPostgresServer(), startWitness()]);
  stack = await startStack({ DATABASE_URL: postgres.url });
  project = await newProject(stack);
  const triggers = 'trigger("webhook", { name: "in" })';
  await project.deploy(
    witness.source +
      oneStep("hooked", 'console.log("got it"); await tell("ran"); return input.payload.body;', { triggers }) +
      oneStep("echo", "return input;") +
      oneStep("counted", "") +
      oneStep("breaks", 'throw new Error("broken");', { triggers: 'trigger("webhook", { name: "breaks" })' }) +
      oneStep("hears", 'await tell("heard");', { triggers: 'trigger("run.failed", {})' }),
  );
});
afterAll(async () => {
  witness.stop();
  await stack.stop();
  await postgres.remove();
});

test("with Postgres stopped, webhooks start runs and failures are told of, even in a cold isolate, and history catches up", async () => {
  const url = await project.webhookUrl("in");
  const breaks = await project.webhookUrl("breaks");
  const receiver = await startService();
  onTestFinished(receiver.stop);
  const { client, projectId } = project;
  await client.alertChannels.create({ projectId, name: "chat", type: "slack", url: receiver.url });
  await postgres.stop();
  const [workerd] = stack.processes("workerd serve");
  killAll(workerd ? [workerd] : []);
  await expect.poll(() => stack.stderr()).toContain("Starting it again");
  await expect.poll(() => fetch(`${stack.url}/api/health`).then(({ status }) => status, String)).toBe(200);

  await post(breaks, "{}");
  const answers = await Promise.all(Array.from({ length: 50 }, (_, index) => post(url, JSON.stringify({ index }))));
  expect(answers.map(({ status }) => status)).toEqual(Array(50).fill(202));
  await expect.poll(() => witness.count("ran")).toBe(50);
  await expect(project.list()).rejects.toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("database"),
  });
  await expect.poll(() => receiver.received[0]?.body).toContain("1 run of breaks failed");
  expect(witness.count("heard")).toBe(1);

  await postgres.start();
  // Nothing asks the shards, so they catch up by themselves.
  const completed =
    "SELECT count(*)::int AS count FROM SCHEMA.runs WHERE workflow_name = 'hooked' AND status = 'completed'";
  await expect.poll(async () => (await sql(completed))[0].count).toBe(50);
  for (const [index, { body }] of answers.entries())
    expect(await project.get(body.runIds[0])).toMatchObject({ result: { index } });
  expect(await project.logs(answers[0]?.body.runIds[0])).toMatchObject([{ text: "got it" }, { status: "succeeded" }]);
});

test("with Postgres stopped, a warm MCP client goes on and keeps its tokens, limits hold, and usage catches up", async () => {
  const { client, projectId, mcpUrl } = project;
  await project.commit(roleFiles({ caller: { workflows: "*" } }));
  const made = await client.tokens.create({ projectId, name: "test", roles: ["caller"], limits: { perMonth: 2 } });
  const start = () => createClient({ ...stack, token: made.token }).runs.start({ projectId, workflowName: "counted" });
  const app = await newOAuthClient(mcpUrl);
  const { access_token, refresh_token } = await app.connect(await ownersBrowser());
  expect((await askMcp(mcpUrl, access_token)).status).toBe(200);

  await postgres.stop();
  expect((await askMcp(mcpUrl, access_token)).status).toBe(200);
  expect(await app.refresh(refresh_token)).toMatchObject({ status: 503, body: { error: "temporarily_unavailable" } });
  await Promise.all([start(), start()]);
  await expect(start()).rejects.toMatchObject({ code: "over_limit" });

  await postgres.start();
  const usage = () => client.usage.calls({ projectId, holderId: made.id }).then(({ items }) => items, String);
  await expect.poll(usage).toMatchObject([{ count: 2 }]);
  expect((await app.refresh(refresh_token)).status).toBe(200);
});

// It is here since only this stack's database can be reached, to make a row older.
test("a client's code, access token and approval each expire", async () => {
  const { client, mcpUrl } = project;
  const [app, browser] = [await newOAuthClient(mcpUrl), await ownersBrowser()];
  const age = (table: string, column: string, interval: string) =>
    sql(`UPDATE foldwork_directory.${table} SET ${column} = ${column} - interval '${interval}' RETURNING *`);
  const invalidGrant = { status: 400, body: { error: "invalid_grant" } };

  const [early, late] = [await app.approve(browser), await app.approve(browser)];
  await age("tickets", "expires_at", "3 minutes");
  const first = (await app.exchange(early)).body;
  await age("tickets", "expires_at", "2 minutes");
  expect(await app.exchange(late)).toMatchObject(invalidGrant);

  await age("client_tokens", "expires_at", "1 hour");
  expect((await askMcp(mcpUrl, first.access_token)).headers.get("www-authenticate")).toContain("invalid_token");
  await age("connected_clients", "refreshed_at", "89 days");
  const { status, body: second } = await app.refresh(first.refresh_token);
  expect(status).toBe(200);

  // The isolate remembers this one, and must not do so past its end.
  const rows = await age("client_tokens", "expires_at", "59 minutes 57 seconds");
  const endMs = Math.max(...rows.map((row) => row.expires_at.getTime()));
  await askMcp(mcpUrl, second.access_token);
  await expect.poll(Date.now).toBeGreaterThan(endMs);
  expect((await askMcp(mcpUrl, second.access_token)).status).toBe(401);

  await age("connected_clients", "refreshed_at", "90 days");
  expect(await app.refresh(second.refresh_token)).toMatchObject(invalidGrant);
  expect((await client.connectedClients.list({})).items).toEqual([]);
});

test("a run that Postgres refuses holds up no other, and can still be read", async () => {
  await sql(`ALTER TABLE SCHEMA.runs ADD CONSTRAINT picky CHECK (input <> '"unwanted"')`);
  const runs = await Promise.all(["a", "b", "unwanted", "c", "d", "e"].map((input) => project.run("echo", input)));
  expect((await project.list({ workflow: "echo" })).map(({ input }) => input).sort()).toEqual([
    "a",
    "b",
    "c",
    "d",
    "e",
  ]);
  expect(await project.get(String(runs[2]?.id))).toMatchObject({ status: "completed", result: "unwanted" });
  await expect.poll(() => stack.stderr()).toContain(`History refused ${runs[2]?.id}`);
});

async function ownersBrowser() {
  const browser = newBrowser();
  await browser.press(await browser.open((await project.client.signInLinks.create({})).url), "Sign in");
  return browser;
}

async function sql(text: string) {
  const client = new pg.Client(postgres.url);
  await client.connect();
  try {
    const { rows } = await client.query("SELECT schemaname FROM pg_tables WHERE tablename = 'runs'");
    return (await client.query(text.replace("SCHEMA", `"${rows[0].schemaname}"`))).rows;
  } finally {
    await client.end();
  }
}
