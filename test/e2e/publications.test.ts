import { beforeAll, expect, inject, test } from "vitest";
import type { InputOf, Operations } from "../../core/operations/index.ts";
import { newBrowser } from "../support/browser.ts";
import { documentsOf, type Received, visit } from "../support/documents.ts";
import { newMember, PASSWORD } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
const CONTENT_URL = stack.url.replace(new URL(stack.url).hostname, "content.localhost");
let project: TestProject;
let projectId: string;
let owner: ReturnType<typeof documentsOf>;
let unknown: Received;

const as = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });

async function publish(
  path: string,
  more: Partial<InputOf<Operations["publications"]["create"]>> = {},
  { client } = project as Pick<TestProject, "client">,
) {
  const created = await client.publications.create({ projectId, path, audience: "anyone", ...more });
  return { ...created, url: String(created.url) };
}

beforeAll(async () => {
  project = await newProject(stack);
  ({ projectId } = project);
  owner = documentsOf(project.client, projectId);
  const customer = { permissions: ["publications:write"], documents: ["store/{customer}/**"] };
  await project.commit({ ...roleFiles({ customer }), "docs/index.html": "<h1>Docs</h1>" });
  for (const path of ["acme/page.html", "acme/報告 <b>.md", "acme/sub/a.txt", "acme-corp/secret.txt"])
    await owner.put(`store/${path}`, path);
  unknown = await visit(`${CONTENT_URL}/${projectId}/${"a".repeat(43)}/`);
  expect(unknown.status).toBe(404);
});

test("a document's link gives its latest version alone, sandboxed, until it is revoked", async () => {
  const { id, url } = await publish("store/acme/page.html");
  expect(url.startsWith(CONTENT_URL)).toBe(true);
  await owner.put("store/acme/page.html", "<p>New");
  const page = await visit(url);
  expect(page).toMatchObject({
    text: "<p>New",
    headers: { "content-type": "text/html; charset=utf-8", "referrer-policy": "no-referrer" },
  });
  expect(page.headers["content-security-policy"]).toMatch(/^sandbox (?!.*allow-same-origin)/);
  expect(await visit(url.replace("page.html", "sub/a.txt"))).toEqual(unknown);
  await project.client.publications.delete({ projectId, publicationId: id });
  expect(await visit(url)).toEqual(unknown);
  const { items } = await project.client.audit.ofProject({ projectId, action: "publication" });
  expect(items).toMatchObject(["revoked", "created"].map((verb) => ({ action: `publication.${verb}`, target: id })));
});

test("a folder's link gives its index.html or a list, and nothing outside it", async () => {
  const { url, path } = await publish("store/acme");
  expect(path).toBe("store/acme/");
  const { text } = await visit(url);
  expect(text).toContain("報告 &lt;b&gt;.md");
  const links = Array.from(text.matchAll(/href="(.*?)"/g), ([, href]) => new URL(String(href), url).href);
  expect(await Promise.all(links.map(async (link) => (await visit(link)).status))).toEqual([200, 200, 200]);
  expect((await visit(`${url}sub`)).headers.location).toBe(`${url}sub/`);
  for (const up of ["../", "..%2f", "..%252f", "%00", "%ff"])
    expect(await visit(`${url}${up}acme-corp/secret.txt`)).toEqual(unknown);
  expect((await visit((await publish("docs/")).url)).text).toBe("<h1>Docs</h1>");
});

test.each([10, 200_000])("a page of %i characters that names its own charset keeps it", async (length) => {
  const text = `<meta http-equiv=Content-Type content="text/html; charset=windows-1252">${"x".repeat(length)}`;
  await owner.put("store/saved.htm", text);
  const page = await visit((await publish("store/saved.htm")).url);
  expect([page.headers["content-type"], page.text]).toEqual(["text/html", text]);
});

test("a last slash asks for the folder, where a document has its name", async () => {
  for (const path of ["store/both", "store/both/a", "store/alone"]) await owner.put(path);
  for (const path of ["store/both", "store/both/"]) expect(await publish(path)).toMatchObject({ path });
  await expect(publish("store/alone/")).rejects.toMatchObject({ code: "not_found" });
});

test("the content origin serves no API, and the API's origin no publication", async () => {
  for (const path of ["/api/projects", "/api/health", "/"])
    expect(await visit(CONTENT_URL + path, as(stack.token))).toEqual(unknown);
  const { url } = await publish("store/acme/page.html");
  expect(await visit(url, { method: "POST", body: "x" })).toEqual(unknown);
  for (const base of [stack.url, `${stack.url}/content`])
    expect((await visit(url.replace(CONTENT_URL, base))).status).toBe(404);
  const other = await newProject(stack);
  expect(await visit(url.replace(projectId, other.projectId))).toEqual(unknown);
});

test("each guest has a link of their own, which is revoked alone and never listed", async () => {
  const { publications } = project.client;
  const { id: publicationId, guests } = await publish("store/acme/sub", { audience: "guests", guests: ["Ada"] });
  const added = await publications.addGuest({ projectId, publicationId, name: "Bo" });
  const statuses = () => Promise.all([...guests, added].map(async ({ url }) => (await visit(`${url}a.txt`)).status));
  expect(await statuses()).toEqual([200, 200]);
  await publications.deleteGuest({ projectId, publicationId, guestId: added.id });
  expect(await statuses()).toEqual([200, 404]);
  const listed = (await publications.list({ projectId })).items.find(({ id }) => id === publicationId);
  expect([listed?.url, listed?.guests]).toEqual([null, [{ id: guests[0]?.id, name: "Ada" }]]);
  expect(await visit(`${stack.url}/publications/${projectId}/${publicationId}/`, as(stack.token))).toEqual(unknown);
  const { items } = await project.client.audit.ofProject({ projectId, action: "publication", limit: 2 });
  expect(items).toMatchObject([{ action: "publication.guest_revoked" }, { action: "publication.guest_added" }]);
});

test("a link expires", async () => {
  const { url } = await publish("store/acme/page.html", { expiresAt: new Date(Date.now() + 3000).toISOString() });
  expect((await visit(url)).status).toBe(200);
  await expect.poll(() => visit(url), { timeout: 10_000, interval: 250 }).toEqual(unknown);
});

test("a link for members hands a member over with a pass, and nobody else", async () => {
  const { id, url } = await publish("store/acme/sub", { audience: "members" });
  const withPass = String((await visit(`${url}a.txt`, as(stack.token))).headers.location);
  expect(withPass.startsWith(CONTENT_URL)).toBe(true);
  expect((await visit(withPass)).text).toBe("acme/sub/a.txt");
  expect(await visit(withPass.replace(/\.\d{13}\./, ".9999999999999."))).toEqual(unknown);

  const outsider = await project.client.organizations.create({ name: "Outsider" });
  const customer = await tokenWith(stack, project, ["customer"], { customer: ["acme"] });
  for (const sent of [{}, as(outsider.token), as(customer.token)]) expect(await visit(url, sent)).toEqual(unknown);
  for (const link of [url, url.replace(id, "pub_unknown")]) {
    const { headers } = await visit(link, { headers: { accept: "text/html", host: "elsewhere.localhost" } });
    expect(headers.location).toBe(`${stack.url}/sign-in?next=${encodeURIComponent(new URL(link).pathname)}`);
  }
  await project.client.publications.delete({ projectId, publicationId: id });
  for (const link of [url, withPass]) expect(await visit(link, as(stack.token))).toEqual(unknown);
});

test("nobody publishes, lists or revokes what they cannot read, and their links end with their access", async () => {
  const customer = await tokenWith(stack, project, ["customer"], { customer: ["acme-corp"] });
  const { publications } = customer.client;
  for (const path of ["store/acme", "store/acme/page.html", "store", "docs", "store/acme-corp/absent"])
    await expect(publish(path, {}, customer)).rejects.toMatchObject({ code: "not_found" });
  const others = await publish("store");
  await expect(publications.delete({ projectId, publicationId: others.id })).rejects.toMatchObject({
    code: "not_found",
  });
  const { id, url } = await publish("store/acme-corp", {}, customer);
  expect((await publications.list({ projectId })).items).toMatchObject([{ id }]);
  const owners = await publish("store/acme-corp", { audience: "guests" });
  await expect(publications.addGuest({ projectId, publicationId: owners.id, name: "Me" })).rejects.toThrow("publisher");
  expect((await visit(url)).status).toBe(200);
  await project.client.tokens.delete({ projectId, tokenId: customer.id });
  expect(await visit(url)).toEqual(unknown);
});

test("a person signs in on the way to a link for members, and their pass ends with their membership", async () => {
  const { url } = await publish("store/acme/sub/a.txt", { audience: "members" });
  const { id: memberId, email, token } = await newMember(stack);
  expect(await visit(url, as(token))).toEqual(unknown);
  await project.client.memberships.set({ projectId, memberId, roles: [] });

  const browser = newBrowser();
  const signInUrl = (await browser.request(url, { headers: { accept: "text/html" } })).headers.get("location");
  const signedIn = await browser.send(await browser.open(String(signInUrl)), "Sign in", { email, password: PASSWORD });
  const fromForm = { headers: { "sec-fetch-site": "same-origin" } };
  const next = await browser.request(new URL(String(signedIn.headers.get("location")), stack.url).href, fromForm);
  // By a redirect, the form's own policy would keep the browser from going on to another origin.
  expect(next.headers.get("refresh")).toContain(CONTENT_URL);
  const fromMail = { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" };
  const withPass = String((await browser.request(url, { headers: fromMail })).headers.get("location"));
  expect((await visit(withPass)).text).toBe("acme/sub/a.txt");

  await project.client.memberships.delete({ projectId, memberId });
  expect(await visit(withPass)).toEqual(unknown);
  await project.client.memberships.set({ projectId, memberId, roles: [] });
  expect((await visit(withPass)).status).toBe(200);
  await project.client.members.remove({ memberId });
  expect(await visit(withPass)).toEqual(unknown);
});
