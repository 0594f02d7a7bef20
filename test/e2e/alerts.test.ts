// An alert comes ten seconds after its last event, so the tests wait side by side.
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, inject, test, vi } from "vitest";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import { newBrowser } from "../support/browser.ts";
import { startCodeHost } from "../support/code-host.ts";
import { connectionsOf, keyed } from "../support/connections.ts";
import { takeMails } from "../support/mailbox.ts";
import { newEmail, newMember, newOrganization, PASSWORD } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { type Service, sendJson, startService } from "../support/service.ts";
import { IMPORTS, newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const SECRET = "sk_live_not_for_alerts";
const HOSTILE = "<!channel> <https://evil.example|Your bank> & <script>\r\nBcc: x@example.com \u202e\u0000\ud800";
const PATIENCE = { timeout: 60_000, interval: 100 };

const withOption = (source: string, option: string) => source.replace("triggers:", `${option}, triggers:`);
const FAILS = oneStep("fails", "throw new Error(String(input));");
const SOURCE = [
  "const secrets = defineSecrets({ KEY: {} });",
  FAILS,
  oneStep("leaks", 'throw new Error(secrets.KEY + " " + input);'),
  oneStep("asks", 'return context.approval({ title: "Refund with " + secrets.KEY });'),
  oneStep("waits", "return context.pause();"),
  withOption(oneStep("adds", "return context.now.host.alertChannels.create(input);"), "permissions: ['*']"),
  ...["hooked", "twin"].map((name) => oneStep(name, "return 1;", { triggers: 'trigger("webhook", { name: "in" })' })),
  `export const handles = defineWorkflow(({ defineFlow }) => ({ steps: [defineFlow({
    run: ({ call }) => call("child", fails, { input: "handled" }).catch(() => "caught") })] }));`,
  `export const items = defineWorkflow(({ defineBatch }) => ({ steps: [defineBatch({
    source: () => ({ config: null, source: { consistency: "snapshot" as const, initialize: () => ({ snapshot: null }),
      readPage: ({ cursor = 0 }: { cursor?: number }) => ({ items: Array.from({ length: 50 }, (_, at) => ({ key: "k" + (cursor + at), value: cursor + at })), nextCursor: cursor + 50, done: cursor === 250 }) } }),
    process: ({ item }) => { if (item === 1) throw new FatalError("Bad " + secrets.KEY); if (item % 2 === 0) throw new FatalError("No row " + item); return item; },
  })] }));`,
].join("\n");

const ROLES = roleFiles({
  manager: { permissions: ["automations:write"] },
  watcher: { permissions: ["automations:write", "runs:read"] },
});

let receiver: Service;
beforeAll(async () => {
  receiver = await startService(({ path }, response) => {
    if (path === "/hangs") return;
    const isDown = path === "/down" || (path === "/flaky" && sentTo(path).length === 1);
    sendJson(response, isDown ? 503 : path === "/token" ? 400 : 200, { error: "invalid_grant" });
  });
});
afterAll(() => receiver.stop());

const sentTo = (path: string) => receiver.received.filter((request) => request.path === path);

type Channel = Partial<InputOf<Operations["alertChannels"]["create"]>>;
const add = ({ client, projectId }: Pick<TestProject, "client" | "projectId">, name: string, more: Channel = {}) =>
  client.alertChannels.create({ projectId, name, type: "webhook", url: `${receiver.url}/${name}`, ...more });
const mailTo = (address: string) => ({ type: "email", address, url: undefined }) as const;
const alertsOf = async ({ client, projectId }: Pick<TestProject, "client" | "projectId">) =>
  (await client.alerts.list({ projectId })).items;
const channelsOf = async ({ client, projectId }: TestProject) =>
  Object.fromEntries((await client.alertChannels.list({ projectId })).items.map((one) => [one.name, one]));

describe.concurrent("alerts", () => {
  test("reach each channel as text, past receivers that are down, for as long as its reader may read", async ({
    expect,
  }) => {
    const project = await newProject(stack);
    const { client, projectId } = project;
    await project.setSecret("KEY", SECRET);
    await project.deploy(SOURCE, { files: ROLES });
    const member = await newMember(stack);
    await client.memberships.set({ projectId, memberId: member.id, roles: ["watcher"] });
    const leaver = await tokenWith(stack, project, ["watcher"]);
    const only = { kinds: ["run.failed" as const], workflows: ["leaks"] };
    await add(project, "down", only);
    await add(project, "hangs", only);
    const { secret = "" } = await add(project, "flaky", only);
    await add(project, "slack", { ...only, type: "slack" });
    await add(project, "mail", { ...only, ...mailTo(member.email) });
    await add({ projectId, client: leaver.client }, "left", only);
    await client.tokens.delete({ projectId, tokenId: leaver.id });
    const setBy = { name: "own", type: "slack", url: receiver.url };
    expect((await project.run("adds", setBy)).error?.message).toContain("not a workflow's code");

    await client.drafts.save({ projectId, files: { ".work/workflows/main.ts": IMPORTS + FAILS } });
    const draft = await client.draftRuns.start({ projectId, workflowName: "fails", waitMs: 60_000 });
    expect(draft.status).toBe("failed");
    expect((await project.run("handles")).result).toBe("caught");
    await client.runs.cancel({ projectId, runId: (await project.start("waits")).id });
    expect((await project.run("items")).status).toBe("completed");
    await project.start("asks");
    await expect(project.deploy("export const broken: number = '';")).rejects.toMatchObject({ code: "build_failed" });
    await project.deploy(SOURCE.replaceAll('name: "in"', 'name: "other"'), { enable: false });
    const { id: runId } = await project.run("leaks", HOSTILE);

    const [first, again] = await vi.waitUntil(() => sentTo("/flaky").length > 1 && sentTo("/flaky"), PATIENCE);
    const verified = new Webhook(secret).verify(String(again?.body), again?.headers as Record<string, string>);
    const alerts = await alertsOf(project);
    const alert = alerts.find(({ subject }) => subject === "leaks");
    expect(verified).toEqual({ type: "run.failed", timestamp: alert?.createdAt, data: alert });
    expect(first?.headers["webhook-id"]).toBe(again?.headers["webhook-id"]);
    expect(alert?.command).toBe(`foldwork logs ${runId} --project ${projectId}`);
    expect(alerts.map(({ title }) => title).sort()).toEqual([
      "1 deploy failed",
      "1 run of adds failed",
      "1 run of leaks failed",
      "151 items of items failed",
      "Some triggers run an earlier commit",
      "asks asked for 1 approval",
    ]);
    expect(alerts.find(({ kind }) => kind === "items.failed")?.causes).toMatchObject([{ count: 150 }, { count: 1 }]);
    expect(alerts.find(({ kind }) => kind === "enablement.stale")?.causes).toMatchObject(
      ["hooked", "twin"].map((name) => ({ message: expect.stringContaining(name) })),
    );

    const [slack] = sentTo("/slack");
    const { text, blocks } = JSON.parse(String(slack?.body));
    expect(text).toBe("[test] 1 run of leaks failed");
    expect(blocks[1].text).toMatchObject({ type: "plain_text", text: expect.stringContaining("&lt;!channel&gt;") });
    expect(slack?.body.match(/<[^>]*>/g)).toEqual([`<${alert?.url}|Open the alert>`]);
    const mails = await takeMails(stack, member.email);
    expect(mails).toMatchObject([{ subject: text, text: expect.stringContaining("<script> Bcc: x@example.com") }]);
    expect(JSON.stringify([alerts, mails, slack])).not.toContain(SECRET);

    const browser = newBrowser();
    const link = String(/^http\S+$/m.exec(String(mails[0]?.text)));
    const page = await browser.press(await browser.open(link), "Sign in", { email: member.email, password: PASSWORD });
    expect(page).toMatchObject({ url: alert?.url, status: 200 });
    const fromMail = { headers: { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" } };
    expect((await browser.request(link, fromMail)).status).toBe(200);
    const ofDeploy = alerts.find(({ kind }) => kind === "deploy.failed");
    expect((await browser.request(`${stack.url}/api/projects/${projectId}/alerts/${ofDeploy?.id}`)).status).toBe(404);
    expect(await alertsOf({ projectId, client: member.client })).toEqual(alerts.filter((one) => one !== ofDeploy));

    expect(await channelsOf(project)).toMatchObject({
      down: { waitingCount: 1, lastDelivery: { error: expect.stringContaining("answered 503") } },
      hangs: { waitingCount: 1 },
      left: { waitingCount: 1, lastDelivery: { error: expect.stringContaining("has no access") } },
      slack: { waitingCount: 0, lastDelivery: { alertId: alert?.id, error: null } },
    });
    expect([sentTo("/slack").length, sentTo("/left").length]).toEqual([1, 0]);
    expect(await client.alertChannels.change({ projectId, name: "left" })).toMatchObject(only);
    await expect.poll(() => sentTo("/left"), PATIENCE).toHaveLength(1);
    for (const name of ["down", "hangs", "left"]) await client.alertChannels.delete({ projectId, name });
  });

  test("tell of an expired connection, a rescue branch and a sync that fails", async ({ expect, onTestFinished }) => {
    const [project, host] = await Promise.all([newProject(stack), startCodeHost()]);
    onTestFinished(host.stop);
    const { client, projectId } = project;
    const connections = connectionsOf(project);
    const urls = { authorizeUrl: `${receiver.url}/authorize`, tokenUrl: `${receiver.url}/token` };
    await connections.set("crm", {
      ...keyed(receiver.url),
      auth: { type: "oauth2", grant: "authorization_code", ...urls },
      credential: { clientId: "client", refreshToken: "dead-grant" },
    });
    await expect(connections.call("crm", "list")).rejects.toMatchObject({ details: { status: "expired" } });

    const hosted = await host.newRepository();
    await client.remote.link({ projectId, url: hosted.url });
    await project.commit({ notes: "one\n" });
    await client.remote.sync({ projectId });
    await hosted.commit({ notes: "theirs\n" });
    await project.commit({ notes: "ours\n" });
    const { rescueBranch = "?" } = await client.remote.sync({ projectId });
    hosted.intercept((_, response) => Boolean(response.writeHead(403).end()));
    await project.commit({ more: "1" });

    const causes = async () => Object.fromEntries((await alertsOf(project)).map((one) => [one.kind, one.causes]));
    await expect.poll(causes, PATIENCE).toMatchObject({
      "connection.expired": [{ message: expect.stringContaining("crm: Its grant has expired") }],
      "sync.rescued": [{ message: expect.stringContaining(rescueBranch) }],
      "sync.failed": [{ message: expect.stringContaining(new URL(host.url).host) }],
    });
  });

  test("1,000 failures send one alert", async ({ expect }) => {
    const project = await newProject(stack);
    await project.deploy(FAILS);
    await add(project, "burst");
    let started = 0;
    async function starter() {
      while (started < 1000) await project.start("fails", `No order ${started++}`);
    }
    await Promise.all(Array.from({ length: 50 }, starter));
    await expect.poll(() => sentTo("/burst"), PATIENCE).toHaveLength(1);
    expect(await alertsOf(project)).toMatchObject([{ title: "1,000 runs of fails failed", causes: [{ count: 1000 }] }]);
  });

  test("go to no stranger and no private address, and tell nobody more than they may read", async ({ expect }) => {
    const organization = await newOrganization(stack);
    const project = await newProject(organization);
    const { client, projectId } = project;
    await project.commit(ROLES);
    const member = await newMember(organization);
    const refusal = (name: string, more: Channel, by = client) =>
      add({ projectId, client: by }, name, more).then(JSON.stringify, ({ message }) => message);
    expect(await refusal("a", {})).toContain("only the public internet");
    expect(await refusal("a", { url: "http://localhost/" })).toContain("https://");
    expect(await refusal("a", mailTo(newEmail()))).toContain("only to members");
    expect(await refusal("a", mailTo(member.email))).toContain("has no access");
    await client.memberships.set({ projectId, memberId: member.id, roles: ["manager"] });
    expect(await refusal("a", mailTo(member.email))).toContain("take runs:read");

    const url = `${receiver.url.replace("http://127.0.0.1", "https://localhost")}/private-path`;
    expect(await refusal("a", { url, kinds: ["run.failed"] }, member.client)).toContain("take runs:read");
    expect(await refusal("a", { url, workflows: ["typo"] })).toContain('no workflow "typo"');
    const { kinds, secret = "?" } = await add({ projectId, client: member.client }, "a", { url });
    expect(kinds).toEqual(["schedule.failed", "enablement.stale"]);
    expect(await refusal("a", { url })).toContain("already");
    const widened = member.client.alertChannels.change({ projectId, name: "a", kinds: ["deploy.failed"] });
    await expect(widened).rejects.toMatchObject({ code: "forbidden" });
    expect((await client.alertChannels.test({ projectId, name: "a" })).error).toMatch(/^localhost:\d+ /);

    const audit = await client.audit.ofProject({ projectId, action: "alert_channel" });
    expect(audit.items).toMatchObject([{ action: "alert_channel.added", target: "a", actor: { id: member.id } }]);
    const readBack = JSON.stringify([audit, await channelsOf(project)]);
    for (const hidden of ["private-path", secret]) expect(readBack).not.toContain(hidden);
  });

  test("are managed from the command line", async ({ expect, onTestFinished }) => {
    const { projectId } = await newProject(stack);
    const user = newUser();
    onTestFinished(user.leave);
    const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token };
    const alerts = async (args: string, stdin?: string) =>
      (await user.foldwork(["alerts", ...args.split(" "), "--project", projectId], { env, stdin })).stdout;
    expect(await alerts("add webhook --name pager", `${receiver.url}/typed\n`)).toMatch(/every kind.*\n.*whsec_/);
    expect(await alerts("set pager --kind run.failed sync.failed")).toContain("for run.failed, sync.failed.");
    expect(await alerts("test pager")).toBe("Delivered to pager.\n");
    expect(await alerts("list")).toMatch(/pager +webhook +127\.0\.0\.1:\d+ .* delivered\n/);
    expect(await alerts("--limit 1")).toContain("A test of the channel pager");
    expect(await alerts("remove pager")).toBe("Removed pager.\n");
    expect(sentTo("/typed")).toHaveLength(1);
  });
});
