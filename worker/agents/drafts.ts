// An agent's code is tried in a sandbox apart from its sender's own drafts, where it can read and can change nothing.
import { type Answer, refuse, unwrap } from "../../core/errors.ts";
import type { Enabler } from "../../core/routing.ts";
import { agentsDrafter, type DraftBuild } from "../../durable-objects/project/draft-builds.ts";
import { previewOf } from "../../durable-objects/project/enablements.ts";
import { callBranch } from "../../durable-objects/shared/session-branch.ts";
import { admit } from "../access/authorize.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { drafterOf, startDraftRun } from "../runs/drafts.ts";
import { openSession } from "./changes.ts";

interface Wanted {
  sessionId: string;
  expectedSha?: string;
  withEffects?: boolean;
}

const termsOf = ({ deployment }: DraftBuild): string =>
  deployment.manifest.workflows.map((one) => `${one.name} ${previewOf(deployment, one, false).digest}`).join();

async function build({ project, principal }: ProjectContext, wanted: Wanted): Promise<DraftBuild> {
  admit("program:write", principal, project.projectId);
  const { workspace } = await openSession(project, wanted.sessionId);
  const { sha, owner } = await callBranch(project, workspace, "checkpoint", wanted.expectedSha);
  const buildAs = async (drafter: Enabler): Promise<DraftBuild> =>
    unwrap((await project.project().buildDraft(sha, drafter, owner)) as Answer<DraftBuild>);
  const apart = await buildAs(agentsDrafter(principal.caller.id));
  if (!wanted.withEffects) return apart;
  const own = await buildAs(drafterOf(principal));
  // A build runs the code, which could declare more here than an approver was shown.
  if (termsOf(own) !== termsOf(apart))
    refuse("build_failed", "Two builds of this checkpoint declare different things.");
  return own;
}

export const sessionDraftHandlers: Handlers<"sessionDrafts"> = {
  build: async (wanted, context) => {
    const { deployment } = await build(context, wanted);
    const { commitSha, manifest } = deployment;
    const workflows = manifest.workflows.map((one) => ({ ...one, enabling: previewOf(deployment, one, false) }));
    return { commitSha, workflows };
  },

  start: async (request, context) => {
    // Its run would read all that the caller may, whatever the calling workflow declared.
    if (context.principal.run) refuse("forbidden", "Workflow code cannot run a draft, nor can an agent that it sent.");
    return startDraftRun(context, request, () => build(context, request));
  },
};
