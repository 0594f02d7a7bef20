import { expect, inject, onTestFinished, test } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { checkPage, openConsole } from "../support/chromium.ts";
import { connectionsOf } from "../support/connections.ts";
import { startIdentityProvider } from "../support/identity-provider.ts";
import { newEmail, newMember, newOrganization } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { sendJson, startService } from "../support/service.ts";
import { newProject, oneStep, post } from "../support/stack.ts";

const server = inject("stack");

type Page = Awaited<ReturnType<typeof openConsole>>;

const openTab = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Pages of this section" }).getByRole("link", { name }).click();

/** Opens a dialog, types into it, and gives the function that sends it. */
async function fill(page: Page, opener: string, typed: Record<string, string> = {}) {
  await page.getByRole("button", { name: opener }).click();
  const dialog = page.getByRole("dialog", { name: opener });
  for (const [label, text] of Object.entries(typed)) await dialog.getByLabel(label, { exact: true }).fill(text);
  return async () => {
    await dialog.locator("[type=submit]").click();
    await dialog.waitFor({ state: "detached" });
  };
}

test("an owner makes a role, and gives it to a member and a token", async () => {
  const owner = await newOrganization(server);
  const [{ projectId, client }, member] = await Promise.all([newProject(owner, { name: "Shop" }), newMember(owner)]);
  const page = await openConsole(owner, `/projects/${projectId}/settings/roles`);
  let send = await fill(page, "Make a role", {
    Name: "Support desk",
    "Workflows that it may run": "refundOrder",
    "Documents that it may write": "store/{customer}/**",
  });
  await page.getByRole("group", { name: "Everyone's runs" }).getByLabel("See").check();
  await checkPage(page, "settings-role");
  await send();
  await page.getByText("1 workflow, 1 document path, 1 permission").waitFor();
  await checkPage(page, "settings-roles");

  await openTab(page, "Members");
  send = await fill(page, "Add a member");
  await page.getByLabel("Person").selectOption(member.id);
  await page.getByLabel("Support desk").check();
  await page.getByLabel("Customer", { exact: true }).fill("acme");
  await send();
  await page.getByRole("cell", { name: "Test person" }).waitFor();
  await checkPage(page, "settings-members");
  const held = { permissions: ["runs:read"], workflows: ["refundOrder"] };
  expect(await member.client.access.get({ projectId })).toMatchObject({
    ...held,
    documents: [{ path: "store/acme/**", access: "write" }],
  });

  await openTab(page, "Tokens");
  send = await fill(page, "Create a token", { Name: "Help desk" });
  await page.getByLabel("Support desk").check();
  await checkPage(page, "settings-token");
  await send();
  const holder = createClient({ url: server.url, token: await page.getByRole("dialog").locator("code").innerText() });
  expect(await holder.access.get({ projectId })).toMatchObject(held);
  await page.keyboard.press("Escape");
  await checkPage(page, "settings-tokens");
  await (await fill(page, "Revoke Help desk"))();
  await expect(holder.access.get({ projectId })).rejects.toMatchObject({ code: "unauthenticated" });

  await openTab(page, "Secrets");
  await (await fill(page, "Add a secret", { Name: "STRIPE_KEY", Value: "sk_test_1\n" }))();
  await page.getByRole("cell", { name: "STRIPE_KEY", exact: true }).waitFor();
  expect((await client.secrets.list({ projectId })).items).toHaveLength(1);
  await checkPage(page, "settings-secrets");

  await openTab(page, "Alerts");
  send = await fill(page, "Add a channel", {
    Name: "on-call",
    "Email address": (await newMember(owner, { role: "owner" })).email,
  });
  await checkPage(page, "settings-channel");
  await send();
  await page.getByRole("button", { name: "Test" }).click();
  await page.getByText("The test was delivered.").waitFor();
  await checkPage(page, "settings-channels");

  await openTab(page, "Spending");
  await (await fill(page, "Change the", { "US dollars a month": "120" }))();
  await page.getByText("of $120.00").waitFor();
  await checkPage(page, "settings-spending");

  await openTab(page, "Audit log");
  await page.getByText("Token revoked").waitFor();
  await checkPage(page, "settings-audit");
});

test("a save keeps what its form does not show, and undoes nobody's change", async () => {
  const owner = await newOrganization(server);
  const [project, member] = await Promise.all([newProject(owner), newMember(owner)]);
  const { projectId, client } = project;
  const unshown = { apps: ["desk"], toolPolicies: { crm: { default: "deny" as const } } };
  await project.commit(roleFiles({ desk: { ...unshown, workflows: ["*"] } }));
  const page = await openConsole(owner, `/projects/${projectId}/settings/roles`);
  await fill(page, "Change desk", { Description: "Mine" });
  await project.commit(roleFiles({ desk: { ...unshown, workflows: ["refund"] } }));
  await page.getByRole("button", { name: "Commit" }).click();
  await page.getByText("Someone changed this while the form was open").waitFor();
  await page.keyboard.press("Escape");
  await (await fill(page, "Change desk", { Description: "Mine" }))();
  expect((await client.roles.list({ projectId })).items[0]?.role).toMatchObject({
    ...unshown,
    workflows: ["refund"],
    description: "Mine",
  });

  const held = { roles: ["desk"], grants: { customer: ["acme "] }, limits: { perMinute: 5, perDay: null } };
  await client.memberships.set({ projectId, memberId: member.id, ...held });
  await page.route("**/api/**/roles?*", () => {});
  await page.goto(`/projects/${projectId}/settings/members`);
  await (await fill(page, "Change the roles"))();
  expect((await client.memberships.list({ projectId })).items).toEqual([{ memberId: member.id, ...held }]);

  await openTab(page, "Secrets");
  await fill(page, "Add a secret", { Name: "SSH_KEY", Value: "key\n" });
  await page.getByLabel("Keep the spaces").check();
  const [request] = await Promise.all([
    page.waitForRequest("**/SSH_KEY"),
    page.getByRole("button", { name: "Save" }).click(),
  ]);
  await request.response();
  await project.deploy(
    oneStep("read", "return secrets.SSH_KEY.length;").replace(/^/, "const secrets = defineSecrets({ SSH_KEY: {} });\n"),
  );
  expect(await project.run("read")).toMatchObject({ result: 4 });

  await openTab(page, "Connections");
  await page.getByRole("button", { name: "Add a connection" }).waitFor();
  await connectionsOf(project).set("crm", {
    baseUrl: "https://crm.example.com",
    auth: { type: "basic" },
    credential: { username: "a", password: "b" },
  });
  await fill(page, "Add a connection", { Name: "crm" });
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText('There is a connection "crm" already').waitFor();
  await page.keyboard.press("Escape");
  await fill(page, "Change crm", { Password: "c" });
  await page.getByText("Give this again too, or it is removed.").waitFor();
  await page.keyboard.press("Escape");

  const remotes = [{ type: "streamable-http", url: "https://mcp.example.com/mcp" }];
  const entry = { name: `com.example/${projectId}`, description: "Orders and refunds", version: "1.0.0", remotes };
  await post(server.registryUrl, JSON.stringify([{ server: entry }]));
  await fill(page, "Find an MCP server", { Name: projectId });
  await page.keyboard.press("Enter");
  await page.getByText("Orders and refunds").waitFor();
  await checkPage(page, "settings-registry");
});

test("connections take a key, and OAuth in the same tab", async () => {
  const identity = await startIdentityProvider(`${server.url}/connections/callback`);
  const service = await startService(({ headers }, response) =>
    sendJson(response, 200, { isKnown: headers.authorization === "Bearer key-1" }),
  );
  onTestFinished(() => void [identity.stop(), service.stop()]);
  // Only the operator's organization may reach loopback.
  const project = await newProject(server, { name: "Shop" });
  const page = await openConsole(server, `/projects/${project.projectId}/settings/connections`, {
    expectedErrors: /favicon/,
  });
  const rest = "Operations and other settings, as JSON";
  const send = await fill(page, "Add a connection", {
    Name: "crm",
    "Base URL": service.url,
    Token: "key-1",
    [rest]: '{"operations": {"me": {"path": "/me"}}}',
  });
  await checkPage(page, "settings-connection");
  await send();
  await (await fill(page, "Change crm", { Description: "Our customers" }))();
  expect(await connectionsOf(project).call("crm", "me")).toEqual({ isKnown: true });

  const { issuer, clientId, clientSecret } = identity.settings;
  await connectionsOf(project).set("directory", {
    baseUrl: issuer,
    auth: {
      type: "oauth2",
      authorizeUrl: `${issuer}/auth`,
      tokenUrl: `${issuer}/token`,
      scopes: ["openid"],
      clientAuthentication: "basic",
    },
    operations: { me: { path: "/me" } },
    credential: { clientId, clientSecret },
  });
  await page.reload();
  await page.getByText("Incomplete").waitFor();
  await checkPage(page, "settings-connections");
  await page.getByRole("button", { name: "Sign in", exact: true }).click();
  await page.waitForURL(`${issuer}/**`);
  const subject = identity.add(newEmail());
  await page.goto(`${page.url()}?as=${subject}`);
  await page.getByText("directory is connected.").waitFor();
  expect(await connectionsOf(project).call("directory", "me")).toEqual({ sub: subject });
});

test("an owner invites a colleague and adds a model provider, and a member sees neither", async () => {
  const owner = await newOrganization(server);
  const page = await openConsole(owner, "/settings");
  const email = newEmail();
  await (await fill(page, "Invite someone", { "Email address": email }))();
  await page.getByRole("cell", { name: email, exact: true }).waitFor();
  await checkPage(page, "settings-organization");
  await openTab(page, "Models");
  await (await fill(page, "Add a provider", { "API key": "sk-ant-1" }))();
  await (await fill(page, "Set a price", { Model: "anthropic/own", Input: "1.5", Output: "6" }))();
  await page.getByText("Input $1.50 · Output $6.00").waitFor();
  await checkPage(page, "settings-models");
  expect((await owner.client.modelProviders.list()).items).toMatchObject([{ name: "anthropic", api: "anthropic" }]);
  await openTab(page, "Single sign-on");
  await fill(page, "Set a provider");
  await checkPage(page, "settings-sign-on");

  const members = await openConsole(await newMember(owner), "/settings");
  await members.getByRole("heading", { name: "Your tokens" }).waitFor();
  expect(
    await members.getByRole("navigation", { name: "Pages of this section" }).getByRole("link").allInnerTexts(),
  ).toEqual(["Your access"]);
  await checkPage(members, "settings-you");
});

test("a customer learns no name but its own", async () => {
  const owner = await newOrganization(server);
  const project = await newProject(owner);
  const { projectId } = project;
  await project.commit(roleFiles({ staff: { permissions: ["runs:read"] } }));
  const [customer, staff, stranger] = await Promise.all([
    tokenWith(owner, project, []),
    tokenWith(owner, project, ["staff"]),
    newMember(await newOrganization(server)),
  ]);
  const nameOf = async ({ client }: typeof staff, holderId: string) =>
    (await client.access.nameOf({ projectId, holderId })).name;
  expect(await nameOf(staff, customer.id)).toEqual(expect.any(String));
  expect(await nameOf(customer, customer.id)).toBe(await nameOf(staff, customer.id));
  expect(await nameOf(customer, staff.id)).toBeNull();
  expect(await nameOf(staff, stranger.id)).toBeNull();
});
