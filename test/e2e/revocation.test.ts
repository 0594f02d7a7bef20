// Whoever loses access loses it everywhere, also in what was already open.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { beforeAll, expect, inject, test } from "vitest";
import { createClient } from "../../sdk/client/index.ts";
import { waitingOn } from "../support/chains.ts";
import { newMember } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";

const stack = inject("stack");
let project: TestProject;
let projectId: string;

beforeAll(async () => {
  project = await newProject(stack);
  projectId = project.projectId;
  const holds = oneStep("holds", "return context.pause();", { triggers: 'trigger("tool", { description: "Waits" })' });
  await project.deploy(holds, { files: roleFiles({ user: { workflows: "*", permissions: ["runs:read"] } }) });
});

async function member() {
  const { id, token } = await newMember(stack);
  await project.client.memberships.set({ projectId, memberId: id, roles: ["user"] });
  return { id, token };
}

test.concurrent.each([
  [
    "a revoked token",
    () => tokenWith(stack, project, ["user"]),
    (tokenId: string) => project.client.tokens.delete({ projectId, tokenId }),
  ],
  ["a removed member", member, (memberId: string) => project.client.members.remove({ memberId })],
  [
    "a member taken out of the project",
    member,
    (memberId: string) => project.client.memberships.delete({ projectId, memberId }),
  ],
])(
  "%s is refused on the API, in streams, in waits and over MCP",
  async (_, create, remove) => {
    const { id, token } = await create();
    const client = createClient({ ...stack, token });
    const mcp = new Client({ name: "test", version: "1.0.0" });
    await mcp.connect(
      new StreamableHTTPClientTransport(new URL(project.mcpUrl), {
        requestInit: { headers: { authorization: `Bearer ${token}` } },
      }),
    );
    const calling = mcp.callTool({ name: "holds", arguments: {} });
    const ownRuns = async () => (await project.list()).filter(({ caller }) => caller.id === id);
    await expect.poll(ownRuns).toHaveLength(1);
    const runId = String((await ownRuns())[0]?.id);
    const { pauseId } = await waitingOn(project, runId, 0);
    const waiting = client.runs.get({ projectId, runId, waitMs: 60_000 }).catch(({ code }) => code);
    const streams = [await client.events.ofProject({ projectId }), await client.events.ofRun({ projectId, runId })].map(
      (stream) => Array.fromAsync<object>(stream),
    );

    await remove(id);
    const REFUSED = /^(unauthenticated|not_found)$/;
    expect(await client.runs.list({ projectId }).catch(({ code }) => code)).toMatch(REFUSED);
    await expect(mcp.listTools()).rejects.toThrow();
    // Left alone, they would go on for five minutes.
    for (const events of await Promise.all(streams)) expect(events.at(-1)).toEqual({ type: "end", reason: "expired" });
    await project.client.runs.answer({ projectId, runId, pauseId, value: "the result" });
    expect(await waiting).toMatch(REFUSED);
    expect(JSON.stringify(await calling.catch(String))).not.toContain("the result");
    await mcp.close();
  },
  30_000,
);
