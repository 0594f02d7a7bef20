// Connections whose tokens are renewed: OAuth against a real provider, and a GitHub App.
import { generateKeyPairSync, randomUUID, verify } from "node:crypto";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { newBrowser } from "../support/browser.ts";
import { connectionsOf, keyed } from "../support/connections.ts";
import { startIdentityProvider } from "../support/identity-provider.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { sendJson, startService } from "../support/service.ts";
import { newProject, startStack } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

// A stack of its own, which is killed.
const stack = await startStack();
const identity = await startIdentityProvider(`${stack.url}/connections/callback`);
const { issuer, clientId, clientSecret } = identity.settings;
const project = await newProject(stack);
const { client, projectId } = project;
const owner = connectionsOf(project);
const user = newUser();
const auth = {
  type: "oauth2",
  authorizeUrl: `${issuer}/auth`,
  tokenUrl: `${issuer}/token`,
  scopes: ["openid", "offline_access"] as string[],
  authorizeParameters: { prompt: "consent" },
  clientAuthentication: "basic",
} as const;
await owner.set("idp", {
  baseUrl: issuer,
  auth,
  operations: { me: { path: "/me" } },
  credential: { clientId, clientSecret },
});

const issued: { access_token: string; refresh_token: string }[] = [];
identity.provider.on("grant.success", ({ body }) => issued.push(body as (typeof issued)[number]));
const latest = () => issued.at(-1) ?? expect.unreachable();
const dropAccessToken = async () => (await identity.provider.AccessToken.find(latest().access_token))?.destroy();

afterAll(async () => {
  identity.stop();
  await user.leave();
  await stack.stop();
});

async function agree(link: string) {
  const browser = newBrowser();
  const subject = identity.add(`${randomUUID()}@example.com`);
  const { url, html } = await browser.open(`${(await browser.open(link)).url}?as=${subject}`);
  return { subject, url, html };
}

async function authorize(name: string) {
  const { subject, url } = await agree((await client.connections.authorize({ projectId, name })).url);
  await client.connections.finishAuthorizing({ projectId, url });
  return subject;
}

test("only the caller who began an authorization finishes it, once", async () => {
  await project.commit(roleFiles({ manager: { permissions: ["secrets:write"] } }));
  const { subject, url, html } = await agree((await client.connections.authorize({ projectId, name: "idp/acme" })).url);
  expect(html).toContain("copy this page's address");
  const other = await tokenWith(stack, project, ["manager"]);
  await expect(other.client.connections.finishAuthorizing({ projectId, url })).rejects.toMatchObject({
    code: "not_found",
  });
  await expect(owner.call("idp/acme", "me")).rejects.toMatchObject({ code: "not_found" });

  expect(await client.connections.finishAuthorizing({ projectId, url })).toMatchObject({
    name: "idp/acme",
    status: "ready",
  });
  await expect(client.connections.finishAuthorizing({ projectId, url })).rejects.toMatchObject({ code: "not_found" });
  expect(await owner.call("idp/acme", "me")).toEqual({ sub: subject });
  await expect(owner.call("idp", "me")).rejects.toThrow("no tokens yet");
});

test("a code is not exchanged under another's state, or from another issuer", async () => {
  const begin = async () => (await client.connections.authorize({ projectId, name: "idp/other" })).url;
  const finishWith = async (name: string, value: string) => {
    const url = new URL((await agree(await begin())).url);
    url.searchParams.set(name, value);
    return client.connections.finishAuthorizing({ projectId, url: url.href });
  };
  await expect(finishWith("state", String(new URL(await begin()).searchParams.get("state")))).rejects.toThrow(
    "invalid_grant",
  );
  await expect(finishWith("iss", "https://other.example")).rejects.toThrow("set auth.issuer");
});

test("the command line authorizes through the browser", async () => {
  const env = { FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token, BROWSER: "true" };
  const command = user.begin(["connections", "authorize", "idp", "--mine", "--project", projectId], { env });
  await expect.poll(() => command.output.stderr).toContain("code_challenge_method=S256");
  const { subject } = await agree(String(command.output.stderr.trim().split(/\s/).at(-1)));
  expect(await command.ended).toMatchObject({ code: 0, stdout: "idp is ready.\n" });
  expect(await owner.call("idp", "me")).toEqual({ sub: subject });
});

test("racing calls share one refresh, and the rotated token survives kill -9 and a new master key", async () => {
  const subject = await authorize("idp/first");
  const credential = {
    accessToken: "old-token",
    expiresAt: "2020-01-01T00:00:00Z",
    refreshToken: latest().refresh_token,
  };
  await owner.set("idp/pasted", { credential });
  const name = "shared";
  const api = await startService();
  onTestFinished(api.stop);
  await client.organizationConnections.set({ name, ...keyed(api.url, "shared-key"), projects: [projectId] });
  const race = async () => {
    const before = identity.state.refreshCount;
    const answers = await Promise.all(Array.from({ length: 30 }, () => owner.call("idp/pasted", "me")));
    expect(answers).toEqual(answers.map(() => ({ sub: subject })));
    return identity.state.refreshCount - before;
  };
  expect([await race(), await race()]).toEqual([1, 0]);

  await stack.kill();
  const rotating = user.begin(["start", "--port", new URL(stack.url).port, "--data", stack.dataDir, "--rotate-key"]);
  expect(await rotating.printed("Foldwork is ready")).toContain("The master key is replaced");
  await rotating.stop("SIGTERM");
  await stack.restart();
  await dropAccessToken();
  expect(await race()).toBe(1);
  await owner.call(name, "list");
  expect(api.received).toMatchObject([{ headers: { authorization: "Bearer shared-key" } }]);
});

test("a provider that is down may pass, and a dead grant is expired until it is authorized again", async () => {
  const subject = await authorize("idp/second");
  await owner.set("idp/dying", { credential: { refreshToken: latest().refresh_token } });
  identity.state.isDown = true;
  await expect(owner.call("idp/dying", "me")).rejects.toMatchObject({
    code: "upstream_failed",
    details: { status: 503 },
  });
  identity.state.isDown = false;
  expect(await owner.get("idp/dying")).toMatchObject({ status: "ready" });

  identity.people.delete(subject);
  await expect(owner.call("idp/dying", "me")).rejects.toMatchObject({
    code: "wrong_state",
    message: expect.stringContaining("Authorize it again"),
  });
  expect(await owner.get("idp/dying")).toMatchObject({ status: "expired" });
  expect((await client.audit.ofProject({ projectId, action: "connection.expired" })).items).toMatchObject([
    { target: "idp/dying" },
  ]);
  const again = await authorize("idp/dying");
  await owner.set("idp", { credential: { clientId, clientSecret } });
  expect(await owner.call("idp/dying", "me")).toEqual({ sub: again });
});

test("client credentials get one token, go to no new token URL, and are not inherited", async () => {
  const api = await startService(async ({ headers }, response) => {
    const token = await identity.provider.ClientCredentials.find(String(headers.authorization?.slice(7)));
    sendJson(response, token ? 200 : 401, { client: token?.clientId, echo: headers.authorization });
  });
  onTestFinished(api.stop);
  const machine = { type: "oauth2", grant: "client_credentials", tokenUrl: auth.tokenUrl } as const;
  await owner.set("machine", { ...keyed(api.url), auth: machine, credential: { clientId, clientSecret } });
  const before = issued.length;
  const answers = await Promise.all([1, 2, 3].map(() => owner.call("machine", "list")));
  expect(answers).toEqual(answers.map(() => ({ client: clientId, echo: "Bearer [secret credential]" })));
  expect(issued.length - before).toBe(1);

  await expect(owner.set("machine", { auth: { ...machine, tokenUrl: api.url } })).rejects.toThrow(
    "Give the credential again",
  );
  expect(await owner.set("machine/acme", {})).toMatchObject({ status: "incomplete" });
  await owner.set("machine", { credential: { clientId, clientSecret: "wrong-secret" } });
  await expect(owner.call("machine", "list")).rejects.toMatchObject({
    code: "upstream_refused",
    details: { body: { error: "invalid_client" } },
  });
});

/** A token endpoint and an API in one. It takes a refresh token only from the client "right". */
async function startProvider(beforeToken = async (): Promise<unknown> => undefined) {
  const provider = await startService(async ({ path, headers, body }, response) => {
    if (path !== "/token") return sendJson(response, 200, headers.authorization?.split(".")[1]);
    const { client_id, client_secret, scope = client_secret } = Object.fromEntries(new URLSearchParams(body));
    await beforeToken();
    if (client_id !== "right") return sendJson(response, 400, { error: "invalid_grant" });
    sendJson(response, 200, { access_token: `${randomUUID()}.${scope}` });
  });
  onTestFinished(provider.stop);
  return { ...keyed(provider.url), auth: { type: "oauth2", tokenUrl: `${provider.url}/token` } } as const;
}

test("a wrong client that is put right again costs no customer its grant", async () => {
  await owner.set("mixed", { ...(await startProvider()), credential: { clientId: "wrong", clientSecret: "first" } });
  await owner.set("mixed/acme", { credential: { refreshToken: "acme-grant" } });
  await expect(owner.call("mixed/acme", "list")).rejects.toMatchObject({ details: { status: "expired" } });
  await owner.set("mixed", { credential: { clientId: "right", clientSecret: "first" } });
  expect(await owner.call("mixed/acme", "list")).toBe("first");
  expect(await owner.get("mixed/acme")).toMatchObject({ status: "ready" });
});

test("a renewal undoes no change that was made while it took", async () => {
  let change = async (): Promise<unknown> => undefined;
  await owner.set("slow", { ...(await startProvider(() => change())), credential: { clientId: "right" } });
  const name = "slow/acme";
  const callDuring = async (during: typeof change) => {
    await owner.set(name, { credential: { refreshToken: "old-grant" } });
    change = during;
    return owner.call(name, "list").catch(({ code }) => code);
  };
  expect(await callDuring(() => owner.set(name, { credential: { accessToken: "pasted.newer" } }))).toBe("newer");
  expect(await callDuring(() => client.connections.delete({ projectId, name }))).toBe("not_found");
  expect(await callDuring(() => owner.set("slow", { toolPolicy: { default: "deny" } }))).toBe("forbidden");
});

test("a new secret alone leaves the client and its grant", async () => {
  const credential = { clientId: "right", clientSecret: "first", refreshToken: "the-grant" };
  await owner.set("rotated", { ...(await startProvider()), credential });
  await owner.set("rotated", { credential: { clientSecret: "second" } });
  expect(await owner.call("rotated", "list")).toBe("second");
});

test("new scopes of client credentials count from the next call", async () => {
  const settings = await startProvider();
  await owner.set("scoped", {
    ...settings,
    auth: { ...settings.auth, grant: "client_credentials" },
    credential: { clientId: "right", clientSecret: "first" },
  });
  for (const scope of ["read", "write"]) {
    await owner.set("scoped", { auth: { ...settings.auth, grant: "client_credentials", scopes: [scope] } });
    expect(await owner.call("scoped", "list")).toBe(scope);
  }
});

test("a GitHub App's key mints a token for each installation, and again as it runs out", async () => {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const minted = new Map<string, string>();
  const github = await startService(({ method, path, headers }, response) => {
    const bearer = String(headers.authorization?.slice(7));
    const installation = /^\/api\/v3\/app\/installations\/(\d+)\/access_tokens$/.exec(path)?.[1];
    if (!installation) return sendJson(response, minted.has(bearer) ? 200 : 401, { installation: minted.get(bearer) });
    const [head, claims = "", signature = ""] = bearer.split(".");
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
    const isSigned = verify("sha256", Buffer.from(`${head}.${claims}`), publicKey, Buffer.from(signature, "base64url"));
    const now = Date.now() / 1000;
    const isValid = method === "POST" && isSigned && iss === 42 && iat <= now && exp > now && exp <= now + 600;
    if (!isValid || !headers["user-agent"]) return sendJson(response, 401, { message: "Bad credentials" });
    const token = `ghs_${randomUUID()}`;
    minted.set(token, installation);
    sendJson(response, 201, { token, expires_at: new Date(Date.now() + (installation === "2" ? 0 : 3_600_000)) });
  });
  onTestFinished(github.stop);
  const app = { ...keyed(`${github.url}/api/v3`), auth: { type: "github_app" } } as const;
  await expect(owner.set("github", { ...app, credential: { appId: 42, privateKey: "no key" } })).rejects.toThrow(
    "no RSA key",
  );
  await owner.set("github", {
    ...app,
    credential: { appId: 42, privateKey: String(privateKey.export({ type: "pkcs1", format: "pem" })) },
  });
  for (const installationId of [1, 2]) await owner.set(`github/${installationId}`, { credential: { installationId } });
  for (const installation of ["1", "2", "1", "2"])
    expect(await owner.call(`github/${installation}`, "list")).toEqual({ installation });
  expect([...minted.values()]).toEqual(["1", "2", "2"]);
  await client.ownConnections.set({ projectId, name: "github/1", credential: { installationId: 2 } });
  await expect(owner.call("github/1", "list")).rejects.toThrow("no appId or privateKey");
  const moved = await owner.set("github/3", { baseUrl: `${github.url}/other`, credential: { installationId: 3 } });
  expect(moved.problem).toContain("no appId or privateKey");
});
