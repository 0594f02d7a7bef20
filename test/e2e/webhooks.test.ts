import { createHmac, randomUUID } from "node:crypto";
import { sign } from "@octokit/webhooks-methods";
import { beforeAll, expect, inject, test } from "vitest";
import { MIB } from "../../core/limits.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";

const SECRET = "correct horse";
const PUSH = '{\n  "ref": "refs/heads/main",\n  "message": "caf\\u00e9 🚀"\n}\n';

let project: TestProject;

const hook = (name: string, config: string, body = "return input;", input = "WebhookInput") =>
  oneStep(name, body, { input, triggers: `trigger("webhook", { ${config} })` });

beforeAll(async () => {
  project = await newProject(inject("stack"));
  await project.setSecret("HOOK", SECRET);
  const github = 'name: "github", verify: { scheme: "github", secret: "HOOK" }';
  await project.deploy(
    hook("onPush", github) +
      hook("audit", github, "return context.caller;") +
      hook(
        "generic",
        'name: "generic", deliveryId: "body.event.id", verify: { scheme: "hmac", secret: "HOOK", header: "X-Sig", algorithm: "sha512", encoding: "base64" }',
      ) +
      hook("open", 'name: "open"', "return input.payload;") +
      hook("typed", 'name: "typed"', "return input.payload.body.count + 1;", "WebhookInput<{ count: number }>") +
      hook("large", `name: "large", maxBodyBytes: ${25 * MIB}`, "return input.payload.body.length;"),
  );
});

async function fromGithub(body: string, { secret = SECRET, delivery = randomUUID(), url = "" } = {}) {
  return post(url || (await project.webhookUrl("github")), body, {
    "content-type": "application/json",
    "x-hub-signature-256": await sign(secret, body),
    "x-github-delivery": delivery,
    "x-github-event": "push",
  });
}

async function resultAt(name: string, body: RequestInit["body"], headers?: Record<string, string>, query = "") {
  const answer = await post((await project.webhookUrl(name)) + query, body, headers);
  expect(answer).toMatchObject({ status: 202 });
  return (await project.ended(answer.body.runIds[0])).result;
}

test("a delivery signed by GitHub's library starts each workflow bound to it", async () => {
  const { status, body } = await fromGithub(PUSH);
  expect(status).toBe(202);
  const runs = await Promise.all(body.runIds.map(project.ended));
  expect(Object.fromEntries(runs.map(({ workflowName, result }) => [workflowName, result]))).toMatchObject({
    audit: { kind: "webhook", id: "github" },
    onPush: {
      source: "webhook",
      payload: {
        name: "github",
        contentType: "application/json",
        headers: { "x-github-event": "push" },
        body: JSON.parse(PUSH),
      },
    },
  });
});

test("a repeated delivery gets the same answer and starts nothing, also after its runs have finished", async () => {
  const before = (await project.list()).length;
  const delivery = randomUUID();
  const [first, ...repeats] = await Promise.all(Array.from({ length: 10 }, () => fromGithub(PUSH, { delivery })));
  await Promise.all(first?.body.runIds.map(project.ended));
  expect(await project.list()).toHaveLength(before + 2);
  for (const repeat of [...repeats, await fromGithub(PUSH, { delivery })]) expect(repeat).toEqual(first);
  expect(await project.list()).toHaveLength(before + 2);
});

test("the generic scheme verifies, and takes its delivery id from the body", async () => {
  const url = await project.webhookUrl("generic");
  const send = (body: string) =>
    post(url, body, { "x-sig": createHmac("sha512", SECRET).update(body).digest("base64") });
  const first = await send('{"event":{"id":7}}');
  expect(first.status).toBe(202);
  expect(await send('{"event":{"id":7},"retry":true}')).toEqual(first);
  expect((await send('{"event":{"id":8}}')).body).not.toEqual(first.body);
});

test("a refused delivery gets its status and its cause, and starts nothing", async () => {
  const before = (await project.list()).length;
  const url = await project.webhookUrl("github");
  const refusal = (status: number, words: string) => ({
    status,
    body: { error: { message: expect.stringContaining(words) } },
  });
  expect(await fromGithub(PUSH, { secret: "wrong" })).toMatchObject(
    refusal(401, "signature in X-Hub-Signature-256 does not match"),
  );
  expect(await post(url, PUSH)).toMatchObject(refusal(401, "no X-Hub-Signature-256 header"));
  expect(await fromGithub(JSON.stringify("x".repeat(8 * MIB)))).toMatchObject(refusal(413, "1 MiB"));
  expect(await post(url, new Blob([Buffer.alloc(2 * MIB)]).stream())).toMatchObject(refusal(413, "maxBodyBytes"));
  expect(await post(await project.webhookUrl("typed"), '{"count":"1"}')).toMatchObject(
    refusal(422, "input.payload.body.count"),
  );
  expect(await post(await project.webhookUrl("open"), "[".repeat(50_000) + "]".repeat(50_000))).toMatchObject(
    refusal(422, "nested"),
  );
  const unknown = await fromGithub(PUSH, { url: `${url}x` });
  expect(unknown).toMatchObject(refusal(404, "no webhook"));
  for (const wrong of [
    url.replace("/github/", "/other/"),
    url.replace(/[0-9a-f]{24}/, "0".repeat(24)),
    url.replace("prj_", "x"),
  ]) {
    expect(await fromGithub(PUSH, { url: wrong })).toEqual(unknown);
  }
  const got = await fetch(url);
  expect([got.status, got.headers.get("allow")]).toEqual([405, "POST"]);
  expect(await project.list()).toHaveLength(before);
});

test("the body is JSON, a form or text, and credentials are left out", async () => {
  const url = await project.webhookUrl("open");
  const headers = { authorization: "Basic abc", cookie: "a=b", "x-original-url": url, "X-Kept": "yes" };
  const payload = await resultAt("open", new URLSearchParams("a=1&b=x+y&a=2"), headers, "?page=3");
  expect(payload).toMatchObject({
    body: { a: ["1", "2"], b: "x y" },
    query: { page: "3" },
    headers: { "x-kept": "yes" },
  });
  expect(JSON.stringify(payload)).not.toMatch(/Basic|a=b|fw_/);
  const asJson = { "content-type": "application/json; charset=utf-8" };
  expect(await resultAt("open", '\ufeff{"a":1}', asJson)).toMatchObject({ body: { a: 1 } });
  expect(await resultAt("open", '{"a":', asJson)).toMatchObject({ body: '{"a":' });
  expect(await resultAt("open", "[820982911946154508, 1e21, 9007199254740991]")).toMatchObject({
    body: ["820982911946154508", 1e21, 9007199254740991],
  });
  expect(await resultAt("open", Buffer.from([0xff, 0]))).toMatchObject({ bodyBase64: "/wA=" });
  expect(await resultAt("open", "12")).toMatchObject({ body: "12" });
  expect(await resultAt("typed", '{"count":1}', { "content-type": "application/x-www-form-urlencoded" })).toBe(2);
});

test("text is read in its charset, and comes whole too if that is not UTF-8", async () => {
  const as = (type: string) => ({ "content-type": type });
  const form = "application/x-www-form-urlencoded";
  expect(await resultAt("open", Buffer.from('{"a":"é"}', "latin1"), as("text/json; charset=ISO-8859-1"))).toMatchObject(
    {
      body: { a: "é" },
      bodyBase64: expect.any(String),
    },
  );
  expect(await resultAt("open", Buffer.from("hi", "utf16le"), as('text/plain; charset="utf-16"'))).toMatchObject({
    body: "hi",
  });
  for (const charset of ["iso-8859-1", "unheard-of"])
    expect(await resultAt("open", "é", as(`text/plain; charset=${charset}`))).toMatchObject({ body: "é" });
  expect(await resultAt("open", "name=J%F6rg+%80%2B%2541&charset=windows-1252", as(form))).toMatchObject({
    body: { name: "Jörg €+%41" },
  });
  expect(await resultAt("open", "a=%93%FA", as(`${form}; charset=Shift_JIS`))).toMatchObject({ body: { a: "日" } });
  expect(await resultAt("open", "a=%F6", as(form))).toMatchObject({ bodyBase64: btoa("a=%F6") });
  expect(await resultAt("open", "")).toMatchObject({ body: "" });
});

test("a multipart form is parsed, with its files", async () => {
  const form = new FormData();
  for (const tag of ["a", "é"]) form.append("tag", tag);
  form.append("file", new Blob([Buffer.from([0xff, 0])], { type: "image/png" }), "dot.png");
  const payload = await resultAt("open", form);
  expect(Object(payload).body).toEqual({
    tag: ["a", "é"],
    file: { filename: "dot.png", contentType: "image/png", base64: "/wA=" },
  });
  expect(payload).not.toHaveProperty("bodyBase64");
  const broken = { "content-type": "multipart/form-data; boundary=x" };
  expect(await resultAt("open", "no parts", broken)).toMatchObject({ body: "no parts" });
});

test("a large binary body reaches its run, without its text", async () => {
  expect(await resultAt("large", Buffer.alloc(9 * MIB, 0xff))).toBe(0);
});

test("a body at the largest limit reaches its run", async () => {
  expect(await resultAt("large", "x".repeat(25 * MIB))).toBe(25 * MIB);
});

test("a new secret and a rotated token hold from the moment that they are acknowledged", async () => {
  const { client, projectId } = project;
  await project.setSecret("HOOK", "replaced");
  const oldUrl = await project.webhookUrl("github");
  expect((await fromGithub(PUSH)).status).toBe(401);
  expect((await fromGithub(PUSH, { secret: "replaced" })).status).toBe(202);
  await project.setSecret("HOOK", SECRET);
  expect((await fromGithub(PUSH, { secret: "replaced", url: oldUrl })).status).toBe(401);

  const { url } = await client.webhooks.rotate({ projectId, name: "github" });
  expect((await fromGithub(PUSH, { url: oldUrl })).status).toBe(404);
  expect((await fromGithub(PUSH, { url })).status).toBe(202);
});
