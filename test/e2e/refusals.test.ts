// Made from the list of operations, so a new one is covered as it is added. Each is called on every surface that has
// it, by those who must be refused. One who lacks what it needs holds all else that a role can give.

import { beforeAll, describe, expect, inject, test, vi } from "vitest";
import type { Need } from "../../core/access/need.ts";
import { PERMISSIONS, permissionsOf } from "../../core/access/permissions.ts";
import { type Contract, eventSchemaOf, isForWorkflows, takesBody } from "../../core/operations/contract.ts";
import { allOperations } from "../../core/operations/index.ts";
import { PATH_PARAMETER } from "../../core/operations/route.ts";
import { paginate } from "../../sdk/client/index.ts";
import { newMember } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep, post, type TestProject } from "../support/stack.ts";

const { url, mailUrl } = inject("stack");
/** In the name or the content of all that the organization has. No request sends it, so no answer may hold it. */
const MARK = "confidential";
const EVERYTHING = {
  permissions: ["*"],
  workflows: ["*"],
  agents: ["*"],
  connections: ["*"],
  documents: [{ path: "**", access: "write" }],
};

function allBut(need: Need) {
  const without = (permission: string) => ({
    permissions: PERMISSIONS.filter((held) => !permissionsOf(held).some((implied) => implied === permission)),
  });
  const lack = {
    "*": without("sessions:write"),
    workflow: { workflows: ["relay"] },
    "own_runs:read": without("runs:read"),
    "own_runs:write": without("runs:write"),
    "documents:read": { ...without("program:read"), documents: [] },
    "documents:write": { documents: ["**"] },
    agent: { agents: ["another"] },
    "own_sessions:read": without("sessions:read"),
    "own_sessions:write": without("sessions:write"),
    connection: { connections: [] },
  }[need as string];
  return { ...EVERYTHING, ...(lack ?? without(need)) };
}

const NEEDS = [...new Set(allOperations.map(({ contract }) => contract.permission))];
const slugOf = (need: Need) => `without_${need.replace(/\W/g, "_")}`;

let project: TestProject;
let outsider: string;
let stranger: string;
let member: { id: string; token: string };
let fields: Record<string, unknown>;

beforeAll(async () => {
  const operator = await newProject(inject("stack"));
  outsider = (await operator.client.organizations.create({ name: "Outsider" })).token;
  const { id: organizationId, token } = await operator.client.organizations.create({ name: MARK });
  const owner = { url, token, mailUrl };
  project = await newProject(owner, { name: MARK });
  const { projectId } = project;
  const relay = `export const relay = defineWorkflow(({ defineBoundary }) => ({ ...${JSON.stringify({ ...EVERYTHING, workflows: undefined })} as const, steps: [defineBoundary({
    run: ({ input: { group, action, args }, now }) => now.host[group][action](args).then(
      (body: any) => ({ body }), ({ code, message }: any) => ({ body: { error: { code, message } } })),
  })] }));\n`;
  const asks = oneStep(
    "asks",
    `console.log("${MARK}"); return context.approval({ title: "${MARK}", approvers: ["someone"] });`,
    {
      triggers: `trigger("webhook", { name: "NAME" }), trigger("tool", { name: "NAME", description: "${MARK}" })`,
    },
  );
  const roles = roleFiles(Object.fromEntries(NEEDS.map((need) => [slugOf(need), allBut(need)])));
  await project.deploy(relay + asks, {
    files: { ...roles, "store.md": MARK, ".work/skills/skill/SKILL.md": `---\ndescription: ${MARK}\n---\n${MARK}` },
  });
  await project.setSecret(MARK, MARK);
  await project.client.documents.write({ projectId, path: "store/notes", text: MARK });
  const { id: runId } = await project.start("asks", MARK);
  const pauseId = await vi.waitUntil(async () => (await project.get(runId)).waits?.[0]?.id, 60_000);
  [member, { token: stranger }] = await Promise.all([newMember(owner), newMember(owner)]);
  const { id: tokenId } = await tokenWith(owner, project, []);
  const { id: sessionId } = await project.client.sessions.create({ projectId, agent: "default", title: MARK });
  fields = {
    sessionId,
    agent: "default",
    projectId,
    organizationId,
    runId,
    pauseId,
    tokenId,
    memberId: member.id,
    holderId: tokenId,
    workflowName: "asks",
    name: "NAME",
    path: "store/notes",
    durationMs: 1000,
    approved: true,
    content: "any",
    digest: "any",
  };
});

const tokenWithout = async (need: Need) => (await tokenWith({ url, token: "" }, project, [slugOf(need)])).token;

interface Outcome {
  status?: number;
  body: { error?: { code: string; message: string }; items?: unknown[] };
}

/** A whole command, so that only access can refuse it. Other operations mean other things by its fields' names. */
const commandFor = ({ input }: Contract) =>
  "commandId" in input.shape ? { commandId: "1", type: "archive", agent: undefined } : {};

const fieldsFor = (contract: Contract, more = {}) =>
  Object.fromEntries(
    Object.entries({ ...fields, ...commandFor(contract), ...more }).filter(([name]) => name in contract.input.shape),
  );

async function viaHttp(contract: Contract, token: string, more = {}): Promise<Outcome> {
  const rest = fieldsFor(contract, more);
  const path = contract.path.replace(PATH_PARAMETER, (_, name) => {
    const value = rest[name] ?? "other";
    delete rest[name];
    return String(value);
  });
  const response = await fetch(
    takesBody(contract) ? url + path : `${url}${path}?${new URLSearchParams(rest as Record<string, string>)}`,
    {
      method: contract.method,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: takesBody(contract) ? JSON.stringify(rest) : undefined,
    },
  );
  const isStream = response.ok && eventSchemaOf(contract);
  return { status: response.status, body: (await (isStream ? response.text() : response.json())) as Outcome["body"] };
}

async function viaWorkflow(group: string, action: string, contract: Contract, token: string): Promise<Outcome> {
  const request = { input: { group, action, args: fieldsFor(contract) }, waitMs: 60_000 };
  const { body } = await post(
    `${url}/api/projects/${project.projectId}/workflows/relay/runs`,
    JSON.stringify(request),
    {
      authorization: `Bearer ${token}`,
    },
  );
  expect(body).toMatchObject({ status: "completed" });
  return body.result;
}

function postMcp(path: string, token: string, method: string, params: object) {
  return fetch(url + path, {
    method: "POST",
    headers: {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
}

async function viaBuilding(operation: string, contract: Contract, token: string, more = {}): Promise<Outcome> {
  const params = { name: "call_operation", arguments: { operation, arguments: fieldsFor(contract, more) } };
  const response = await postMcp("/mcp", token, "tools/call", params);
  const text = await response.text();
  if (!response.ok) return { status: response.status, body: JSON.parse(text) };
  const { isError, content, structuredContent, _meta } = JSON.parse(/^data: (.*)/m.exec(text)?.[1] ?? text).result;
  return {
    body: isError ? { error: { code: _meta["foldwork/errorCode"], message: content[0].text } } : structuredContent,
  };
}

/** A list of what is one's own may answer with nothing in place of a refusal. */
function expectRefused({ body }: Outcome, need: Need) {
  if (body.items && ["own_runs:read", "own_sessions:read", "approver"].includes(need))
    expect(body).toEqual({ items: [], nextCursor: null });
  else expect(body.error?.code, JSON.stringify(body)).toMatch(/^(forbidden|not_found)$/);
  expect(JSON.stringify(body)).not.toContain(MARK);
}

const absentProject = () => project.projectId.replace(/[0-9a-f]{24}$/, "0".repeat(24));

describe.each(allOperations.map((operation) => ({ ...operation, name: `${operation.group}.${operation.action}` })))(
  "$name",
  ({ name, group, action, contract }) => {
    const need = contract.permission;
    const isInProject = contract.path.includes(":projectId");

    test("refuses nobody, and reveals nothing to another organization's owner", async () => {
      for (const token of ["", "fw_unknown", `fw_${project.projectId}_${"0".repeat(64)}`])
        expect(await viaHttp(contract, token)).toMatchObject({
          status: 401,
          body: { error: { code: "unauthenticated" } },
        });
      if (need === "operator") expect(await viaHttp(contract, outsider)).toMatchObject({ status: 403 });
      else if (!isInProject) {
        // It acts on the outsider's own organization, where the things that it names are not.
        const { status, body } = await viaHttp(contract, outsider);
        if (contract.path.includes(":")) expect(status).toBeGreaterThanOrEqual(400);
        expect(JSON.stringify(body)).not.toContain(MARK);
      }
      if (!isInProject) return;
      const absent = await viaHttp(contract, outsider, { projectId: absentProject() });
      expect(absent).toMatchObject({ status: 404 });
      const alike = JSON.parse(JSON.stringify(absent).replace(absentProject(), project.projectId));
      expect(await viaHttp(contract, outsider)).toEqual(alike);
      expect(await viaHttp(contract, stranger)).toEqual(alike);
    });

    test("does the same at /mcp", async () => {
      expect(await viaBuilding(name, contract, "fw_unknown")).toMatchObject({ status: 401 });
      const outcome = await viaBuilding(name, contract, outsider);
      expect(JSON.stringify(outcome)).not.toContain(MARK);
      if (need === "operator" || isInProject) expectRefused(outcome, need);
      if (!isInProject) return;
      const absent = await viaBuilding(name, contract, outsider, { projectId: absentProject() });
      expect(outcome).toEqual(JSON.parse(JSON.stringify(absent).replace(absentProject(), project.projectId)));
      expect(await viaBuilding(name, contract, stranger)).toEqual(outcome);
    });

    // Whoever is in the project holds the rest, and the test above has those who are not.
    if (need === "project" || need === "anyone") return;

    test(`refuses a member, a token and a workflow that lack ${need}`, async () => {
      const token = await tokenWithout(need);
      await project.client.memberships.set({
        projectId: project.projectId,
        memberId: member.id,
        roles: [slugOf(need)],
      });
      if (need !== "member") expectRefused(await viaHttp(contract, member.token), need);
      expectRefused(await viaHttp(contract, token), need);
      if (need !== "member") expectRefused(await viaBuilding(name, contract, member.token), need);
      expectRefused(await viaBuilding(name, contract, token), need);
      const outcome = await viaWorkflow(group, action, contract, token);
      if (isForWorkflows(contract)) expect(outcome.body.error?.message ?? "").not.toContain("There is no operation");
      expectRefused(outcome, need);
    });
  },
);

describe.each([
  ["tools/list", () => ({}), "workflow"],
  ["tools/call", () => ({ name: "NAME", arguments: {} }), "workflow"],
  ["tools/call", () => ({ name: "wait_for_run", arguments: { runId: fields.runId, seconds: 0 } }), "own_runs:read"],
  ["tools/call", () => ({ name: "cancel_run", arguments: { runId: fields.runId } }), "own_runs:write"],
  ["tools/call", () => ({ name: "ask_agent", arguments: { message: "Hi", sessionId: fields.sessionId } }), "agent"],
  ["tools/call", () => ({ name: "read_document", arguments: { path: "store/notes" } }), "documents:read"],
  ["resources/list", () => ({}), "documents:read"],
  ["resources/read", () => ({ uri: "foldwork://documents/store/notes" }), "documents:read"],
  ["prompts/list", () => ({}), "documents:read"],
  ["prompts/get", () => ({ name: "skill" }), "documents:read"],
] as const)("%s at the project's MCP URL, case %#", (method, params, need) => {
  const viaMcp = async (token: string, projectId = project.projectId) => {
    const response = await postMcp(`/api/projects/${projectId}/mcp`, token, method, params());
    return { status: response.status, text: (await response.text()).replace(projectId, "") };
  };

  test(`refuses nobody and strangers, and has nothing for a role that lacks ${need}`, async () => {
    expect(await viaMcp("")).toMatchObject({ status: 401 });
    const absent = await viaMcp(outsider, absentProject());
    expect(absent).toMatchObject({ status: 404 });
    for (const token of [outsider, stranger]) expect(await viaMcp(token)).toEqual(absent);
    const { text } = await viaMcp(await tokenWithout(need));
    expect(text).not.toContain(MARK);
    expect(text).not.toContain('"name":"store/notes"');
    expect(text).toMatch(method.endsWith("/list") ? /"result":/ : /that you have access to|"(not_found|forbidden)"/);
  });
});

test("none of the refused calls changed anything", async () => {
  const { projectId, client } = project;
  const entries = await Array.fromAsync(paginate(client.audit.ofProject, { projectId, limit: 200 }));
  expect([...new Set(entries.map(({ actor }) => actor.id))]).toEqual([
    (await client.access.get({ projectId })).caller.id,
  ]);
  expect(await project.list({ workflow: "asks" })).toMatchObject([{ status: "waiting" }]);
  expect((await client.sessions.list({ projectId })).items).toMatchObject([{ title: MARK, isArchived: false }]);
  expect(await client.documents.read({ projectId, path: "store/notes" })).toMatchObject({ text: MARK, version: 1 });
});
