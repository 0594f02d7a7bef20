import { expect, inject, test } from "vitest";
import { createClient, paginate } from "../../sdk/client/index.ts";
import { newBrowser } from "../support/browser.ts";
import {
  invite,
  logIn,
  newEmail,
  newMember,
  newOrganization,
  PASSWORD,
  signIn,
  statusOfMe,
} from "../support/members.ts";
import { roleFiles } from "../support/roles.ts";
import { newProject } from "../support/stack.ts";

const stack = inject("stack");
const { url } = stack;
const account = { name: "Test person", password: PASSWORD };

test("an invitation brings its roles and grants, works once, and is in the log", async () => {
  const organization = await newOrganization(stack);
  const { projectId, commit } = await newProject(organization);
  await commit(roleFiles({ support: { permissions: ["runs:read"], documents: ["store/{customer}/**"] } }));
  const email = newEmail();
  const projects = [{ projectId, roles: ["support"], grants: { customer: ["acme"] } }];
  const link = await invite(organization, email, { projects });
  const listed = await organization.client.invitations.list();
  expect(listed.items).toMatchObject([{ email, role: "member", projects }]);
  expect(JSON.stringify(listed)).not.toContain(new URL(link).searchParams.get("token"));

  const browsers = [newBrowser(), newBrowser()];
  const page = await newBrowser().open(link);
  const results = await Promise.all(browsers.map((browser) => browser.press(page, "Create my account", account)));
  expect(results.filter(({ status }) => status === 200)).toHaveLength(1);
  expect((await newBrowser().open(link)).status).toBe(404);

  const { client, id } = await logIn(url, (await signIn(url, email.toUpperCase())).browser);
  expect(await client.members.me({})).toMatchObject({ email, role: "member", organization: { id: organization.id } });
  expect(await client.access.get({ projectId })).toMatchObject({
    permissions: ["runs:read"],
    documents: [{ path: "store/acme/**" }],
  });
  await expect(client.invitations.create({ email: newEmail() })).rejects.toMatchObject({ code: "forbidden" });
  await expect(organization.client.invitations.create({ email })).rejects.toMatchObject({ code: "wrong_state" });
  expect((await organization.client.invitations.list()).items).toEqual([]);
  expect((await organization.client.audit.ofOrganization()).items).toMatchObject([
    { action: "member_token.created", actor: { id } },
    { action: "member.joined", target: id },
    { action: "invitation.created", details: { email, projects } },
  ]);
});

test("an invitation names only roles that exist, in the organization's own projects, and says when its mail fails", async () => {
  const [organization, other] = [await newOrganization(stack), await newOrganization(stack)];
  const { projectId } = await newProject(other);
  const input = { email: newEmail(), projects: [{ projectId, roles: ["ghost"] }] };
  await expect(organization.client.invitations.create(input)).rejects.toMatchObject({ code: "not_found" });
  await expect(other.client.invitations.create(input)).rejects.toThrow('There is no role "ghost"');
  await expect(other.client.invitations.create({ email: "usr_1@foldwork.invalid" })).rejects.toThrow("mail can reach");
  await expect(other.client.invitations.create({ email: "bounce@example.com" })).rejects.toMatchObject({
    code: "upstream_failed",
  });
  expect((await other.client.invitations.list()).items).toEqual([]);
});

test("an invitation ends when it is revoked or replaced, and when its sender stops being an owner", async () => {
  const organization = await newOrganization(stack);
  const statusOf = async (link: string) => (await newBrowser().open(link)).status;
  const email = newEmail();
  const [first, second] = [await invite(organization, email), await invite(organization, email)];
  expect([await statusOf(first), await statusOf(second)]).toEqual([404, 200]);
  const invitationId = String((await organization.client.invitations.list()).items[0]?.id);
  const stranger = await newOrganization(stack);
  await expect(stranger.client.invitations.revoke({ invitationId })).rejects.toMatchObject({ code: "not_found" });
  await organization.client.invitations.revoke({ invitationId });
  expect(await statusOf(second)).toBe(404);

  const owner = await newMember(organization, { role: "owner" });
  const backDoor = await invite(owner, newEmail(), { role: "owner" });
  await organization.client.members.setRole({ memberId: owner.id, role: "member" });
  expect(await statusOf(backDoor)).toBe(404);
  await expect(owner.client.members.list()).rejects.toMatchObject({ code: "forbidden" });
});

test("a person in two organizations has a session for both, and a token for one", async () => {
  const [first, second] = [await newOrganization(stack, "First"), await newOrganization(stack, "Second")];
  const { email, browser, client } = await newMember(first, { role: "owner" });
  const { projectId } = await newProject(second);
  const link = await invite(second, email, { role: "owner" });

  // The link alone sets no password on the account, and does not let another account in.
  const { browser: other } = await newMember(first);
  expect((await other.open(link)).html).toContain(`Sign in as ${email}`);
  const page = await browser.open(link);
  expect((await other.press(page, "Accept", { name: "Other", password: "another password" })).status).toBe(409);

  const home = await browser.press(page, "Accept");
  const project = `${url}/api/projects/${projectId}`;
  const defaultOf = async () => (await browser.request(`${url}/api/me`)).json();
  expect((await browser.request(project)).status).toBe(200);
  await expect(client.projects.get({ projectId })).rejects.toMatchObject({ code: "not_found" });
  expect(await defaultOf()).toMatchObject({ organization: { name: "First" } });
  await browser.press(home, "Work in this organization");
  expect(await defaultOf()).toMatchObject({ organization: { name: "Second" } });
  await expect(client.signInLinks.create({})).rejects.toMatchObject({ code: "wrong_state" });

  await second.client.members.remove({ memberId: (await logIn(url, browser, { organization: second.id })).id });
  expect((await browser.request(project)).status).toBe(404);
  expect(await defaultOf()).toMatchObject({ organization: { name: "First" } });
});

test("a removed member is refused at once by token, cookie and MCP, and their open stream ends", async () => {
  const organization = await newOrganization(stack);
  const { projectId, commit, mcpUrl } = await newProject(organization);
  await commit(roleFiles({ reader: { permissions: ["runs:read"] } }));
  const member = await newMember(organization, { projects: [{ projectId, roles: ["reader"] }] });
  const listTools = () =>
    fetch(mcpUrl, {
      method: "POST",
      headers: {
        authorization: `Bearer ${member.token}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }),
    }).then(({ status }) => status);
  const events = Array.fromAsync(await member.client.events.ofProject({ projectId }));
  expect([await listTools(), await statusOfMe(url, member.browser)]).toEqual([200, 200]);

  const stranger = await newOrganization(stack);
  await expect(stranger.client.members.remove({ memberId: member.id })).rejects.toMatchObject({ code: "not_found" });
  await organization.client.members.remove({ memberId: member.id });
  await expect(member.client.runs.list({ projectId })).rejects.toMatchObject({ code: "unauthenticated" });
  expect([await listTools(), await statusOfMe(url, member.browser)]).toEqual([401, 401]);
  expect((await organization.client.memberships.list({ projectId })).items).toEqual([]);
  expect((await organization.client.audit.ofOrganization({ action: "member.removed" })).items).toMatchObject([
    { target: member.id, details: { email: member.email } },
  ]);
  expect((await events).at(-1)).toMatchObject({ type: "end" });
});

test("the last owner stays, even when two owners remove each other at once", async () => {
  const organization = await newOrganization(stack);
  const { client } = organization;
  const { id: memberId } = await client.members.me({});
  const lastOwner = { code: "wrong_state" };
  await expect(client.members.remove({ memberId })).rejects.toMatchObject(lastOwner);
  await expect(client.members.setRole({ memberId, role: "member" })).rejects.toMatchObject(lastOwner);
  const tokenId = String((await client.ownTokens.list()).items[0]?.id);
  await expect(client.ownTokens.revoke({ tokenId })).rejects.toMatchObject(lastOwner);
  expect((await client.audit.ofOrganization()).items).toEqual([]);

  const other = await newMember(organization, { role: "owner" });
  const results = await Promise.allSettled([
    client.members.remove({ memberId: other.id }),
    other.client.members.remove({ memberId }),
  ]);
  expect(results.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
});

test("a member lists and revokes their own tokens, and nobody else's", async () => {
  const organization = await newOrganization(stack);
  const member = await newMember(organization);
  const second = await logIn(url, member.browser);
  const { items } = await member.client.ownTokens.list();
  expect(items.map(({ id }) => id).sort()).toEqual([member.tokenId, second.tokenId].sort());
  expect(items.find(({ id }) => id === member.tokenId)).toMatchObject({
    expiresAt: expect.any(String),
    lastUsedAt: expect.any(String),
  });
  const { tokenId } = second;
  await expect(organization.client.ownTokens.revoke({ tokenId })).rejects.toMatchObject({ code: "not_found" });
  await member.client.ownTokens.revoke({ tokenId });
  await expect(second.client.members.me({})).rejects.toMatchObject({ code: "unauthenticated" });
  expect((await member.client.members.me({})).id).toBe(member.id);
});

test("a new organization is in the operator's log", async () => {
  const { id } = await newOrganization(stack, "Logged");
  const entries = await Array.fromAsync(paginate(createClient(stack).audit.ofOrganization, { action: "organization" }));
  expect(entries).toContainEqual(expect.objectContaining({ target: id, details: { name: "Logged" } }));
});
