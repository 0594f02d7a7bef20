import { Validator } from "@cfworker/json-schema";
import { beforeAll, expect, inject, test } from "vitest";
import { MIB } from "../../core/limits.ts";
import { allOperations } from "../../core/operations/index.ts";
import { createClient, paginate } from "../../sdk/client/index.ts";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
let project: TestProject;
let runId: string;
let outsider: string;

beforeAll(async () => {
  project = await newProject(stack);
  await project.deploy(oneStep("echo", "return input;"));
  runId = (await project.run("echo", 1)).id;
  outsider = (await project.client.organizations.create({ name: "Outsider" })).token;
});

async function request(
  method: string,
  path: string,
  { token = stack.token, body }: { token?: string; body?: RequestInit["body"] } = {},
) {
  const response = await fetch(stack.url + path.replace(/^P/, `/api/projects/${project.projectId}`), {
    method,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    body,
  });
  const { error } = (await response.json()) as { error?: { code: string; message: string } };
  return { status: response.status, ...error };
}

test("an organization sees only its own projects and runs, and the operator not theirs", async () => {
  const client = createClient({ url: stack.url, token: outsider });
  const east = await client.projects.create({ name: "First" });
  const west = await client.projects.create({ name: "Second", region: "west" });
  expect([east.region, west.region]).toEqual(["east", "west"]);
  expect(await Array.fromAsync(paginate(client.projects.list, { limit: 1 }))).toEqual([west, east]);
  expect(await client.projects.get({ projectId: west.id })).toEqual(west);
  await expect(client.runs.get({ projectId: east.id, runId })).rejects.toMatchObject({ code: "not_found" });
  await expect(client.runs.logs({ projectId: east.id, runId })).rejects.toMatchObject({ code: "not_found" });
  await expect(project.client.projects.get({ projectId: east.id })).rejects.toMatchObject({ code: "not_found" });
  await expect(client.runs.start({ projectId: east.id, workflowName: "echo" })).rejects.toThrow("not been deployed");
});

const START = "P/workflows/echo/runs";

test.each<[string, string, string, RequestInit["body"], number, string]>([
  ["malformed JSON", "POST", START, '{"input": ', 400, "not valid JSON"],
  ["bytes that are not UTF-8", "POST", START, Buffer.from('{"input": "\xe9"}', "latin1"), 400, "UTF-8"],
  ["a body that is no object", "POST", START, "[1]", 400, "JSON object"],
  ["a misspelled field", "POST", START, '{"waitMS": 5}', 400, "waitMS"],
  ["a wait that is no number", "POST", START, '{"waitMs": "soon"}', 400, "waitMs"],
  ["a long key", "POST", START, JSON.stringify({ correlationKey: "k".repeat(501) }), 400, "correlationKey"],
  ["a number out of range", "POST", START, '{"input": [1e999]}', 422, "input[0] is Infinity"],
  ["deep nesting", "POST", START, `{"input": ${"[".repeat(100_000)}${"]".repeat(100_000)}}`, 422, "200 deep"],
  ["an oversized input", "POST", START, JSON.stringify({ input: "x".repeat(4 * MIB) }), 413, "4 MiB"],
  ["an oversized body", "POST", START, JSON.stringify({ input: "x".repeat(40 * MIB) }), 413, "16 MiB"],
  ["an unknown workflow", "POST", "P/workflows/ecko/runs", "{}", 404, '"ecko" in the live deployment. It has: echo'],
  ["an inherited name", "POST", "P/workflows/constructor/runs", "{}", 404, "constructor"],
  ["an unknown run", "GET", `P/runs/run_${"0".repeat(26)}`, undefined, 404, "no run"],
  ["NUL in a run's id", "GET", "P/runs/a%00b", undefined, 404, "no run"],
  ["NUL in a filter", "GET", "P/runs?workflow=%00", undefined, 400, "workflow"],
  ["an unknown status", "GET", "P/runs?status=done", undefined, 400, "completed"],
  ["too long a page", "GET", "P/runs?limit=201", undefined, 400, "200"],
  ["a made-up cursor", "GET", "P/runs?cursor=%00", undefined, 400, "cursor"],
  ["an unknown ref", "POST", "P/deployments", '{"ref": "nowhere"}', 404, "nowhere"],
  ["a moved head", "POST", "P/commits", '{"message": "m", "files": {"a": "b"}, "expectedHead": null}', 409, "main"],
  ["an unknown file", "GET", "P/files/no/such.txt", undefined, 404, "no/such.txt"],
  ["a bad secret name", "PUT", "P/secrets/my-key", '{"value": "v"}', 400, "letters, digits"],
  ["an unknown region", "POST", "/api/projects", '{"name": "p", "region": "mars"}', 400, "east, west"],
  ["NUL in a name", "POST", "/api/projects", '{"name": "a\\u0000"}', 400, "control characters"],
  ["a wrong method", "DELETE", "P/runs", undefined, 405, "takes GET"],
  ["an unknown path", "GET", "/api/nothing", undefined, 404, "openapi.json"],
])("%s is refused with its cause", async (_, method, path, body, status, words) => {
  expect(await request(method, path, { body })).toMatchObject({ status, message: expect.stringContaining(words) });
});

test("a body with a byte-order mark is read like a clean one", async () => {
  expect(await request("POST", START, { body: '\ufeff{\r\n"input": 1}\r\n' })).toEqual({ status: 200 });
});

test("the OpenAPI document has every operation, and its schemas fit real answers", async () => {
  // biome-ignore lint/suspicious/noExplicitAny: The test asserts its shape.
  const document = (await (await fetch(`${stack.url}/api/openapi.json`)).json()) as any;
  expect(document.openapi).toBe("3.1.0");
  expect(Object.values<object>(document.paths).flatMap(Object.values)).toHaveLength(allOperations.length);
  const { parameters, responses } = document.paths["/api/projects/{projectId}/runs/{runId}"].get;
  expect(parameters).toMatchObject([
    { name: "projectId", in: "path" },
    { name: "runId" },
    { name: "waitMs", in: "query", required: false },
  ]);
  const validator = new Validator(responses[200].content["application/json"].schema, "2020-12");
  expect(validator.validate(await project.get(runId)).errors).toEqual([]);
  expect(validator.validate({ id: runId }).valid).toBe(false);
});
