import { get } from "node:http";
import { createServer } from "node:net";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { UnauthorizedError as Unauthorized2025 } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client as Client2025 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport2025 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { listenOnLoopback } from "../../cli/stack/port.ts";
import { newBrowser } from "../support/browser.ts";
import { linkMailedTo, takeMails } from "../support/mailbox.ts";
import { newEmail, newMember, newOrganization, PASSWORD } from "../support/members.ts";
import { answerOf, askMcp, newOAuthClient, REDIRECT_URI, register } from "../support/oauth.ts";
import { roleFiles } from "../support/roles.ts";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const { url } = inject("stack");
let owner: Awaited<ReturnType<typeof newOrganization>>;
let project: TestProject;
let other: TestProject;
let customer: Awaited<ReturnType<typeof newMember>>;
let app: Awaited<ReturnType<typeof newOAuthClient>>;

const asCustomer = () => ({
  projects: [{ projectId: project.projectId, roles: ["customer"], grants: { customer: ["acme"] } }],
});
const statusAt = async (mcpUrl: string, token: string) => (await askMcp(mcpUrl, token)).status;
const refusal = (error: string) => ({ body: { error } });

beforeAll(async () => {
  owner = await newOrganization(inject("stack"));
  [project, other] = await Promise.all([newProject(owner, { name: "Shop" }), newProject(owner, { name: "Payroll" })]);
  const tool = (name: string) =>
    oneStep(name, "return { customer: context.caller.grants.customer };", {
      input: "{}",
      triggers: `trigger("tool", { description: "About ${name}" })`,
    });
  const customerRole = { name: "Shopper", workflows: ["myOrders"], documents: ["store/{customer}/**"] };
  await project.deploy(tool("myOrders") + tool("refundAll"), {
    files: roleFiles({ customer: customerRole, staff: { workflows: "*" } }),
  });
  customer = await newMember(owner, asCustomer());
  app = await newOAuthClient(project.mcpUrl);
});

/** Keeps what a client library asks it to. Its port is not the one that it registers. */
function newProvider() {
  // biome-ignore lint/suspicious/noExplicitAny: The two libraries have types of their own for these.
  const kept: Record<string, any> = {};
  const keep = (name: string) => (value: unknown) => void Object.assign(kept, { [name]: value });
  const provider = {
    redirectUrl: "http://localhost:49152/callback",
    clientMetadata: { client_name: "Library", redirect_uris: ["http://localhost:3000/callback"] },
    state: () => "the state",
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    redirectToAuthorization: keep("authorizeUrl"),
  };
  return { kept, provider };
}
type Provider = ReturnType<typeof newProvider>["provider"];

const clientInfo = { name: "test", version: "1.0.0" };

describe.each([
  {
    protocol: "2026-07-28",
    Unauthorized: UnauthorizedError,
    open(mcpUrl: string, authProvider: Provider) {
      const client = new Client(clientInfo, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
      const transport = new StreamableHTTPClientTransport(new URL(mcpUrl), { authProvider });
      return {
        client,
        connecting: client.connect(transport),
        finish: (at: URL) => transport.finishAuth(at.searchParams),
      };
    },
  },
  {
    protocol: "2025",
    Unauthorized: Unauthorized2025,
    open(mcpUrl: string, authProvider: Provider) {
      const client = new Client2025(clientInfo);
      const transport = new Transport2025(new URL(mcpUrl), { authProvider });
      const finish = (at: URL) => transport.finishAuth(String(at.searchParams.get("code")));
      return { client, connecting: client.connect(transport), finish };
    },
  },
])("a client of protocol $protocol", ({ open, Unauthorized }) => {
  async function signIn(mcpUrl: string, answer: (authorizeUrl: string) => Promise<URL>) {
    const { kept, provider } = newProvider();
    const first = open(mcpUrl, provider);
    await expect(first.connecting).rejects.toBeInstanceOf(Unauthorized);
    expect(kept.authorizeUrl.searchParams.get("resource")).toBe(mcpUrl);
    const returned = await answer(kept.authorizeUrl.href);
    expect(returned.origin + returned.pathname).toBe(provider.redirectUrl);
    expect(Object.fromEntries(returned.searchParams)).toMatchObject({ state: "the state", iss: url });
    await first.finish(returned);
    const { client, connecting } = open(mcpUrl, provider);
    await connecting;
    onTestFinished(() => client.close());
    return { client, kept };
  }

  test("takes an invited customer from the mail to a tool, and refreshes by itself", async () => {
    const email = newEmail();
    await owner.client.invitations.create({ email, ...asCustomer() });
    const [invitation = "", mcpUrl = ""] = (await takeMails(owner, email))[0]?.text.match(/http\S+/g) ?? [];
    const first = newBrowser();
    const home = await first.press(await first.open(invitation), "Create my", { name: "Ada", password: PASSWORD });
    expect(home.html).toContain(mcpUrl);
    expect(home.html).not.toMatch(new RegExp(`Payroll|${other.projectId}|${customer.email}`));

    const { client, kept } = await signIn(mcpUrl, async (authorizeUrl) => {
      const browser = newBrowser();
      const page = await browser.press(await browser.open(authorizeUrl), "Sign in", { email, password: PASSWORD });
      for (const text of [
        "Library",
        "(localhost)",
        "Shop",
        "Shopper",
        "customer: acme",
        "About myOrders",
        "store/acme/**",
      ])
        expect(page.html).toContain(text);
      expect(page.html).not.toContain("refundAll");
      return answerOf(browser, page);
    });
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toContain("myOrders");
    expect(names).not.toContain("refundAll");

    const before = kept.tokens.refresh_token;
    kept.tokens.access_token = `fwa_${"0".repeat(64)}`;
    expect(await client.callTool({ name: "myOrders", arguments: {} })).toMatchObject({
      structuredContent: { customer: ["acme"] },
    });
    expect(kept.tokens.refresh_token).not.toBe(before);
  });

  test("signs in to /mcp, with a token that is good there alone", async () => {
    const { browser } = await newMember(owner, { role: "owner" });
    const { client, kept } = await signIn(`${url}/mcp`, async (at) => answerOf(browser, await browser.open(at)));
    expect(JSON.stringify(await client.callTool({ name: "list_projects", arguments: {} }))).toContain("Payroll");
    const token = kept.tokens.access_token;
    expect(await statusAt(project.mcpUrl, token)).toBe(401);
    expect((await fetch(`${url}/api/me`, { headers: { authorization: `Bearer ${token}` } })).status).toBe(401);
  });
});

test("a page of another origin can find its way from the 401, which is the same for a project that does not exist", async () => {
  for (const mcpUrl of [project.mcpUrl, project.mcpUrl.replace(/[0-9a-f]{24}/, "0".repeat(24))]) {
    const { status, headers } = await askMcp(mcpUrl, "");
    const metadataUrl = `${url}/.well-known/oauth-protected-resource${new URL(mcpUrl).pathname}`;
    expect([status, headers.get("www-authenticate")]).toEqual([401, `Bearer resource_metadata="${metadataUrl}"`]);
    expect(headers.get("access-control-expose-headers")).toBe("*");
    expect(await (await fetch(metadataUrl)).json()).toEqual({
      resource: mcpUrl,
      authorization_servers: [url],
      bearer_methods_supported: ["header"],
    });
  }
  for (const place of ["oauth-authorization-server", "oauth-authorization-server/mcp", "openid-configuration"]) {
    const response = await fetch(`${url}/.well-known/${place}`);
    expect(response.headers.get("access-control-allow-origin")).toBe("*");
    expect(await response.json()).toMatchObject({ issuer: url, code_challenge_methods_supported: ["S256"] });
  }
  for (const address of [project.mcpUrl, `${url}/oauth/token`, `${url}/.well-known/oauth-protected-resource`]) {
    const { status, headers } = await fetch(address, { method: "OPTIONS" });
    expect([status, headers.get("access-control-allow-headers")]).toEqual([204, "*, authorization"]);
  }
});

test("a token is good for its own URL alone, and holds what the person's roles hold now", async () => {
  const person = await newMember(owner, asCustomer());
  const memberId = person.id;
  await other.client.memberships.set({ projectId: other.projectId, memberId, roles: [] });
  const { access_token: token, refresh_token } = await app.connect(person.browser);
  expect((await askMcp(project.mcpUrl, token)).text).not.toContain("refundAll");
  expect(await statusAt(other.mcpUrl, person.token)).toBe(200);
  expect((await askMcp(other.mcpUrl, token)).headers.get("www-authenticate")).toContain('error="invalid_token"');
  expect(await statusAt(`${url}/mcp`, token)).toBe(401);
  expect(await statusAt(project.mcpUrl, refresh_token)).toBe(401);
  expect(await app.refresh(refresh_token, { resource: other.mcpUrl })).toMatchObject(refusal("invalid_target"));
  const { projectId } = project;
  for (const path of [
    "/api/me",
    `/api/projects/${projectId}`,
    `/git/${projectId}.git/info/refs?service=git-upload-pack`,
  ])
    for (const authorization of [`Bearer ${token}`, `Basic ${btoa(`me:${token}`)}`])
      expect((await fetch(url + path, { headers: { authorization } })).status).toBe(401);

  await project.client.memberships.set({ projectId, memberId, roles: ["staff"] });
  expect((await askMcp(project.mcpUrl, token)).text).toContain("refundAll");
  await project.client.memberships.delete({ projectId, memberId });
  expect(await statusAt(project.mcpUrl, token)).toBe(404);
  await owner.client.members.remove({ memberId });
  expect(await statusAt(project.mcpUrl, token)).toBe(401);
  expect(await app.refresh(refresh_token)).toMatchObject(refusal("invalid_grant"));
});

test("a customer learns nothing of a project that they have no part in, and cannot approve it", async () => {
  const absent = other.projectId.replace(/[0-9a-f]{24}/, "0".repeat(24));
  const pageOf = (projectId: string) =>
    customer.browser.open(app.authorizeUrl({ resource: `${url}/api/projects/${projectId}/mcp` }));
  const page = await pageOf(other.projectId);
  expect(page.html.replaceAll(other.projectId, absent)).toBe((await pageOf(absent)).html);
  expect((await answerOf(customer.browser, page, "Deny", { organization: owner.id })).href).toBe("about:blank");
  expect((await customer.browser.open(app.authorizeUrl({ resource: `${url}/mcp` }))).html).not.toContain("Allow");
  expect((await customer.client.projects.list({})).items).toMatchObject([{ name: "Shop" }]);
  await expect(customer.client.members.list({})).rejects.toMatchObject({ code: "forbidden" });
});

test("a member's pages of projects are full, and neither they nor a cursor tell of any other project", async () => {
  const organization = await newOrganization(inject("stack"));
  const ids: string[] = [];
  for (const name of "abcdef") ids.push((await organization.client.projects.create({ name })).id);
  const [, first = "", hidden = "", second = "", left = ""] = ids;
  const { id: memberId, client } = await newMember(organization, { projects: [{ projectId: first, roles: [] }] });
  for (const projectId of [second, left]) await organization.client.memberships.set({ projectId, memberId, roles: [] });
  await organization.client.memberships.delete({ projectId: left, memberId });
  const pageAfter = (cursor?: string) => client.projects.list({ limit: 1, cursor });
  expect(await pageAfter()).toMatchObject({ items: [{ id: second }], nextCursor: second });
  expect(await pageAfter(second)).toMatchObject({ items: [{ id: first }], nextCursor: null });
  expect(await pageAfter(hidden)).toEqual({ items: [], nextCursor: null });
});

test("a page of any origin may call, but not one that has given the server its own name", async () => {
  const statusFor = (host: string, origin: string) =>
    new Promise((resolve, reject) => {
      const headers = { host, origin, authorization: `Bearer ${customer.token}` };
      get(project.mcpUrl, { headers }, (response) => resolve(response.resume().statusCode)).on("error", reject);
    });
  // A GET that is let in learns that there is no stream to open.
  for (const origin of ["https://client.example", "null"]) expect(await statusFor(new URL(url).host, origin)).toBe(405);
  expect(await statusFor("tunnel.example", "https://client.example")).toBe(405);
  for (const origin of ["http://page.example:81", "null"]) expect(await statusFor("page.example:81", origin)).toBe(403);
});

test("a code works once, for the client, verifier, redirect and resource that asked", async () => {
  const stranger = await newOAuthClient(project.mcpUrl, { client_name: "Another" });
  for (const [changed, error] of [
    [{ code_verifier: "x".repeat(43) }, "invalid_grant"],
    [{ client_id: stranger.client_id }, "invalid_grant"],
    [{ redirect_uri: "http://127.0.0.1:2/callback" }, "invalid_grant"],
    [{ resource: other.mcpUrl }, "invalid_target"],
    [{ grant_type: "password" }, "unsupported_grant_type"],
  ] as const)
    expect(await app.exchange(await app.approve(customer.browser), changed)).toMatchObject(refusal(error));
  const code = await app.approve(customer.browser);
  const { body } = await app.exchange(code, { redirect_uri: REDIRECT_URI });
  expect(body).toMatchObject({ token_type: "Bearer", expires_in: 3600 });
  expect(await app.exchange(code)).toMatchObject(refusal("invalid_grant"));
  expect(await stranger.refresh(body.refresh_token)).toMatchObject(refusal("invalid_grant"));
});

test("a refresh survives a lost reply and several at once, and an old token disconnects the client", async () => {
  const first = await app.connect(customer.browser);
  const tries = await Promise.all([1, 2, 3].map(() => app.refresh(first.refresh_token)));
  for (const { body } of tries) expect(await statusAt(project.mcpUrl, body.access_token)).toBe(200);
  const second = (await app.refresh(tries[0]?.body.refresh_token)).body;
  const third = (await app.refresh(second.refresh_token)).body;
  expect(await statusAt(project.mcpUrl, third.access_token)).toBe(200);

  expect(await app.refresh(tries[1]?.body.refresh_token)).toMatchObject(refusal("invalid_grant"));
  expect(await statusAt(project.mcpUrl, third.access_token)).toBe(401);
  expect(await app.refresh(third.refresh_token)).toMatchObject(refusal("invalid_grant"));
  const { items } = await owner.client.audit.ofOrganization({ action: "client.revoked" });
  expect(items[0]?.details).toEqual({ reason: "An old refresh token was used again." });
});

test("a client is disconnected by itself, the account page, the command line or a password reset", async () => {
  const { browser, client, email, token } = await newMember(owner, asCustomer());
  const user = newUser();
  onTestFinished(user.leave);
  const foldwork = (...args: string[]) => user.foldwork(args, { env: { FOLDWORK_URL: url, FOLDWORK_TOKEN: token } });
  const ways: ((tokens: { access_token: string; refresh_token: string }, id: string) => Promise<unknown>)[] = [
    (tokens) => app.send("revoke", { token: tokens.access_token }),
    (tokens) => app.send("revoke", { token: tokens.refresh_token }),
    async () => browser.press(await browser.open(`${url}/account`), "Disconnect"),
    async (_, id) => {
      await expect(customer.client.connectedClients.revoke({ id })).rejects.toMatchObject({ code: "not_found" });
      expect((await foldwork("clients")).stdout).toContain(id);
      await foldwork("clients", "revoke", id);
    },
    async () => {
      await browser.press(await browser.open(`${url}/sign-in/reset`), "Mail me", { email });
      await browser.press(await browser.open(await linkMailedTo(owner, email)), "Set", { password: `new ${PASSWORD}` });
    },
  ];
  for (const disconnect of ways) {
    const tokens = await app.connect(browser);
    const { items } = await client.connectedClients.list({});
    expect(items).toMatchObject([{ name: "Test client", mcpUrl: project.mcpUrl, redirectUri: REDIRECT_URI }]);
    expect(await statusAt(project.mcpUrl, tokens.access_token)).toBe(200);
    await disconnect(tokens, String(items[0]?.id));
    expect(await statusAt(project.mcpUrl, tokens.access_token)).toBe(401);
    expect(await app.refresh(tokens.refresh_token)).toMatchObject(refusal("invalid_grant"));
  }
});

describe("registering", () => {
  test("gives every copy of a program one id, whatever its port", async () => {
    const { body } = await register(url, { redirect_uris: ["http://localhost:5555/callback"] });
    expect(body).toMatchObject({ client_id: app.client_id, redirect_uris: ["http://localhost:5555/callback"] });
  });

  test("refuses addresses that no code may go to, and metadata that is too large", async () => {
    for (const uri of [
      "javascript:alert(1)",
      "http://example.com/",
      "https://example.com/#a",
      "https://a@example.com/",
      "",
    ])
      expect(await register(url, { redirect_uris: [uri] })).toMatchObject(refusal("invalid_redirect_uri"));
    for (const metadata of [{ redirect_uris: [] }, { client_name: "a\0" }])
      expect(await register(url, metadata)).toMatchObject(refusal("invalid_client_metadata"));
    expect(await register(url, { logo_uri: "x".repeat(20_000) })).toMatchObject({ status: 413 });
  });

  test("gives a secret to a client that wants one, and then asks for it", async () => {
    const own = await newOAuthClient(project.mcpUrl, { token_endpoint_auth_method: "client_secret_basic" });
    const code = await own.approve(customer.browser);
    expect(await own.exchange(code, { client_secret: "wrong" })).toMatchObject({
      status: 401,
      ...refusal("invalid_client"),
    });
    const authorization = `Basic ${btoa(`${own.client_id}:${own.client_secret}`)}`;
    const { body } = await own.exchange(code, { client_id: "" }, { authorization });
    expect(await own.refresh(body.refresh_token)).toMatchObject(refusal("invalid_client"));
    expect(await own.refresh(body.refresh_token, { client_secret: own.client_secret })).toMatchObject({ status: 200 });
  });
});

describe("the consent page", () => {
  const open = (changed: Record<string, string>) => customer.browser.open(app.authorizeUrl(changed));

  test("shows a name as text, and returns to an app's own scheme, with a denial too", async () => {
    const redirect_uri = "editor://vendor.mcp/callback?window=1";
    const own = await newOAuthClient(project.mcpUrl, { client_name: "<b>\u202eEditor", redirect_uris: [redirect_uri] });
    const page = await customer.browser.open(own.authorizeUrl({ redirect_uri }));
    expect(page.html).toContain("<bdi>&lt;b&gt;Editor</bdi>");
    expect(page.html).toContain(`opens ${redirect_uri}<`);
    expect((await answerOf(customer.browser, page, "Deny")).href).toBe(
      `${redirect_uri}&${new URLSearchParams({ error: "access_denied", state: "a b&c", iss: url })}`,
    );
    expect((await customer.browser.send(page, "Allow", {}, { "sec-fetch-site": "cross-site" })).status).toBe(403);
  });

  test("sends nobody to an address that is not the client's, and gives no code to a request that is not valid", async () => {
    for (const [name, value] of [
      ["redirect_uri", "http://127.0.0.1:1/other"],
      ["client_id", "unknown"],
    ] as const) {
      const { status, html } = await open({ [name]: value });
      expect([status, html.includes("127.0.0.1:1/")]).toEqual([400, false]);
    }
    const valid = await open({});
    for (const [name, value, error] of [
      ["code_challenge_method", "plain", "invalid_request"],
      ["response_type", "token", "unsupported_response_type"],
      ["resource", "https://example.com/mcp", "invalid_target"],
    ] as const) {
      expect((await open({ [name]: value })).html).toContain(`href="${REDIRECT_URI}?error=${error}&`);
      expect((await answerOf(customer.browser, valid, "Allow", { [name]: value })).href).toBe("about:blank");
    }
  });

  test("lets the person choose for a client that names no resource", async () => {
    const { html } = await open({ resource: "" });
    expect(html).not.toMatch(/Payroll|own endpoint/);
    const link = String(/href="([^"]+)">Shop/.exec(html)?.[1]).replaceAll("&amp;", "&");
    const returned = await answerOf(customer.browser, await customer.browser.open(url + link));
    const { body } = await app.exchange(String(returned.searchParams.get("code")), { resource: "" });
    expect(await statusAt(project.mcpUrl, body.access_token)).toBe(200);
  });

  test("keeps a request that is too long to go through signing in", async () => {
    const state = "s".repeat(3000);
    expect((await newBrowser().open(app.authorizeUrl({ state }))).html).toContain(state);
  });

  test("fetches no client's document from a private address", async () => {
    let connections = 0;
    const server = createServer((socket) => socket.destroy()).on("connection", () => connections++);
    const port = await listenOnLoopback(server, 0);
    onTestFinished(() => void server.close());
    for (const host of ["127.0.0.1", "localhost"])
      expect((await open({ client_id: `https://${host}:${port}/client.json` })).html).toContain(
        "only the public internet",
      );
    expect(connections).toBe(0);
  });
});
