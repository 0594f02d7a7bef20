import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sign } from "@octokit/webhooks-methods";
import { expect, onTestFinished, test } from "vitest";
import { descendantsOf } from "../support/process-tree.ts";
import { startPushService } from "../support/push-service.ts";
import { startService } from "../support/service.ts";
import { killAll, newProject, oneStep, post, startStack } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

test("a rotation survives kill -9, and then everything works without the old key", async () => {
  const stack = await startStack();
  const user = newUser();
  onTestFinished(async () => {
    await user.leave();
    await stack.stop();
  });
  const project = await newProject(stack);
  const { client, projectId } = project;
  await project.setSecret("HOOK", "signing-secret");
  const triggers = 'trigger("webhook", { name: "in", verify: { scheme: "github", secret: "HOOK" } })';
  await project.deploy(
    `const secrets = defineSecrets({ HOOK: {} });${oneStep("hook", "return null;", { triggers, input: "WebhookInput" })}${oneStep("read", "return secrets.HOOK;")}${oneStep("ask", "return context.approval(input);")}`,
  );
  const url = await project.webhookUrl("in");
  const listed = await client.secrets.list({ projectId });
  const receiver = await startService();
  onTestFinished(receiver.stop);
  const { projectId: alerting } = await newProject(stack, { name: "alerting", shards: 1 });
  const channel = { projectId: alerting, name: "chat" };
  await client.alertChannels.create({ ...channel, type: "slack", url: receiver.url });
  await client.modelProviders.set({ name: "mock", api: "openai", baseUrl: receiver.url, apiKey: "a-model-key" });
  const pushService = await startPushService();
  onTestFinished(pushService.stop);
  const phone = pushService.newDevice((await client.pushSubscriptions.key({})).applicationServerKey);
  await client.pushSubscriptions.add(phone.subscription);
  // More than a page of the pass.
  const others = [];
  for (let index = 0; index < 52; index++) {
    const other = await newProject(stack, { name: `other-${index}`, shards: 1 });
    await other.setSecret("KEY", "value");
    others.push(other);
  }
  const keyFile = join(stack.dataDir, "master.key");
  const oldKey = readFileSync(keyFile, "utf8").trim();
  await stack.kill();

  const start = ["start", "--port", new URL(stack.url).port, "--data", stack.dataDir];
  const cut = user.begin([...start, "--rotate-key"]);
  await cut.printed("Replacing the master key");
  killAll([cut, ...descendantsOf(cut.pid)]);
  expect((await cut.ended).stdout).not.toContain("is replaced");

  const resumed = user.begin(start);
  expect(await resumed.printed("Foldwork is ready")).toContain("The master key is replaced");
  await resumed.stop("SIGTERM");
  expect(existsSync(`${keyFile}.next`)).toBe(false);
  const files = readdirSync(stack.dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(oldKey))).toEqual([]);
  expect((await user.foldwork(start, { env: { FOLDWORK_MASTER_KEY: oldKey } })).stderr).toContain("is not the key");

  await stack.restart();
  expect((await project.run("read")).result).toBe("signing-secret");
  expect(await project.webhookUrl("in")).toBe(url);
  await project.start("ask", { title: "Go on?" });
  await expect.poll(() => phone.messages).toMatchObject([{ title: "Go on?" }]);
  expect(await client.secrets.list({ projectId })).toEqual(listed);
  const headers = { "x-hub-signature-256": await sign("signing-secret", "{}"), "x-github-delivery": "1" };
  expect((await post(url, "{}", headers)).status).toBe(202);
  expect(await client.alertChannels.test(channel)).toMatchObject({ error: null });
  const resealedIn = async (projectId: string) =>
    (await client.audit.ofProject({ projectId, action: "master_key" })).items;
  expect(await resealedIn(projectId)).toMatchObject([{ details: { resealed: 2 } }]);
  for (const other of others) expect(await resealedIn(other.projectId)).toHaveLength(1);
  expect((await client.audit.ofOrganization({ action: "master_key" })).items).toContainEqual(
    expect.objectContaining({ details: { what: "model providers", resealed: 1 } }),
  );
  const again = await user.foldwork(["secrets", "reseal", "--json"], {
    env: { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token },
  });
  expect(JSON.parse(again.stdout)).toMatchObject({ resealed: 0, left: [] });
}, 180_000);
