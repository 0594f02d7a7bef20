import { type Answer, refuse, unwrap } from "../../core/errors.ts";
import { digestOf, inputText } from "../../core/input-text.ts";
import { cut } from "../../core/json.ts";
import { VALUE_MAX_BYTES } from "../../core/limits.ts";
import type { draftRuns } from "../../core/operations/draft-runs.ts";
import type { ParsedInputOf } from "../../core/operations/index.ts";
import type { RunView } from "../../core/operations/runs.ts";
import type { Enabler } from "../../core/routing.ts";
import { planOfDeployment, targetsOf } from "../../durable-objects/project/deployments.ts";
import type { DraftBuild } from "../../durable-objects/project/draft-builds.ts";
import type { Principal } from "../access/principal.ts";
import { draftOwnerOf } from "../files/callers.ts";
import type { Handlers, ProjectContext } from "../operations/handler.ts";
import { misfitOf } from "./check-input.ts";
import { plannedRunOf, sendStart, viewOfStarted } from "./start.ts";
import { storeInput } from "./values.ts";

export function drafterOf(principal: Principal): Enabler {
  // Code that could write a draft and run it would hold all that its caller does, whatever it declared.
  const id = draftOwnerOf(principal) ?? refuse("forbidden", "Workflow code cannot run a draft.");
  return { id, isOwner: principal.isOwner };
}

export async function startDraftRun(
  { project, principal: { caller } }: ProjectContext,
  { workflowName, input, idempotencyKey, waitMs }: ParsedInputOf<typeof draftRuns.start>,
  build: () => Promise<DraftBuild>,
): Promise<RunView> {
  const text = inputText(input, VALUE_MAX_BYTES);
  const { slot, deployment } = await build();
  const targets = targetsOf(deployment);
  const known = cut(targets.map(({ workflow }) => workflow.name).join(", "), 500) || "none";
  const target =
    targets.find(({ workflow }) => workflow.name === workflowName) ??
    refuse("not_found", `There is no workflow "${workflowName}" in your draft. It has: ${known}.`);
  const request = {
    slot,
    plan: planOfDeployment(deployment),
    misfit: misfitOf(target.workflow, input ?? null),
    receipt: idempotencyKey
      ? { key: JSON.stringify(["draft", workflowName, idempotencyKey]), digest: digestOf(input) }
      : undefined,
    // Or an earlier try that still waits would hold the key, and stand in for this one.
    onConflict: "restart",
  } as const;
  await project.learnSlot(slot);
  return project.withRouting(async () => {
    const run = { ...plannedRunOf(target, input, "api", caller), input: await storeInput(project, text) };
    return viewOfStarted(project, await sendStart(project, { ...request, runs: [run] }, waitMs));
  });
}

async function buildOwnDraft({ project }: ProjectContext, drafter: Enabler): Promise<DraftBuild> {
  const commitSha =
    unwrap(await project.repository().draftCommit(drafter.id)) ??
    refuse("wrong_state", "You have no draft to test. Save a change to one first.");
  return unwrap((await project.project().buildDraft(commitSha, drafter)) as Answer<DraftBuild>);
}

export const draftRunHandlers: Handlers<"draftRuns"> = {
  build: async (_, context) => {
    const { commitSha, manifest } = (await buildOwnDraft(context, drafterOf(context.principal))).deployment;
    return { commitSha, workflows: manifest.workflows };
  },

  start: async (request, context) => {
    const drafter = drafterOf(context.principal);
    return startDraftRun(context, request, () => buildOwnDraft(context, drafter));
  },
};
