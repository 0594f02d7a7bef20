import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { expect, test } from "vitest";
import { ALL_ACCESS } from "../../core/access/access.ts";
import type { SessionWorkspace } from "../../core/agents/workspace.ts";
import { FLUSH, packetLine } from "../../durable-objects/repository/format/packet-line.ts";
import { NULL_ID } from "../../durable-objects/repository/refs.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { commitOf, packOf, treeOf, whole } from "../support/packs.ts";
import { newRepository, refusal, type TestRepository } from "../support/repository.ts";

const pusher = { actor: { id: "test" }, access: ALL_ACCESS };
const workspaceOf = (reach: SessionWorkspace["reach"]) => ({
  reach,
  originId: `ses_${reach}`,
  sessionId: `ses_${reach}`,
});

async function push({ placement }: TestRepository, workspace: SessionWorkspace, text: string, oldId = NULL_ID) {
  const blob = whole("blob", text);
  const tree = treeOf(["100644", workspace.reach, blob.id]);
  const commit = commitOf(tree.id);
  const command = packetLine(`${oldId} ${commit.id} refs/heads/work/${workspace.sessionId}`) + FLUSH;
  const body = new Response(Buffer.concat([Buffer.from(command), packOf([commit, tree, blob])])).body as ReadableStream;
  const { updates } = await callBranch(placement, workspace, "receivePack", body, pusher);
  return { sha: commit.id, problem: updates[0]?.problem };
}

test.each(["shared", "private", "empty"] as const)(
  "the commits of a session that is %s are as before once rebuilt from R2",
  async (reach) => {
    const repository = newRepository();
    await repository.commit({ a: "the same as on main\n" });
    const workspace = workspaceOf(reach);
    const { sha } = await push(repository, workspace, "the same as on main\n");
    await callBranch(repository.placement, workspace, "moveTo", null, pusher);
    expect((await push(repository, workspace, "late\n", sha)).problem).toContain("has moved");

    await runInDurableObject(repository.stub(), (_, { storage }) => storage.deleteAll());
    await evictDurableObject(repository.stub());
    const diff = await callBranch(repository.placement, workspace, "diff", { limit: 10 }, { before: null, after: sha });
    expect(diff.items).toMatchObject([{ path: reach, patch: expect.stringContaining("+the same") }]);
    expect(await repository.stub().resolve(sha)).toMatchObject(
      reach === "shared" ? { value: sha } : refusal("not_found", sha),
    );
  },
);
