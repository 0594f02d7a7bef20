import { beforeAll, expect, inject, test } from "vitest";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";
import { awkwardBody, SENDERS, type TestSender } from "../support/webhook-senders.ts";

let project: TestProject;

const verifyOf = (name: string, { scheme }: TestSender) =>
  JSON.stringify({ scheme, secret: name.toUpperCase(), verifyToken: scheme === "meta" ? "VERIFY" : undefined });

beforeAll(async () => {
  project = await newProject(inject("stack"));
  const triggers = [
    ...Object.entries(SENDERS).map(([name, sender]) => `name: "${name}", verify: ${verifyOf(name, sender)}`),
    `name: "generic", deliveryId: "body.event.id", verify: { scheme: "hmac", secret: "VERIFY", header: "Sig", prefix: "s=", separator: ";",
      content: "{timestamp}{header:x-a}{body}", timestamp: { header: "sig", prefix: "t=", separator: ";" } }`,
    'name: "query", verify: { scheme: "token", secret: "VERIFY", query: "key" }',
    'name: "own", respond: { when: { method: "GET" }, echo: "query.c", token: { secret: "OWN", header: "x-own" } }',
  ].map((config) => `trigger("webhook", { ${config} })`);
  await Promise.all(
    Object.entries(SENDERS).map(([name, { secret }]) => project.setSecret(name.toUpperCase(), `${secret}\n`)),
  );
  await project.setSecret("VERIFY", "sesame");
  await project.deploy(
    oneStep("any", "return input.payload;", { input: "WebhookInput", triggers: triggers.join() }) +
      oneStep("typed", "return input.payload.body;", {
        input:
          'WebhookInput<{ type: string; data: { object: { total: number; tags: string[]; state: "open" | "shut" } } }>',
        triggers: `trigger("webhook", { name: "typed", verify: ${verifyOf("stripe", SENDERS.stripe)} })`,
      }),
    { files: roleFiles({ rotator: { permissions: ["webhooks:write"] } }) },
  );
});

async function sendAs(name: keyof typeof SENDERS, { userAgent = "test", suffix = "", body = "" } = {}) {
  const [url, at] = [await project.webhookUrl(name), Math.floor(Date.now() / 1000)];
  const text = body || awkwardBody(at);
  const { headers, query = "" } = await (SENDERS[name] as TestSender).sign(text, at, url);
  return fetch(url + query, { method: "POST", body: text + suffix, headers: { ...headers, "user-agent": userAgent } });
}

const runIdsOf = async (response: Response) => ((await response.json()) as { runIds: [string] }).runIds;

test.each(Object.keys(SENDERS) as (keyof typeof SENDERS)[])("%s starts a run, unless a byte is added", async (name) => {
  const response = await sendAs(name);
  expect(response.status).toBe(202);
  const [runId] = await runIdsOf(response);
  expect((await project.ended(runId)).result).toMatchObject({ name, body: { text: "café / 🚀" } });
  expect((await sendAs(name, { suffix: " " })).status).toBe(401);
});

test("a sender that would take 202 for a failure gets what it wants, and its run", async () => {
  const before = (await project.list()).length;
  expect((await sendAs("linear", { userAgent: "Linear-Webhook" })).status).toBe(200);
  const body = '{"type":1,"event":{}}';
  expect((await sendAs("discord", { userAgent: "Discord-Interactions/1.0", body })).status).toBe(204);
  const twilio = await sendAs("twilio", { userAgent: "TwilioProxy/1.1" });
  expect([twilio.headers.get("content-type"), await twilio.text()]).toEqual(["text/xml", "<Response/>"]);
  expect(await project.list()).toHaveLength(before + 3);
});

test("handshakes are answered, and start no run", async () => {
  const before = (await project.list()).length;
  const meta = await fetch(
    `${await project.webhookUrl("meta")}?hub.mode=subscribe&hub.challenge=<b>&hub.verify_token=sesame`,
  );
  expect([await meta.text(), meta.headers.get("x-content-type-options")]).toEqual(["<b>", "nosniff"]);
  expect(await (await sendAs("discord", { body: '{"type":1}' })).json()).toEqual({ type: 1 });
  expect((await sendAs("discord", { body: '{"type":0}' })).status).toBe(204);
  const own = async () =>
    (await fetch(`${await project.webhookUrl("own")}?c=hi`, { headers: { "x-own": "x" } })).text();
  expect(await own()).toContain("OWN is not set");
  await project.setSecret("OWN", "x");
  expect(await own()).toBe("hi");
  expect(await project.list()).toHaveLength(before);
});

const sendTest = (name: string, more = {}) =>
  project.client.webhooks.send({ projectId: project.projectId, name, ...more });
const runOf = ({ answer }: { answer?: unknown }) => project.ended(Object(answer).runIds[0]);

test.each([...Object.keys(SENDERS), "generic", "query"])(
  "a test delivery to %s passes, and shows no credential",
  async (name) => {
    for (const body of [undefined, awkwardBody(1).replace("evt_1", "evt_2")]) {
      const outcome = await sendTest(name, { body });
      expect(outcome).toMatchObject({ status: 202 });
      const run = await runOf(outcome);
      expect(run.result).toMatchObject({ name, body: body ? { text: "café / 🚀" } : {} });
      expect(JSON.stringify([outcome, run])).not.toMatch(
        /sesame|whsec|a-key|fw_|v[01][=,]|sha256=|"sig"|signature"|hmac|ed25519/,
      );
    }
  },
);

test("a test delivery's sample has its event, its id and what the workflow's type requires", async () => {
  const { result } = await runOf(await sendTest("typed", { event: "invoice.payment_failed" }));
  expect(result).toMatchObject({
    type: "invoice.payment_failed",
    data: { object: { object: "invoice", total: 1, tags: [], state: "open" } },
  });
  for (const name of ["generic", "github", "slack"])
    expect((await sendTest(name, { deliveryId: "d" })).answer).toEqual(
      (await sendTest(name, { deliveryId: "d" })).answer,
    );
  const { token } = await tokenWith(inject("stack"), project, ["rotator"]);
  const url = `${inject("stack").url}/api/projects/${project.projectId}/webhooks/github/send`;
  expect((await post(url, "{}", { authorization: `Bearer ${token}` })).body.error.message).toContain("secrets:write");
});

test("foldwork webhooks send starts a run, and says when the secret is not set", async () => {
  const user = newUser();
  const env = { FOLDWORK_URL: inject("stack").url, FOLDWORK_TOKEN: inject("stack").token };
  const args = [
    "webhooks",
    "send",
    "github",
    "--event",
    "issues.opened",
    "-H",
    "X-A: b",
    "--project",
    project.projectId,
  ];
  const { stdout } = await user.begin([...args, "--json"], { env }).ended;
  expect((await runOf(JSON.parse(stdout))).result).toMatchObject({
    headers: { "x-github-event": "issues", "x-a": "b" },
    body: { action: "opened" },
  });
  await project.client.secrets.delete({ projectId: project.projectId, name: "GITHUB" });
  expect((await user.begin(args, { env }).ended).stderr).toContain("GITHUB is not set");
  await user.leave();
});
