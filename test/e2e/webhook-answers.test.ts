import { beforeAll, expect, inject, test } from "vitest";
import { chain, waitingOn } from "../support/chains.ts";
import { newProject, type TestProject } from "../support/stack.ts";

let project: TestProject;

const answering = (name: string, bodies: string[], answer = '{ within: "60s" }', more = "") =>
  chain(name, bodies, `triggers: [trigger("webhook", { name: "${name}", answer: ${answer} })]${more}`);

beforeAll(async () => {
  project = await newProject(inject("stack"));
  await project.deploy(`import { httpAnswer } from "foldwork/workflow";
    ${answering("plain", ["return { text: input.payload.body.text, random: Math.random() };"])}
    ${answering("shaped", ["return httpAnswer(input.payload.body);"])}
    ${answering("fails", ['throw new Error("private detail");'])}
    ${answering("slow", ["return pause();", 'return "late";'], '{ within: "50ms", fallback: { text: "Working on it" } }')}
    ${answering("keyed", ["return pause();", 'return "theirs";'], '{ within: "50ms" }', ', concurrency: { key: "payload.body.id" }')}`);
});

async function send(name: string, body: RequestInit["body"], headers = {}) {
  const response = await fetch(await project.webhookUrl(name), { method: "POST", body, headers, redirect: "manual" });
  return { status: response.status, headers: Object.fromEntries(response.headers), text: await response.text() };
}
const shaped = (answer: object) => send("shaped", JSON.stringify(answer));

test("the sender gets the run's result, and so does a repeat, also once the run has left for history", async () => {
  const command = () => send("plain", new URLSearchParams({ text: "hi" }), { "webhook-id": "one" });
  const [first, concurrent] = await Promise.all([command(), command()]);
  expect(first).toMatchObject({ status: 200, headers: { "content-type": "application/json" } });
  expect(JSON.parse(first.text)).toMatchObject({ text: "hi" });
  expect(await project.list({ workflow: "plain" })).toHaveLength(1);
  for (const repeat of [concurrent, await command()]) expect(repeat).toMatchObject({ status: 200, text: first.text });
});

test("httpAnswer sets the status, headers and a redirect", async () => {
  expect(await shaped({ status: 422, headers: { "Retry-After": "5" }, body: "No." })).toMatchObject({
    status: 422,
    headers: { "retry-after": "5", "content-type": "text/plain; charset=utf-8" },
    text: "No.",
  });
  expect(await shaped({ redirect: "https://example.com/thanks?é" })).toMatchObject({
    status: 303,
    headers: { location: "https://example.com/thanks?%C3%A9" },
  });
  expect(await shaped({ status: 204, body: "dropped" })).toMatchObject({ status: 204, text: "" });
  expect((await shaped({ body: "x".repeat(100_000) })).text).toHaveLength(100_000);
});

test("a test delivery shows an answer that is called JSON and is not", async () => {
  const body = JSON.stringify({ headers: { "content-type": "application/json" }, body: "OK" });
  const sent = await project.client.webhooks.send({ projectId: project.projectId, name: "shaped", body });
  expect(sent).toMatchObject({ status: 200, answer: "OK" });
});

test("no answer is a page, sets a cookie or leads to a script", async () => {
  for (const type of ["text/html", "image/svg+xml", "text/xml", "text/plain, text/html"]) {
    expect((await shaped({ headers: { "content-type": type }, body: "<script></script>" })).headers).toMatchObject({
      "content-type": type,
      "content-disposition": "attachment",
      "content-security-policy": expect.stringContaining("sandbox"),
      "x-content-type-options": "nosniff",
    });
  }
  for (const [answer, words] of [
    [{ headers: { "Set-Cookie": "a=b" } }, "must be one of"],
    [{ headers: { etag: "a\r\nset-cookie: a=b" } }, "printable ASCII"],
    [{ redirect: "javascript:alert(1)" }, "http or https"],
    [{ status: 302 }, "with a redirect"],
    [{ status: 101 }, "200 to 599"],
  ] as const) {
    expect(await shaped(answer)).toMatchObject({ status: 500, text: expect.stringContaining(words) });
  }
});

test("a failed run's error stays private", async () => {
  const { status, text } = await send("fails", "{}");
  expect(status).toBe(500);
  expect(text).not.toContain("private");
  expect(await project.get(JSON.parse(text).error.details.runId)).toMatchObject({
    error: { message: "private detail" },
  });
});

test("when the time is up the sender gets the fallback, as does a repeat after the run has ended", async () => {
  const fallback = { status: 200, text: '{"text":"Working on it"}' };
  expect(await send("slow", "{}", { "webhook-id": "slow" })).toMatchObject(fallback);
  const [{ id = "" } = {}] = await project.list({ workflow: "slow" });
  await project.client.runs.answer({ ...(await waitingOn(project, id)), value: null });
  expect(await project.ended(id)).toMatchObject({ result: "late" });
  expect(await send("slow", "{}", { "webhook-id": "slow" })).toMatchObject(fallback);
});

test("a delivery that joins another's run never gets its result", async () => {
  const { runIds } = JSON.parse((await send("keyed", '{"id":1}')).text);
  const joining = () => send("keyed", '{"id":1}', { "webhook-id": "second" });
  expect(await joining()).toMatchObject({ status: 202, text: JSON.stringify({ runIds }) });
  await project.client.runs.answer({ ...(await waitingOn(project, runIds[0])), value: null });
  await project.ended(runIds[0]);
  expect(await joining()).toMatchObject({ status: 202, text: JSON.stringify({ runIds }) });
});
